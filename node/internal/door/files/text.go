package files

import (
	"bytes"
	"context"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
)

// text is a file that is read whole, changed in memory, and saved whole.
type text struct {
	flags Flags
	limit int
	load  func(context.Context) (string, error)
	// save is given all the content, or what was added if the file was opened to append.
	save func(ctx context.Context, content string, added bool) error
	// check, if any, judges the whole lines so far, so that a mistake fails the write that made it.
	check func(lines string) error

	content         []byte
	kept            int // of the content, which an append leaves as it is
	loaded, changed bool
	unread          bool // loaded, but not yet read
	emptied         bool // cut short, so that even an append saves it whole
}

// start loads what a writer is to change.
func (t *text) start(ctx context.Context) (file, error) {
	if t.flags.Truncate {
		t.loaded, t.changed, t.emptied = true, true, true
	} else if t.flags.Write {
		return t, t.reload(ctx)
	}
	return t, nil
}

func (t *text) reload(ctx context.Context) error {
	content, err := t.load(ctx)
	if err == nil {
		t.content, t.kept, t.loaded, t.unread = []byte(content), len(content), true, true
	}
	return err
}

// read takes a new look each time that it starts from the top, and otherwise keeps to the one it has.
func (t *text) read(ctx context.Context, p []byte, offset int64) (int, error) {
	if !t.loaded || offset == 0 && !t.changed && !t.unread {
		if err := t.reload(ctx); err != nil {
			return 0, err
		}
	}
	t.unread = false
	return copyFrom(p, t.content, offset), nil
}

func copyFrom(p, content []byte, offset int64) int {
	return copy(p, content[min(offset, int64(len(content))):])
}

func (t *text) write(_ context.Context, p []byte, offset int64) (err error) {
	if t.flags.Append {
		offset = int64(len(t.content))
	}
	atEnd := offset == int64(len(t.content))
	if t.content, err = writeInto(t.content, p, offset, t.limit); err != nil {
		return err
	}
	if t.changed = true; !atEnd || bytes.IndexByte(p, '\n') < 0 {
		return nil
	}
	if err := checkLastLines(t.content, len(p)); err != nil || t.check == nil {
		return err
	}
	return t.check(wholeLines(t.content))
}

// checkLastLines fails a write that ends a line which is not text. The last n bytes are that write's.
func checkLastLines(content []byte, n int) error {
	from := bytes.LastIndexByte(content[:len(content)-n], '\n') + 1
	_, err := asText(content[from : bytes.LastIndexByte(content, '\n')+1])
	return err
}

func wholeLines(content []byte) string {
	return asLines(string(content[:bytes.LastIndexByte(content, '\n')+1]))
}

func writeInto(content, p []byte, offset int64, limit int) ([]byte, error) {
	if offset > int64(limit-len(p)) {
		return content, tooLong(limit)
	}
	content, err := resized(content, max(int64(len(content)), offset+int64(len(p))), limit)
	copy(content[offset:], p)
	return content, err
}

func resized(content []byte, size int64, limit int) ([]byte, error) {
	switch {
	case size <= int64(len(content)):
		return content[:size], nil
	case size > int64(limit):
		return content, tooLong(limit)
	}
	return append(content, make([]byte, int(size)-len(content))...), nil
}

func tooLong(limit int) error {
	return op.TooLarge("this file takes at most %d KiB, so nothing was saved; write less", limit>>10)
}

func (t *text) truncate(size int64) (err error) {
	if size < int64(t.kept) {
		t.emptied = true
	}
	t.changed = t.changed || size != int64(len(t.content))
	t.content, err = resized(t.content, size, t.limit)
	return err
}

func (t *text) commit(ctx context.Context) error {
	t.changed = false
	content, added := t.content, t.flags.Append && !t.emptied
	if added {
		content = content[t.kept:]
	}
	written, err := asText(content)
	if err == nil {
		err = t.save(ctx, written, added)
	}
	t.kept, t.emptied = len(t.content), false
	return err
}

func (t *text) unsaved() bool { return t.changed }
func (t *text) held() int     { return len(t.content) }

// asText refuses what JSON would silently change.
func asText(content []byte) (string, error) {
	if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return "", op.Invalid("that is not UTF-8 text, but UTF-16, another encoding or binary, so nothing was saved; convert it, as with iconv")
	}
	return asLines(string(content)), nil
}

func asLines(s string) string {
	return strings.ReplaceAll(strings.TrimPrefix(s, "\uFEFF"), "\r\n", "\n")
}

func constant(content string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return content, nil }
}

// readOnly makes a node the file of what load returns.
func (n *Node) readOnly(load func(context.Context) (string, error)) *Node {
	n.Mode = 0o400
	n.open = func(context.Context, Flags) (file, error) { return &text{load: load}, nil }
	return n
}

// command is a file that acts on each line as it is written, so that its writer hears of a failure.
type command struct {
	text
	obey func(ctx context.Context, line string) error
}

const maxCommandBytes = 4 << 10

// obeying makes a node such a file. It reads as what load returns.
func (n *Node) obeying(load func(context.Context) (string, error), obey func(context.Context, string) error) *Node {
	n.Mode = 0o600
	n.open = func(context.Context, Flags) (file, error) { return &command{text{load: load}, obey}, nil }
	return n
}

func (c *command) write(ctx context.Context, p []byte, _ int64) error {
	if len(p) > maxCommandBytes {
		return tooLong(maxCommandBytes)
	}
	lines, err := asText(p)
	for line := range strings.Lines(lines) {
		if line = strings.TrimSpace(line); line != "" && err == nil {
			err = c.obey(ctx, line)
		}
	}
	return err
}

func (*command) truncate(int64) error { return nil }
