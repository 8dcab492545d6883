package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"folkmoot/node/internal/op"
)

const (
	// maxPassageBytes bounds a passage's text. A longer one is cut into several passages.
	maxPassageBytes = 4 << 10
	// maxRecalledBytes bounds how much of one text is offered.
	maxRecalledBytes = 1 << 20
)

// Passage is a text that recall finds and shows by itself: most records whole, or a section of a document.
type Passage struct {
	// Part tells apart the passages of one record, and stays the same while the others change.
	Part string
	// Separate passages are results of their own. Otherwise a record is one result, which shows its best passage.
	Separate bool
	// ID is what the record's own operations call it.
	ID string

	Title, Text string
	// Keywords find the passage, and are not shown.
	Keywords string
	// Status is shown, and finds nothing. So a change of status needs no new analysis.
	Status string

	// Agent is who wrote it, and Others who else had a hand in it.
	Agent  string
	Others []string
	At     time.Time

	Speaker, Thread, Session string
	Tags                     []string
	// Embedding is the writer's own.
	Embedding []float32

	op.About
	// Carried are the subjects of older text that it carries on. Its writer may read it without knowing who they are.
	Carried op.About

	// Rule is the feature's own limit on who reads it, if it has one. The guards apply as well.
	Rule Rule

	// This package sets the rest.
	Kind    string
	Readers Readers
	// Labels are the record's, or the passage's own if the table is SelfJudged.
	Labels []op.Label
}

// Shown returns the title and the text together.
func (p Passage) Shown() string { return Paragraphs(p.Title, p.Text) }

// Wording returns what an embedder is given.
func (p Passage) Wording() string {
	if p.Speaker == "" {
		return p.Shown()
	}
	return p.Speaker + ": " + p.Shown()
}

// Disclose gives the call's audit records, and the caller's conversation, the subjects of a passage that the result shows.
func (p Passage) Disclose(tx *op.Tx) {
	for _, label := range WithKeySubjects(tx, p.Labels) {
		if label.IsSubject() {
			tx.Inherit(label)
		}
	}
}

// Pieces cuts a long passage into several, and there is always one. The first keeps its Part and its embedding.
func (p Passage) Pieces() (pieces []Passage) {
	part, rest := p.Part, p.Text[:cutAt(p.Text, maxRecalledBytes)]
	for n := 1; ; n++ {
		end := cutAt(rest, maxPassageBytes)
		p.Text, rest = strings.TrimSpace(rest[:end]), rest[end:]
		if pieces = append(pieces, p); strings.TrimSpace(rest) == "" {
			return pieces
		}
		p.Part, p.Embedding = fmt.Sprintf("%s+%03d", part, n), nil
	}
}

// cutAt returns where to end a piece of at most so many bytes: after a line if it can, or else after a word or a character.
func cutAt(text string, most int) int {
	if len(text) <= most {
		return len(text)
	}
	for _, separator := range []byte{'\n', ' '} {
		if i := strings.LastIndexByte(text[:most], separator); i >= most/2 {
			return i + 1
		}
	}
	end := most
	for end > most-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// Paragraphs joins the texts that are not empty, each on a new line.
func Paragraphs(texts ...string) (joined string) {
	for _, text := range texts {
		if joined != "" && text != "" {
			joined += "\n"
		}
		joined += text
	}
	return joined
}

// TextOf returns a user's JSON value as text to search and read: without quotes around its strings, and with their escapes undone.
func TextOf(value json.RawMessage) string {
	var text strings.Builder
	for len(value) > 0 && text.Len() < maxRecalledBytes {
		switch c := value[0]; c {
		case '"':
			var s string
			end := stringEnd(value)
			_ = json.Unmarshal(value[:end], &s) // it was checked as it was stored
			text.WriteString(s)
			value = value[end:]
			continue
		case ':', ',':
			text.WriteString(string(c) + " ")
		case ' ', '\t', '\r', '\n':
		default:
			text.WriteByte(c)
		}
		value = value[1:]
	}
	return text.String()
}

// stringEnd returns the length of the JSON string with which value starts.
func stringEnd(value []byte) int {
	for at := 1; at < len(value); at += 2 { // which passes an escaped character
		next := bytes.IndexAny(value[at:], `"\`)
		if at += next; next < 0 {
			break
		}
		if value[at] == '"' {
			return at + 1
		}
	}
	return len(value)
}
