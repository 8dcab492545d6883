package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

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
