package subprocess

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

var forwarded = []os.Signal{os.Interrupt, syscall.SIGTERM}

// Shell returns a command that gives a line to the system's shell.
func Shell(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /D /S /C "` + line + `"`} // it has its own rules for quotes
	return cmd
}

// Quote makes text one word for that shell.
func Quote(text string) string { return `"` + text + `"` }

func (Command) attributes() *syscall.SysProcAttr { return nil }

// forward has nothing to do: Windows tells every process of the console itself.
func (Command) forward(os.Signal) {}

// signal can only kill, and reaches only the command itself.
func (c Command) signal(syscall.Signal) { _ = c.Process.Kill() } // it may have ended

func tether(*os.Process) (cut func()) { return func() {} }
