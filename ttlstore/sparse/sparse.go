// Package sparse makes holes in files, and measures files that have them.
package sparse

import "os"

// Size returns how much of the disk a file takes, or zero if it cannot be examined. That is its length without its holes.
func Size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return allocated(info)
}
