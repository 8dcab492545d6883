package request

import (
	"bytes"
	"encoding/hex"
	"errors"
	"regexp"
	"strings"
)

// ErrHTTP ends a connection that sends HTTP. A web page can make a browser send HTTP to
// any port, with commands for a body.
var ErrHTTP = errors.New("the client speaks HTTP")

var (
	httpRequestLine = regexp.MustCompile(`^\S+ \S+ HTTP/\d\.\d$`)
	httpLineStart   = regexp.MustCompile(`^\S+ /`)
)

func isHTTPWord(word []byte) bool {
	return len(word) == 4 && bytes.EqualFold(word, []byte("post")) || len(word) == 5 && bytes.EqualFold(word, []byte("host:"))
}

const (
	blanks        = " \t\r\n\v\f"
	errUnbalanced = ProtocolError("unbalanced quotes in request")
)

// inline reads a command as a person types it.
func (r *Reader) inline() (words [][]byte, err error) {
	line, err := r.line("too big inline request")
	if !r.started {
		if httpRequestLine.Match(line) || err != nil && httpLineStart.Match(line) {
			return nil, ErrHTTP
		}
		line = bytes.TrimPrefix(line, []byte("\ufeff")) // a file of commands, as some editors save it
	}
	for err == nil {
		if line = bytes.TrimLeft(line, blanks); len(line) == 0 {
			break
		}
		var word []byte
		word, line, err = cutWord(line)
		words = append(words, word)
	}
	return words, err
}

// cutWord follows Redis: a quote may open anywhere in a word, and must close at its end.
func cutWord(line []byte) (word, rest []byte, err error) {
	end := bytes.IndexAny(line, " \t\r\n\"'")
	if end < 0 {
		end = len(line)
	}
	word, rest = append([]byte{}, line[:end]...), line[end:]
	if len(rest) == 0 || rest[0] != '"' && rest[0] != '\'' {
		return word, rest, nil
	}
	quote := rest[0]
	for rest = rest[1:]; len(rest) > 0 && rest[0] != quote; {
		c, size := unescape(rest, quote)
		word, rest = append(word, c), rest[size:]
	}
	if len(rest) == 0 || len(rest) > 1 && strings.IndexByte(blanks, rest[1]) < 0 {
		return nil, nil, errUnbalanced
	}
	return word, rest[1:], nil
}

// unescape returns the first byte that quoted text stands for, and how much of the text that took.
func unescape(text []byte, quote byte) (c byte, size int) {
	if text[0] != '\\' || len(text) == 1 || quote == '\'' && text[1] != '\'' {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
