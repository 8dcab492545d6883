//go:build linux

package disk

import (
	"maps"
	"slices"
)

const pageBytes = 4096

type page [pageBytes]byte

// file is guarded by its disk's lock. A page that is not there is a hole. Only a dirty page is changed in place.
type file struct {
	size, storedSize int64
	cached, stored   map[int64]*page
	dirty            map[int64]bool
}

func newFile() *file {
	return &file{cached: map[int64]*page{}, stored: map[int64]*page{}, dirty: map[int64]bool{}}
}

func (f *file) read(dest []byte, at int64) []byte {
	dest = dest[:max(0, min(int64(len(dest)), f.size-at))]
	clear(dest)
	for done := int64(0); done < int64(len(dest)); done += pageBytes - (at+done)%pageBytes {
		if p := f.cached[(at+done)/pageBytes]; p != nil {
			copy(dest[done:], p[(at+done)%pageBytes:])
		}
	}
	return dest
}

func (f *file) needsRoom(at, length int64) bool {
	for n := at / pageBytes; n*pageBytes < at+length; n++ {
		if f.cached[n] == nil {
			return true
		}
	}
	return false
}

func (f *file) soil(n int64) *page {
	if !f.dirty[n] || f.cached[n] == nil {
		fresh := new(page)
		if old := f.cached[n]; old != nil {
			*fresh = *old
		}
		f.cached[n], f.dirty[n] = fresh, true
	}
	return f.cached[n]
}

func (f *file) write(data []byte, at int64) {
	for len(data) > 0 {
		copied := copy(f.soil(at / pageBytes)[at%pageBytes:], data)
		data, at = data[copied:], at+int64(copied)
	}
	f.size = max(f.size, at)
}

func (f *file) truncate(size int64) {
	if size < f.size {
		f.punch(size, f.size+pageBytes)
	}
	f.size = size
}

// punch turns the bytes from one place up to another into zeros, and the whole pages among them into holes.
func (f *file) punch(from, to int64) {
	for n := from / pageBytes; n*pageBytes < min(to, f.size); n++ {
		if start, end := max(from-n*pageBytes, 0), min(to-n*pageBytes, pageBytes); end-start == pageBytes {
			f.cached[n], f.dirty[n] = nil, true
		} else {
			clear(f.soil(n)[start:end])
		}
	}
}

// allocated counts the bytes that are not in a hole.
func (f *file) allocated() (bytes uint64) {
	for _, p := range f.cached {
		if p != nil {
			bytes += pageBytes
		}
	}
	return bytes
}

func (f *file) sync() {
	for n := range f.dirty {
		f.stored[n] = f.cached[n]
	}
	f.storedSize = f.size
	clear(f.dirty)
}

func (f *file) losePower(survives func() bool) (lost int) {
	for _, n := range slices.Sorted(maps.Keys(f.dirty)) {
		if survives() {
			f.stored[n] = f.cached[n]
		} else {
			lost++
		}
	}
	if survives() {
		f.storedSize = f.size
	}
	maps.DeleteFunc(f.stored, func(n int64, _ *page) bool { return n*pageBytes >= f.storedSize })
	f.size, f.cached = f.storedSize, maps.Clone(f.stored)
	clear(f.dirty)
	return lost
}
