package ttlstore

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// Record is what the index knows of a name without reading its value.
type Record struct {
	Name    string
	Tag     uint64  // the caller's own, such as a type
	Version uint64  // the Seq of the last change
	Expires int64   // zero for never
	Size    int     // of the value
	Header  *Header // nil for most

	// id names the value on disk and in the cache. No id is ever used for other
	// bytes, so a cached value cannot be stale.
	id        uint64
	valueHash uint64
	holder    *version // the version that put the value, which later ones share if they only amend it
}

// digest is the record's share of the checksum, which is a sum so that the
// order of changes does not matter. It leaves out id, which replicas do not share.
func (r *Record) digest() uint64 {
	var fields [40]byte
	binary.LittleEndian.PutUint64(fields[0:], xxhash.Sum64String(r.Name))
	binary.LittleEndian.PutUint64(fields[8:], r.Tag)
	binary.LittleEndian.PutUint64(fields[16:], r.Version)
	binary.LittleEndian.PutUint64(fields[24:], uint64(r.Expires))
	binary.LittleEndian.PutUint64(fields[32:], r.valueHash+r.Header.digest())
	return xxhash.Sum64(fields[:])
}
