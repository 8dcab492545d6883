// Package boltfile checks the pages of a bbolt file before bbolt is given it, and tells which are free.
//
// bbolt trusts its pages. A flipped bit in one can hide records, send it round
// in circles, or panic on a goroutine of its own, and a damaged meta page makes
// it go back one transaction without a word. Its own Check shares those habits.
package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrBroken reports a file whose pages do not hold together.
var ErrBroken = errors.New("its pages are damaged")

// The layout of version 2 of the format, in the machine's own byte order.
const (
	magic, version = 0xED0CDAED, 2

	headerBytes, elementBytes, bucketBytes, metaBytes = 16, 16, 16, 64

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
	bucketElement                      = 0x01
	noFreelist                         = ^uint64(0)
	longFreelist                       = 0xFFFF // its length is then its first number

	smallestPage, largestPage = 1 << 10, 1 << 16
	maxKeyBytes               = 1 << 15
	maxDepth                  = 64
)

var order = binary.NativeEndian

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBroken, fmt.Sprintf(format, args...))
}

type meta struct{ pageBytes, root, freelist, pages, tx uint64 }

// Check reads the head of each page in use, and no value. A file that is missing or
// empty passes. rolledBack says that a meta page is damaged, so that the newest
// transaction may be gone.
//
// It also writes the meta pages again and syncs them. A sync that failed in the
// last run may have left them in the system's cache, as if they were on the disk.
func Check(path string) (rolledBack bool, err error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return false, err
	}
	newest, sound := readMetas(f)
	if sound == 0 {
		return false, broken("neither meta page is whole")
	}
	if newest.pages > uint64(info.Size())/newest.pageBytes || newest.pages < 2 {
		return false, broken("it is cut short, at %d bytes of %d", info.Size(), newest.pages*newest.pageBytes)
	}
	w := &walk{file: f, meta: newest, taken: make([]bool, newest.pages)}
	if err := w.tree(newest.root, nil, nil, 0); err != nil {
		return false, err
	}
	if _, err := w.freelist(); err != nil {
		return false, err
	}
	metas, err := w.read(0, 2*newest.pageBytes)
	if err != nil {
		return false, err
	}
	if _, err := f.WriteAt(metas, 0); err != nil {
		return false, err
	}
	return sound < 2, f.Sync()
}

func readMetas(f io.ReaderAt) (newest meta, sound int) {
	for at := uint64(0); at <= largestPage; at = max(2*at, smallestPage) {
		raw := make([]byte, metaBytes)
		if _, err := f.ReadAt(raw, int64(at+headerBytes)); err != nil {
			continue
		}
		sum := fnv.New64a()
		_, _ = sum.Write(raw[:metaBytes-8]) // a hash never fails
		m := meta{uint64(order.Uint32(raw[8:])), order.Uint64(raw[16:]), order.Uint64(raw[32:]), order.Uint64(raw[40:]), order.Uint64(raw[48:])}
		if order.Uint32(raw) != magic || order.Uint32(raw[4:]) != version || order.Uint64(raw[metaBytes-8:]) != sum.Sum64() ||
			m.pageBytes < smallestPage || m.pageBytes > largestPage || at != 0 && at != m.pageBytes {
			continue
		}
		if sound++; sound == 1 || m.tx > newest.tx {
			newest = m
		}
	}
	return newest, sound
}

type walk struct {
	file  io.ReaderAt
	meta  meta
	taken []bool
	heads [maxDepth + 2][]byte // one page's room for each level of the walk
}

func (w *walk) read(at, size uint64) ([]byte, error) { return w.readInto(make([]byte, size), at) }

func (w *walk) readInto(data []byte, at uint64) ([]byte, error) {
	_, err := w.file.ReadAt(data, int64(at))
	if errors.Is(err, syscall.EIO) {
		err = broken("%v", err)
	}
	return data, err
}

// page is a run of pages, or a small bucket's page inside its parent's.
type page struct {
	id, at, size uint64
	head         []byte // as much of it as has been read
}

func (p page) kind() uint16  { return order.Uint16(p.head[8:]) }
func (p page) count() uint64 { return uint64(order.Uint16(p.head[10:])) }

func (w *walk) part(p page, from, size uint64) ([]byte, error) {
	switch {
	case from+size > p.size:
		return nil, broken("page %d reaches past its end", p.id)
	case from+size <= uint64(len(p.head)):
		return p.head[from : from+size], nil
	}
	return w.read(p.at+from, size)
}

func (w *walk) take(id uint64) error {
	if id < 2 || id >= w.meta.pages || w.taken[id] {
		return broken("page %d is out of range or has two uses", id)
	}
	w.taken[id] = true
	return nil
}

