// Package request reads the commands that a Redis client sends.
package request

import (
	"bytes"
	"io"
	"math"
	"strconv"

	"folkmoot/node/internal/op"
)

// BufferBytes is how much a Reader takes at once, and MaxInlineBytes the longest line.
const (
	BufferBytes    = 16 << 10
	MaxInlineBytes = 64 << 10
)

const (
	maxWords = 1 << 20
	// maxSkippedBytes is the longest word that Redis takes. Past it, a length is taken for garbage.
	maxSkippedBytes = 512 << 20

	// A guest is a caller who has not yet been allowed to run anything.
	guestWords     = 10
	guestWordBytes = 16 << 10

	// Short words are cut from a slab, to save an allocation each.
	slabBytes     = 2 << 10
	slabWordBytes = 512

	sliceBytes = 24
)

// ProtocolError is input after which the next command cannot be found.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// Reader splits a client's input into commands.
type Reader struct {
	in     buffer
	limits op.Limits
	admit  func() error

	slab    []byte
	started bool
	held    int // by the command that is being read, or was last returned
	// What is still to come of a refused command.
	skipBytes, skipWords int
}

// NewReader reads from in. It asks admit before a command goes past a guest's limits, and an error refuses the command.
func NewReader(in io.Reader, limits op.Limits, admit func() error) *Reader {
	return &Reader{in: buffer{in: in, space: make([]byte, BufferBytes)}, limits: limits, admit: admit}
}

// Next returns the words of a command, which are the caller's to keep. An
// *op.Error refuses one command as soon as it is known to be past a limit, and
// the next call passes over the rest of it. Any other error is final.
func (r *Reader) Next() (words [][]byte, err error) {
	r.held = 0
	if err := r.skipRefused(); err != nil {
		return nil, err
	}
	for len(words) == 0 {
		if err := r.in.need(1); err != nil {
			return nil, err
		}
		if r.in.unread[0] == '*' {
			words, err = r.array()
		} else {
			words, err = r.inline()
		}
		r.started = r.started || len(words) > 0 || err != nil
		if err != nil {
			return nil, err
		}
	}
	if isHTTPWord(words[0]) {
		return nil, ErrHTTP
	}
	return words, nil
}

// Held returns about how much memory the latest command takes, so far.
func (r *Reader) Held() int { return r.held }

func (r *Reader) array() ([][]byte, error) {
	line, err := r.line("too big mbulk count string")
	if err != nil {
		return nil, err
	}
	count, ok := Int(line[1:])
	if !ok || count > math.MaxInt32 {
		return nil, ProtocolError("invalid multibulk length")
	}
	if err := r.checkCount(count); err != nil {
		r.skipWords = count
		return nil, err
	}
	words, total := make([][]byte, 0, min(max(count, 0), 64)), 0
	for len(words) < count {
		size, err := r.wordSize()
		if err != nil {
			return nil, err
		}
		r.held, total = total+cap(words)*sliceBytes, total+size
		if err := r.checkSize(size, total); err != nil {
			r.skipBytes, r.skipWords = size+2, count-len(words)-1
			return nil, err
		}
		word, err := r.word(size)
		if err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	return words, nil
}

func (r *Reader) checkCount(count int) error {
	switch {
	case count > maxWords:
		return op.TooLarge("the command has %d words, and the limit is %d; split it", count, maxWords)
	case count > guestWords:
		return r.admit()
	}
	return nil
}

func (r *Reader) checkSize(size, total int) error {
	switch {
	case size > r.limits.InputBytes():
		return op.TooLarge("an argument has %d bytes, and the limit for a value is %d; split it, or raise --max-value-size", size, r.limits.ValueBytes)
	case total > r.limits.EffectBytes():
		return op.TooLarge("the command is larger than %d bytes; split it", r.limits.EffectBytes())
	case size > guestWordBytes:
		return r.admit()
	}
	return nil
}

func (r *Reader) skipRefused() error {
	for ; ; r.skipWords-- {
		err := r.in.skip(r.skipBytes)
		if r.skipBytes = 0; err != nil || r.skipWords == 0 {
			return err
		}
		size, err := r.wordSize()
		if err != nil {
			return err
		}
		r.skipBytes = size + 2
	}
}

func (r *Reader) wordSize() (int, error) {
	line, err := r.line("too big bulk count string")
	if err != nil {
		return 0, err
	}
	if len(line) == 0 {
		line = []byte(" ")
	}
	if line[0] != '$' {
		return 0, ProtocolError("expected '$', got '" + string(line[:1]) + "'")
	}
	size, ok := Int(line[1:])
	if !ok || size < 0 || size > max(maxSkippedBytes, r.limits.InputBytes()) {
		return 0, ProtocolError("invalid bulk length")
	}
	return size, nil
}

// word takes memory only as its bytes arrive.
func (r *Reader) word(size int) ([]byte, error) {
	word := []byte{}
	if 0 < size && size <= slabWordBytes {
		if len(r.slab) < size {
			r.slab = make([]byte, slabBytes)
		}
		word, r.slab = r.slab[:0:size], r.slab[size:]
	}
	for len(word) < size {
		if err := r.in.need(1); err != nil {
			return nil, err
		}
		arrived := r.in.take(size - len(word))
		if len(word)+len(arrived) > cap(word) {
			room := min(size, 2*(len(word)+len(arrived)))
			r.held += room - cap(word)
			word = append(make([]byte, 0, room), word...)
		}
		word = append(word, arrived...)
	}
	if err := r.in.need(2); err != nil {
		return nil, err
	}
	if string(r.in.take(2)) != "\r\n" {
		return nil, ProtocolError("expected CRLF after a bulk string; its length counts bytes")
	}
	return word, nil
}

// line returns a line without its ending, or with tooLong its start. It is valid until the next read.
func (r *Reader) line(tooLong ProtocolError) ([]byte, error) {
	var start []byte
	for {
		if err := r.in.need(1); err != nil {
			return nil, err
		}
		line := r.in.unread
		end := bytes.IndexByte(line, '\n')
		ended := end >= 0
		if ended {
			line = line[:end]
		}
		r.in.take(len(line) + 1)
		if start != nil || !ended {
			start, r.held = append(start, line...), r.held+len(line)
			line = start
		}
		if last := len(line) - 1; last >= 0 && line[last] == '\r' {
			line = line[:last]
		}
		if len(line) > MaxInlineBytes {
			return line, tooLong
		}
		if ended {
			return line, nil
		}
	}
}

// Int reads an integer as Redis does: with no plus sign, space or leading zero.
func Int(text []byte) (int, bool) {
	digits := bytes.TrimPrefix(text, []byte("-"))
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '+' || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	n, err := strconv.Atoi(string(text))
	return n, err == nil
}
