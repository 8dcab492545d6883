package backend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/subprocess"
)

const (
	stderrTailBytes = 2 << 10
	// leftoverPatience is how long output is awaited from what a command has left running.
	leftoverPatience = 2 * time.Second
)

// inherited are the only variables that a command has of the runner's. The last few are for Windows.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR",
	"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "TEMP", "TMP",
}

// command is a line for the shell, which reads a conversation and writes the answer.
type command struct{ line, model string }

var relativeProgram = regexp.MustCompile(`^[\w.-]+/`)

func newCommand(line, model string) (*command, error) {
	if line = strings.TrimSpace(line); line == "" {
		return nil, errors.New("there is no command after exec; write it as exec:COMMAND")
	}
	// It may start in a workspace, where an agent could have put a program of that name.
	if relativeProgram.MatchString(line) {
		here, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		line = subprocess.Quote(here+"/") + line
	}
	return &command{line, model}, nil
}

func (*command) TakesTools() bool { return false }

func (c *command) Answer(ctx context.Context, r Request, emit func(string)) (talk.Message, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)

	out, complaints := &textWriter{emit: emit, overflow: abandon}, &tailWriter{}
	stdout, stderr := &masker{to: out, secret: []byte(r.Token)}, &masker{to: complaints, secret: []byte(r.Token)}
	// Without the tether, what the command started could outlive the runner, and go on beside the turn's next attempt.
	cmd := subprocess.Command{Cmd: subprocess.Shell(ctx, c.line), Tethered: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(Transcript(r.System, r.Messages)), stdout, stderr
	cmd.Dir, cmd.WaitDelay = r.Dir, leftoverPatience
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(append(cmd.Env, r.Env...), "FOLKMOOT_MODEL="+cmp.Or(r.Model, c.model))
	status, err := cmd.Run(ctx)
	stdout.end()
	stderr.end()
	out.flush(len(out.partial))

	switch {
	case ctx.Err() != nil:
		return talk.Message{}, context.Cause(ctx)
	case cmd.Process == nil:
		return talk.Message{}, fmt.Errorf("its command cannot start: %w", err)
	case err != nil:
		return talk.Message{}, fmt.Errorf("its command ended with %w", err)
	case status != 0:
		said := strings.TrimSpace(strings.ToValidUTF8(string(complaints.tail), ""))
		return talk.Message{}, fmt.Errorf("its command ended with %s: %s", cmd.ProcessState, cmp.Or(said, "it wrote nothing to standard error"))
	}
	return talk.Message{Role: talk.Assistant, Content: out.text.String()}, nil
}

// textWriter passes on whole characters, with U+FFFD for bytes that are not UTF-8.
type textWriter struct {
	emit     func(string)
	overflow context.CancelCauseFunc
	text     strings.Builder
	partial  []byte
}

func (w *textWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	whole := len(w.partial)
	for i := max(whole-utf8.UTFMax+1, 0); i < whole; i++ {
		if !utf8.FullRune(w.partial[i:]) {
			whole = i
		}
	}
	if !w.flush(whole) {
		return 0, errLongAnswer
	}
	return len(p), nil
}

func (w *textWriter) flush(n int) (fits bool) {
	piece := strings.ToValidUTF8(string(w.partial[:n]), "\uFFFD")
	w.partial = w.partial[n:]
	if w.text.Len()+len(piece) > talk.MaxMessageBytes {
		w.overflow(errLongAnswer)
		return false
	}
	if piece != "" {
		w.text.WriteString(piece)
		w.emit(piece)
	}
	return true
}

type tailWriter struct{ tail []byte }

func (w *tailWriter) Write(p []byte) (int, error) {
	w.tail = append(w.tail, p...)
	w.tail = w.tail[max(len(w.tail)-stderrTailBytes, 0):]
	return len(p), nil
}

// masker keeps an agent's token out of its chat, which observers can read while the token is good.
// It guards against an accident, such as set -x, and not against a command that means to tell.
type masker struct {
	to     io.Writer
	secret []byte
	held   []byte // which may be the secret's start
}

func (m *masker) Write(p []byte) (int, error) {
	if len(m.secret) == 0 {
		return m.to.Write(p)
	}
	text := bytes.ReplaceAll(append(m.held, p...), m.secret, []byte("[token]"))
	safe := max(len(text)-len(m.secret)+1, 0)
	for !bytes.HasPrefix(m.secret, text[safe:]) {
		safe++
	}
	m.held = bytes.Clone(text[safe:])
	_, err := m.to.Write(text[:safe])
	return len(p), err
}

// end passes on what was not the secret after all.
func (m *masker) end() {
	_, _ = m.to.Write(m.held) // an answer that is too long has ended its context
}
