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
	// chatChunkBytes is how far a chunk grows before the next begins, so that streaming adds few names to the index.
	chatChunkBytes = 4 << 10
	textPageBytes  = 1 << 20
)

// chunk is a plan, a prompt, or a piece of a chat or a log.
type chunk struct {
	Text   string     `json:"text"`
	Labels []op.Label `json:"-" cbor:"labels"` // of the conversation when it was written
}

func (a agent) chunk(text string) chunk { return chunk{text, a.conversationLabels()} }

// chunkKey is the key of the chunk of a chat or a log that starts at an offset.
func chunkKey(id string, offset int) string { return id + "/" + padded(uint64(offset)) }

// padded takes the place of table.Sortable in lineages and the keys of chunks, whose spelling is part of the export format.
func padded(n uint64) string { return fmt.Sprintf("%012d", n) }

func offsetOf(key string) int {
	offset, _ := strconv.Atoi(key[strings.IndexByte(key, '/')+1:])
	return offset
}

// chunkAt returns the key of the chunk that has an offset, or of the last one.
func chunkAt(tx *op.Tx, chunks table.Table[chunk], id string, offset int) string {
	for key := range chunks.KeysBackward(tx, table.Span{From: id + "/", To: chunkKey(id, offset+1)}) {
		return key
	}
	return chunkKey(id, 0)
}

// write adds to the chat.
func (a *agent) write(tx *op.Tx, text string) {
	if text == "" {
		return
	}
	key, whole := chunkAt(tx, chats, a.ID, a.ChatBytes), text
	if a.ChatBytes-offsetOf(key) < chatChunkBytes {
		last, _ := chats.GetUnchecked(tx, key)
		whole = last.Text + text
	} else {
		key = chunkKey(a.ID, a.ChatBytes)
	}
	chats.Put(tx, key, a.chunk(whole))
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
	logs.Put(tx, chunkKey(a.ID, offset), a.chunk(line.String()))
	tx.Emit(textTopic(a.ID), nil)
	return offset
}

// say adds a whole message to the chat and the log.
func (a *agent) say(tx *op.Tx, m talk.Message) (offset int) {
	a.write(tx, m.Role+": "+strings.TrimSuffix(m.Content, "\n")+"\n")
	return a.log(tx, m)
}

func (c chunk) message() (m talk.Message) {
	if err := json.Unmarshal([]byte(c.Text), &m); err != nil {
		panic(op.Abort{Err: err})
	}
	return m
}

// history is the part of the log that the model is shown.
func (a agent) history() table.Span {
	return table.Span{From: chunkKey(a.ID, a.HistoryFrom), To: chunkKey(a.ID, a.LogBytes)}
}

// messages yields those of a span that are for the model.
func messages(tx *op.Tx, span table.Span) iter.Seq2[string, talk.Message] {
	return func(yield func(string, talk.Message) bool) {
		for key, c := range logs.Scan(tx, span) {
			if m := c.message(); m.Role != talk.Error && m.Role != talk.Note && !yield(key, m) {
				return
			}
		}
	}
}

// readPage returns a page of a text, from the character at the offset.
func readPage(tx *op.Tx, chunks table.Table[chunk], id string, offset, size int) talk.Text {
	out := talk.Text{Offset: min(offset, size), Size: size}
	var text strings.Builder
	for key, c := range chunks.Scan(tx, table.Span{From: chunkAt(tx, chunks, id, out.Offset), To: chunkKey(id, size)}) {
		skip := max(out.Offset-offsetOf(key), 0)
		for ; skip > 0 && skip < len(c.Text) && !utf8.RuneStart(c.Text[skip]); skip-- {
			out.Offset--
		}
		if text.WriteString(c.Text[skip:]); text.Len() >= textPageBytes {
			break
		}
	}
	out.Text, out.Next = text.String(), out.Offset+text.Len()
	return out
}
