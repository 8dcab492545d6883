//go:build !unix

package datadir

import (
	"path/filepath"
	"strings"
)

// checkOwner has nothing to do where a new file takes its folder's rights.
func checkOwner(string) error { return nil }

// OnOneFileSystem reports whether two files are known to be on the same file system.
func OnOneFileSystem(a, b string) bool {
	a, b = filepath.VolumeName(resolve(a)), filepath.VolumeName(resolve(b))
	return a != "" && strings.EqualFold(a, b)
}
