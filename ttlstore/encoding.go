package ttlstore

import (
	"fmt"
	"unsafe"
)

// summary reveals a record that is missing from a file or a snapshot.
type summary struct {
	stamp    Stamp
	records  uint64
	checksum uint64
}

func (st *state) summary() summary {
	return summary{stamp: st.stamp, records: uint64(names(st).Len()), checksum: st.checksum}
}

func (s summary) check(st *state) error {
	if got := st.summary(); got != s {
		return fmt.Errorf("%w: found %d records with checksum %016x, expected %d with %016x",
			ErrDamaged, got.records, got.checksum, s.records, s.checksum)
	}
	return nil
}

func (s summary) appendTo(dst []byte) []byte {
	at := s.stamp
	return appendNumbers(dst, at.Index, at.Seq, at.ID, uint64(at.Time), uint64(at.Offset), s.records, s.checksum)
}

func (d *decoder) summary() summary {
	at := Stamp{Index: d.number(), Seq: d.number(), ID: d.number(), Time: int64(d.number()), Offset: int64(d.number())}
	return summary{stamp: at, records: d.number(), checksum: d.number()}
}

// fileSummary is what each checkpoint stores.
type fileSummary struct {
	summary
	nextID     uint64
	journalSum uint64
}

func (s fileSummary) appendTo(dst []byte) []byte {
	return appendNumbers(s.summary.appendTo(dst), s.nextID, s.journalSum)
}

func (d *decoder) fileSummary() fileSummary {
	return fileSummary{summary: d.summary(), nextID: d.number(), journalSum: d.number()}
}

func (r *Record) appendTo(dst []byte) []byte {
	dst = appendNumbers(appendSized(dst, r.Name), r.Tag, r.Version, uint64(r.Expires), uint64(r.Size), r.valueHash)
	if r.Header != nil {
		dst = r.Header.appendTo(dst)
	}
	return dst
}

// record reads all that is left. Any bytes after the fixed fields are a header. The name points into the decoder's bytes.
func (d *decoder) record(id uint64) Record {
	name := d.sized()
	r := Record{
		Name: unsafe.String(unsafe.SliceData(name), len(name)), Tag: d.number(), Version: d.number(), Expires: int64(d.number()),
		Size: int(d.number()), valueHash: d.number(), id: id,
	}
	if len(d.rest) > 0 {
		r.Header = d.header()
	}
	return r
}
