package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
)

const (
	// chatPartBytes is how far a part grows before the next begins, so that streaming adds few names to the index.
	chatPartBytes = 4 << 10
	textPageBytes = 1 << 20
)

// part is a stretch of a text that only grows.
type part struct {
	Text string `json:"text"`
	of   []op.Label
}

// Labels implements op.Labelled.
func (p part) Labels() []op.Label { return p.of }

func (a agent) part(text string) part { return part{text, a.concerns()} }

// Both are by agent id and the part's offset. Each part of a log is one message, as a line of JSON.
var (
	chats = table.New[part]("agent.chat")
	logs  = table.New[part]("agent.log")
)

func logKey(id string, offset int) string { return fmt.Sprintf("%s/%012d", id, offset) }

func offsetOf(key string) int {
	offset, _ := strconv.Atoi(key[strings.IndexByte(key, '/')+1:])
	return offset
}

// partAt returns the key of the part that holds an offset, or of the last one.
func partAt(tx *op.Tx, table table.Table[part], id string, offset int) string {
	for key := range table.KeysBackward(tx, table.Span{From: id + "/", To: logKey(id, offset+1)}) {
		return key
	}
	return logKey(id, 0)
}

// write adds to the chat.
func (a *agent) write(tx *op.Tx, text string) {
	if text == "" {
		return
	}
	key, whole := partAt(tx, chats, a.ID, a.ChatBytes), text
	if a.ChatBytes-offsetOf(key) < chatPartBytes {
		last, _ := chats.Look(tx, key)
		whole = last.Text + text
	} else {
		key = logKey(a.ID, a.ChatBytes)
	}
	chats.Put(tx, key, a.part(whole))
	a.ChatBytes += len(text)
	tx.Emit(textTopic(a.ID), nil)
}

// log adds to the log, and returns the message's offset.
func (a *agent) log(tx *op.Tx, m talk.Message) (offset int) {
	if !m.Inherited {
		m.At = tx.Time()
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(m) // it has only text and numbers
	offset, a.LogBytes = a.LogBytes, a.LogBytes+line.Len()
	logs.Put(tx, logKey(a.ID, offset), a.part(line.String()))
	tx.Emit(textTopic(a.ID), nil)
	return offset
}

// say adds a whole message to the chat and the log.
func (a *agent) say(tx *op.Tx, m talk.Message) (offset int) {
	a.write(tx, m.Role+": "+strings.TrimSuffix(m.Content, "\n")+"\n")
	return a.log(tx, m)
}

func (p part) message() (m talk.Message) {
	if err := json.Unmarshal([]byte(p.Text), &m); err != nil {
		panic(op.Abort{Err: err})
	}
	return m
}

// history is the part of the log that the model is shown.
func (a agent) history() table.Span {
	return table.Span{From: logKey(a.ID, a.HistoryFrom), To: logKey(a.ID, a.LogBytes)}
}

// messages yields those of a span that are for the model.
func messages(tx *op.Tx, span table.Span) iter.Seq2[string, talk.Message] {
	return func(yield func(string, talk.Message) bool) {
		for key, p := range logs.Scan(tx, span) {
			if m := p.message(); m.Role != talk.Error && m.Role != talk.Note && !yield(key, m) {
				return
			}
		}
	}
}

// stretch returns a page of a text, from the character that holds the offset.
func stretch(tx *op.Tx, table table.Table[part], id string, offset, size int) talk.Text {
	out := talk.Text{Offset: min(offset, size), Size: size}
	var text strings.Builder
	for key, p := range table.Scan(tx, table.Span{From: partAt(tx, table, id, out.Offset), To: logKey(id, size)}) {
		skip := max(out.Offset-offsetOf(key), 0)
		for ; skip > 0 && skip < len(p.Text) && !utf8.RuneStart(p.Text[skip]); skip-- {
			out.Offset--
		}
		if text.WriteString(p.Text[skip:]); text.Len() >= textPageBytes {
			break
		}
	}
	out.Text, out.Next = text.String(), out.Offset+text.Len()
	return out
}
