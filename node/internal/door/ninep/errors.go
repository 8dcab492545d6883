package ninep

import (
	"cmp"
	"fmt"
	"strings"
	"syscall"

	"9fans.net/go/plan9"

	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/op"
)

// linuxUser is the user name with which Linux attaches, unless it is given another.
const linuxUser = "nobody"

// linuxWords are what Linux's client turns into each number. It looks up an error's whole
// text in a table (net/9p/error.c), and fails the call with ESERVERFAULT if it is not there.
var linuxWords = map[syscall.Errno]string{
	syscall.EACCES:    "Permission denied",
	syscall.EEXIST:    "File exists",
	syscall.EFBIG:     "File too large",
	syscall.EINVAL:    "Invalid argument",
	syscall.EISDIR:    "Is a directory",
	syscall.ENFILE:    "Too many open files in system",
	syscall.ENOENT:    NoFile,
	syscall.ENOSPC:    "No space left on device",
	syscall.ENOTDIR:   "Not a directory",
	syscall.ENOTEMPTY: "Directory not empty",
}

// NoFile is the one error with no kind before it, since clients know a missing file by these words.
const NoFile = "file does not exist"

func (c *conn) errorText(err error) string {
	if c.linux.Load() {
		return cmp.Or(linuxWords[files.Errno(err)], "Input/output error")
	}
	failure := op.AsError(err)
	if failure.Message == NoFile {
		return NoFile
	}
	text := fmt.Sprintf("%s: %s", failure.Kind, failure.Message)
	return strings.ToValidUTF8(text[:min(len(text), minMessageBytes-plan9.IOHDRSZ)], "")
}
