package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeState reports, from a pipe's writing end, whether it holds unread bytes and whether its reader has gone.
func pipeState(pipe *os.File) (unread, abandoned bool) {
	// The reader is looked for first, since it may read and leave between the two calls.
	polled := []unix.PollFd{{Fd: int32(pipe.Fd())}}
	_, _ = unix.Poll(polled, 0) // if it fails, the wait ends by its timeout
	count, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
	return err == nil && count > 0, polled[0].Revents&unix.POLLERR != 0
}
