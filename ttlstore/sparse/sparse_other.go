//go:build !linux

package sparse

import (
	"errors"
	"os"
)

// Punch makes holes only on Linux.
func Punch(*os.File, int64, int64) error { return errors.ErrUnsupported }

func allocated(info os.FileInfo) int64 { return info.Size() }
