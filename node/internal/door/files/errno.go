package files

import (
	"cmp"
	"syscall"

	"folkmoot/node/internal/op"
)

var (
	errnoOfError = map[*op.Error]syscall.Errno{
		ErrNotDir: syscall.ENOTDIR, ErrIsDir: syscall.EISDIR, ErrExists: syscall.EEXIST,
		ErrNotEmpty: syscall.ENOTEMPTY, ErrTooMany: syscall.ENFILE,
	}
	errnoOfKind = map[op.Kind]syscall.Errno{
		op.KindInvalid: syscall.EINVAL, op.KindUnauthenticated: syscall.EACCES, op.KindDenied: syscall.EACCES,
		op.KindNotFound: syscall.ENOENT, op.KindConflict: syscall.EEXIST, op.KindTooLarge: syscall.EFBIG, op.KindFull: syscall.ENOSPC,
	}
)

// Errno returns the number with which a system call fails for an error of the tree.
func Errno(err error) syscall.Errno {
	failure := op.AsError(err)
	return cmp.Or(errnoOfError[failure], errnoOfKind[failure.Kind], syscall.EIO)
}