// page is valid until another is read at that depth.
func (w *walk) page(id uint64, depth int) (p page, err error) {
	if err := w.take(id); err != nil {
		return p, err
	}
	p = page{id: id, at: id * w.meta.pageBytes, size: w.meta.pageBytes}
	if w.heads[depth] == nil {
		w.heads[depth] = make([]byte, p.size)
	}
	if p.head, err = w.readInto(w.heads[depth], p.at); err != nil {
		return p, err
	}
	if order.Uint64(p.head) != id {
		return p, broken("page %d has another's number", id)
	}
	for more := range uint64(order.Uint32(p.head[12:])) {
		if err := w.take(id + 1 + more); err != nil {
			return p, err
		}
		p.size += w.meta.pageBytes
	}
	return p, nil
}

// tree checks the pages from id down, whose keys lie from least up to, but without, limit. Either may be nil.
func (w *walk) tree(id uint64, least, limit []byte, depth int) error {
	p, err := w.page(id, depth)
	if err != nil {
		return err
	}
	return w.node(p, least, limit, depth)
}

type element struct {
	key              []byte
	child            uint64 // in a branch
	bucket           bool
	value, valueSize uint64 // where it is in the page
}

func (w *walk) node(p page, least, limit []byte, depth int) error {
	if depth > maxDepth || p.kind() != leafPage && (p.kind() != branchPage || p.count() == 0) {
		return broken("page %d is of no kind that belongs there", p.id)
	}
	if depth == 0 && p.count() == 0 && w.meta.tx > 1 {
		return broken("it has been written to, and has no bucket")
	}
	elements, err := w.elements(p)
	for i := 0; i < len(elements) && err == nil; i++ {
		e, next := elements[i], limit
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		switch {
		case bytes.Compare(e.key, least) < 0 || next != nil && bytes.Compare(e.key, next) >= 0:
			err = broken("the keys of page %d are out of order", p.id)
		case p.kind() == branchPage:
			err = w.tree(e.child, e.key, next, depth+1)
		case e.bucket:
			err = w.bucket(p, e, depth+1)
		}
	}
	return err
}

// elements demands that keys and values follow each other with no gap, as bbolt writes them. That shows a wrong count or size.
func (w *walk) elements(p page) ([]element, error) {
	table, err := w.part(p, headerBytes, p.count()*elementBytes)
	if err != nil {
		return nil, err
	}
	elements, next := make([]element, p.count()), headerBytes+uint64(len(table))
	for i := range elements {
		e, raw := &elements[i], table[i*elementBytes:]
		if p.kind() == leafPage {
			e.bucket, e.valueSize, raw = order.Uint32(raw)&bucketElement != 0, uint64(order.Uint32(raw[12:])), raw[4:]
		} else {
			e.child = order.Uint64(raw[8:])
		}
		at, keySize := uint64(headerBytes+i*elementBytes)+uint64(order.Uint32(raw)), uint64(order.Uint32(raw[4:]))
		if at != next || keySize == 0 || keySize > maxKeyBytes || at+keySize+e.valueSize > p.size {
			return nil, broken("an element of page %d is out of place", p.id)
		}
		if e.key, err = w.part(p, at, keySize); err != nil {
			return nil, err
		}
		e.value, next = at+keySize, at+keySize+e.valueSize
	}
	return elements, nil
}

func (w *walk) bucket(p page, e element, depth int) error {
	if e.valueSize < bucketBytes || e.valueSize > w.meta.pageBytes {
		return broken("a bucket in page %d has a wrong size", p.id)
	}
	value, err := w.part(p, e.value, e.valueSize)
	if err != nil {
		return err
	}
	root, inline := order.Uint64(value), page{id: p.id, size: e.valueSize - bucketBytes, head: value[bucketBytes:]}
	switch {
	case root != 0 && inline.size == 0:
		return w.tree(root, nil, nil, depth)
	case root != 0 || inline.size < headerBytes || inline.kind() != leafPage || inline.count() == 0 && inline.size > headerBytes:
		return broken("a bucket in page %d is malformed", p.id)
	}
	return w.node(inline, nil, nil, depth)
}

// freelist comes last, and refuses a free page that is in use: the next write would destroy it.
func (w *walk) freelist() (ids []uint64, err error) {
	if w.meta.freelist == noFreelist {
		return nil, nil
	}
	p, err := w.page(w.meta.freelist, 0)
	if err != nil {
		return nil, err
	}
	from, count := uint64(headerBytes), p.count()
	if count == longFreelist {
		from, count = from+8, order.Uint64(p.head[from:])
	}
	if p.kind() != freelistPage || count > w.meta.pages {
		return nil, broken("page %d is no list of free pages", p.id)
	}
	raw, err := w.part(p, from, 8*count)
	for ids = make([]uint64, 0, count); len(raw) > 0 && err == nil; raw = raw[8:] {
		ids = append(ids, order.Uint64(raw))
		err = w.take(ids[len(ids)-1])
	}
	return ids, err
}
