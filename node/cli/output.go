package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/op"
)

func report(err error, asJSON bool) {
	refusal, hasKind := errors.AsType[*op.Error](err)
	switch {
	case asJSON:
		if !hasKind {
			refusal = op.Invalid("%v", err)
		}
		body, _ := json.Marshal(map[string]*op.Error{"error": refusal}) // two strings cannot fail
		fmt.Fprintf(os.Stderr, "%s\n", render.SafeJSON(body))
	case hasKind:
		notify("error: %s: %v", refusal.Kind, err)
	default:
		notify("error: %v", err)
	}
}

func printf(format string, args ...any) error {
	_, err := fmt.Printf(format, args...)
	return err
}

// printOwn prints a result that no operation gave.
func (p *program) printOwn(result any) error {
	body, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return p.globals.print(body, layout{})
}

// notify prints a line on standard error.
func notify(format string, args ...any) {
	fmt.Fprintln(os.Stderr, render.Safe(fmt.Sprintf(format, args...)))
}

func warn(format string, args ...any) { notify("warning: "+format, args...) }

// newBar returns a bar that shows only on a terminal. A total of -1 is not known.
func newBar(what string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription(what), progressbar.OptionThrottle(100*time.Millisecond))...)
}

// progress is written to, and shows how far it has got: as a bar on a terminal, and in a log as a line every ten seconds.
type progress struct {
	what        string
	done, total int64
	bar         *progressbar.ProgressBar
	shown       time.Time
}

func newProgress(what string, total int64) *progress {
	total = max(total, 1)
	bar := newBar(what, total, progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionClearOnFinish())
	return &progress{what: what, total: total, shown: time.Now(), bar: bar}
}

func (p *progress) Write(data []byte) (int, error) {
	p.done = min(p.done+int64(len(data)), p.total)
	_ = p.bar.Set64(p.done)
	if time.Since(p.shown) > 10*time.Second && !isTerminal(os.Stderr) {
		p.shown = time.Now()
		fmt.Fprintf(os.Stderr, "%s: %d%%\n", p.what, p.done*100/p.total)
	}
	return len(data), nil
}

func (p *progress) end() { _ = p.bar.Clear() }
