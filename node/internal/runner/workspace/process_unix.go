//go:build unix

package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"folkmoot/node/internal/subprocess"
)

const hasShell = true

// run returns the command's exit status, after ending all that it started.
func (j job) run(ctx context.Context, out io.Writer) (status int, err error) {
	printed, printer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer printed.Close()
	defer printer.Close()

	cmd := subprocess.Command{Cmd: exec.CommandContext(ctx, "/bin/sh", "-s")}
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.dir, printer, printer
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin", "LANG=C.UTF-8", "HOME=" + j.temp, "TMPDIR=" + j.temp}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a group of its own, and no terminal
	input, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	defer input.Close()

	var pipes sync.WaitGroup
	killFamily := func() {}
	cmd.Launch = func() error {
		if err := j.start(cmd.Cmd); err != nil {
			return err
		}
		if killFamily, err = markFamily(cmd.Process.Pid); err != nil && j.abi > 0 {
			err = fmt.Errorf("marking its processes, which needs an unlimited `ulimit -x`: %w", err)
			return errors.Join(err, cmd.Process.Kill(), cmd.Wait())
		}
		pipes.Go(func() { _, _ = io.Copy(out, printed) })
		pipes.Go(func() { _, _ = io.WriteString(input, j.script) }) // if sh has gone, its status says why
		return nil
	}
	status, err = cmd.Run(ctx)
	killFamily()
	printer.Close()
	_ = printed.SetReadDeadline(time.Now().Add(time.Second)) // an unconfined survivor may hold the pipe
	pipes.Wait()
	return status, err
}

// keepOwner gives a new file the owner of the one that it replaces, where the runner may.
func keepOwner(f *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = f.Chown(int(stat.Uid), int(stat.Gid))
	}
}
