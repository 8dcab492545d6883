//go:build unix

package subprocess

import (
	"io"
	"testing"
)

// To the watcher, cut and its parent's death are the same: its pipe closes.
func TestWhatACommandStartedEndsWithItsTether(t *testing.T) {
	t.Parallel()
	cmd := Command{Cmd: Shell(t.Context(), "(echo; sleep 20; echo survived) & wait")}
	out, _ := cmd.StdoutPipe()
	if err := cmd.start(); err != nil {
		t.Fatal(err)
	}
	cut := tether(cmd.Process)
	_, _ = out.Read(make([]byte, 1))
	cut()
	if rest, _ := io.ReadAll(out); len(rest) > 0 || cmd.Wait() == nil {
		t.Errorf("the command went on, and wrote %q", rest)
	}
}
