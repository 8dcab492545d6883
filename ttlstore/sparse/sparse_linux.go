package sparse

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Punch gives a part of a file back to the file system. That part then reads as zeros.
// The error is errors.ErrUnsupported where there can be no holes.
func Punch(f *os.File, at, size int64) error {
	return os.NewSyscallError("fallocate", unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at, size))
}

func allocated(info os.FileInfo) int64 {
	const blockBytes = 512 // whatever the file system's own blocks are
	return min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*blockBytes)
}
