package boltfile

import (
	"io"
	"slices"
)

// Range is a part of a file, in bytes.
type Range struct{ At, Size int64 }

// Free returns, in order, the parts of a file that its last transaction does not use, and how many bytes it does use.
// A reader of an earlier transaction may still need those parts. Nothing may write the file meanwhile.
func Free(f io.ReaderAt) (free []Range, usedBytes int64, err error) {
	newest, sound := readMetas(f)
	if sound < 2 {
		return nil, 0, broken("a meta page is not whole")
	}
	ids, err := (&walk{file: f, meta: newest, taken: make([]bool, newest.pages)}).freelist()
	if err != nil {
		return nil, 0, err
	}
	slices.Sort(ids)
	size := int64(newest.pageBytes)
	for i, id := range ids {
		if i == 0 || id != ids[i-1]+1 {
			free = append(free, Range{At: int64(id) * size})
		}
		free[len(free)-1].Size += size
	}
	return free, (int64(newest.pages) - int64(len(ids))) * size, nil
}
