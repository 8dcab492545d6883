//go:build unix

package datadir

import (
	"fmt"
	"os"
	"syscall"
)

// checkOwner keeps root from leaving files that the member, under its own user, could not read.
func checkOwner(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("cannot use the data directory: %w; run as its owner, or choose another with --data-dir", err)
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; os.Geteuid() == 0 && owner != 0 {
		return fmt.Errorf("%s belongs to another user, who could not read files of root's; run this as that user, with sudo -u '#%d'", path, owner)
	}
	return nil
}

// OnOneFileSystem reports whether two files are known to be on the same file system.
func OnOneFileSystem(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(a, &first) == nil && syscall.Stat(b, &second) == nil && first.Dev == second.Dev
}
