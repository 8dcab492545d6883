//go:build unix

package subprocess

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

var forwarded = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// Shell returns a command that gives a line to the system's shell.
func Shell(ctx context.Context, line string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", "-c", line)
}

// Quote makes text one word for that shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (c Command) attributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setpgid: !c.AtTerminal}
	dieWithParent(attr)
	return attr
}

func (c Command) forward(s os.Signal) {
	// The terminal has sent these to the command too, and many take a second Ctrl-C as "skip the clean-up".
	if typed := s == syscall.SIGINT || s == syscall.SIGQUIT; !typed || !c.AtTerminal {
		c.signal(s.(syscall.Signal))
	}
}

// signal ignores errors, which mean that the command has just ended or is another user's.
func (c Command) signal(s syscall.Signal) {
	if c.AtTerminal {
		_ = c.Process.Signal(s)
	} else {
		_ = syscall.Kill(-c.Process.Pid, s)
	}
}

// tether adds a shell to the leader's group. It kills the group when its input closes,
// which happens when cut is called or this process dies. Call it before the leader is waited for.
func tether(leader *os.Process) (cut func()) {
	watcher := Shell(context.Background(), "read line; kill -s KILL 0")
	watcher.Env, watcher.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Pid}
	line, err := watcher.StdinPipe()
	if err != nil || watcher.Start() != nil {
		return func() {} // on some systems, a leader that has ended leaves no group to join
	}
	return func() {
		_ = line.Close()
		_ = watcher.Wait()
	}
}
