// Package subprocess runs a command in a process group of its own, so that
// stopping the command also stops the processes that it has started.
package subprocess

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Command is an exec.Cmd with the rules for ending it. Make the Cmd with exec.CommandContext.
// On Linux the command is killed if this process dies, unless the Cmd has its own SysProcAttr.
type Command struct {
	*exec.Cmd
	// Grace is the time from SIGTERM to SIGKILL when the context ends. With none, it is killed at once.
	Grace time.Duration
	// Signals are passed on to the command.
	Signals Signals
	// AtTerminal leaves the command in this process's group, so that it can read from the terminal.
	AtTerminal bool
	// KeepChildren lets the rest of the group run on after a command that ends by itself.
	KeepChildren bool
	// Tethered kills the whole group if this process dies, at the cost of a shell that watches for that.
	Tethered bool
	// Launch, if set, is called in place of Start. If it fails, it must leave no process.
	Launch func() error
}

// Run runs the command and returns its exit status as a shell gives it. The
// error says that it could not start, or is the cause of the Cmd's context, ctx.
func (c Command) Run(ctx context.Context) (status int, err error) {
	// Linux ties a child's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	if err := c.start(); err != nil {
		return 0, err
	}
	if c.Tethered {
		defer tether(c.Process)()
	}
	stopForwarding := c.forwardSignals()
	err = c.Wait()
	stopForwarding()

	stopped := err != nil && ctx.Err() != nil
	if stopped || !c.KeepChildren {
		c.signal(syscall.SIGKILL)
	}
	switch {
	case c.ProcessState == nil:
		return 0, err
	case stopped:
		return exitStatus(c.ProcessState), context.Cause(ctx)
	case errors.As(err, new(*exec.ExitError)) || errors.Is(err, exec.ErrWaitDelay):
		err = nil
	}
	return exitStatus(c.ProcessState), err
}

func (c Command) start() error {
	if c.SysProcAttr == nil {
		c.SysProcAttr = c.attributes()
	}
	stop := syscall.SIGKILL
	if c.Grace > 0 {
		stop, c.WaitDelay = syscall.SIGTERM, c.Grace
	}
	c.Cancel = func() error {
		c.signal(stop)
		return nil
	}
	if c.Launch != nil {
		return c.Launch()
	}
	return c.Start()
}

func exitStatus(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
