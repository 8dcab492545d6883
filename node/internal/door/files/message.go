package files

import (
	"bytes"
	"context"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
)

// answer returns what there is to read after a message. It may block, and be called again.
type answer func(context.Context) (string, error)

// message is a file whose writes are sent as one, when it is committed or first read.
type message struct {
	limit int
	send  func(ctx context.Context, text string) (answer, error)
	check func(ctx context.Context, lines string) error // if any, as for text

	written []byte
	awaited answer
	reply   []byte
	// replyAt is the offset of the first read, since a writer may or may not seek back before it reads.
	replyAt int64
}

func (m *message) write(ctx context.Context, p []byte, _ int64) (err error) {
	if m.written, err = writeInto(m.written, p, int64(len(m.written)), m.limit); err != nil || bytes.IndexByte(p, '\n') < 0 {
		return err
	}
	if err := checkLastLines(m.written, len(p)); err != nil || m.check == nil {
		return err
	}
	return m.check(ctx, wholeLines(m.written))
}

func (m *message) commit(ctx context.Context) error {
	written, err := asText(m.written)
	if m.written, m.awaited, m.reply = nil, nil, nil; err == nil {
		m.awaited, err = m.send(ctx, strings.TrimRight(written, "\n"))
	}
	return err
}

func (m *message) read(ctx context.Context, p []byte, offset int64) (int, error) {
	if m.unsaved() {
		// An interrupted read is tried again, and must find the message sent.
		if err := m.commit(context.WithoutCancel(ctx)); err != nil {
			return 0, err
		}
	}
	if m.awaited != nil {
		reply, err := m.awaited(ctx)
		if err != nil {
			return 0, err
		}
		m.awaited, m.reply, m.replyAt = nil, []byte(reply), offset
	}
	m.replyAt = min(m.replyAt, offset)
	return copyFrom(p, m.reply, offset-m.replyAt), nil
}

func (*message) truncate(int64) error { return nil }
func (m *message) unsaved() bool      { return len(m.written) > 0 }
func (m *message) held() int          { return len(m.written) + len(m.reply) }

func (t *Tree) generateFile() *Node {
	n := t.newNode("generate", "generate", 0o600, t.began)
	n.Message, n.Blocks = true, true
	n.open = func(ctx context.Context, flags Flags) (file, error) {
		m := &message{limit: talk.MaxMessageBytes, send: func(ctx context.Context, prompt string) (answer, error) {
			// It is begun and awaited apart, so that an interrupted read does not ask again.
			g, err := call[generation](ctx, t, "generate", fields{"text": prompt, "wait": "1ms"})
			if err != nil {
				return nil, err
			}
			if !flags.Read {
				t.swapGeneration(g.ID)
			}
			return t.awaiting(g), nil
		}}
		if flags.Write && !t.ordinaryWriter(ctx, "") {
			return m, t.refusal(ctx, "generate", fields{})
		}
		if !flags.Write && !flags.Peek {
			if id := t.swapGeneration(""); id != "" {
				m.awaited = t.awaiting(generation{ID: id})
			}
		}
		return m, nil
	}
	return n
}

type generation struct {
	ID, Text string
	Ready    bool
}

func (t *Tree) swapGeneration(id string) (was string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	was, t.generation = t.generation, id
	return was
}

func (t *Tree) awaiting(g generation) answer {
	return func(ctx context.Context) (string, error) {
		for !g.Ready {
			next, err := call[generation](ctx, t, "generate", fields{"id": g.ID, "wait": longWait})
			if ctx.Err() != nil {
				return "", ctx.Err() // waiting has no effect to be in doubt of
			} else if err != nil {
				return "", err
			}
			g = next
		}
		return strings.TrimSuffix(g.Text, "\n") + "\n", nil
	}
}

// newFile returns the file named new of a directory, which makes a child from key=value words.
func (dir *Node) newFile(operation string, form form, input func() fields) *Node {
	t := dir.tree
	n := t.newNode(dir.key+"/new", "new", 0o600, dir.ModTime)
	n.Message = true
	send := func(ctx context.Context, words string) (answer, error) {
		in, err := form.parse(words, input())
		if err != nil {
			return nil, err
		}
		made, err := call[struct{ Name string }](ctx, t, operation, in)
		if err != nil {
			return nil, err
		}
		return constant(made.Name + "\n"), nil
	}
	check := func(ctx context.Context, lines string) error {
		in, err := form.parse(lines, fields{})
		name, _ := in["name"].(string)
		if err != nil || name == "" {
			return err
		}
		if err := new(op.Name).UnmarshalText([]byte(name)); err != nil {
			return op.Invalid("name: %v", err)
		}
		if _, err := dir.find(ctx, name); err == nil {
			return op.Conflict("the name %s is taken; choose another", name)
		}
		return nil
	}
	n.open = func(ctx context.Context, flags Flags) (file, error) {
		m := &message{limit: op.MaxTextBytes, send: send, check: check}
		if flags.Write && !t.ordinaryWriter(ctx, "") {
			return m, t.refusal(ctx, operation, fields{})
		}
		return m, nil
	}
	return n
}
