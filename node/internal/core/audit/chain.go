// Package audit keeps the trail of who did what: a hash chain, in blocks of the
// store's journal. It holds no values.
//
// The chain covers salted commitments to the texts that may name a person, not
// the texts themselves. So a text and its salt can be dropped, and the chain
// still verifies while revealing nothing of what was there.
package audit

import (
	"crypto/sha256"
	"encoding/binary"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Feature is the audit operations.
var Feature = op.Feature{Rows: []*op.Row{listOp, actorsOp, verifyOp, exportOp, pruneOp, deliverOp}}

// OK is the outcome of what succeeded. Any other outcome is an error's kind.
const OK = "ok"

// Operations that only the trail knows.
const (
	OpSignIn = "signin"
	// OpGap marks records that were lost. Its count is zero if their number is not known.
	OpGap = "audit.gap"
	// OpFolded stands for calls by callers with no token, beyond their allowance of records.
	OpFolded = "audit.folded"
)

type digest = [sha256.Size]byte

// link is a record as the chain holds it.
type link struct {
	_        struct{} `cbor:",toarray"`
	AtMillis int64
	Op       string
	Outcome  string
	Door     string
	Count    uint64
	Actor    text
	About    text // the resource, then the labels
}

func (l link) follow(previous digest, seq uint64) digest {
	data := append(make([]byte, 0, 256), previous[:]...)
	for _, n := range [...]uint64{seq, uint64(l.AtMillis), l.Count} {
		data = binary.BigEndian.AppendUint64(data, n)
	}
	return sha256.Sum256(appendWords(data, l.Op, l.Outcome, l.Door, string(l.Actor.commitment()), string(l.About.commitment())))
}

func appendWords(dst []byte, words ...string) []byte {
	for _, word := range words {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(word))), word...)
	}
	return dst
}

// block is stored under the sequence number of its last link, so that a seek finds any link.
type block struct {
	_        struct{} `cbor:",toarray"`
	First    uint64
	Written  op.Instant
	Previous digest
	Links    []link
}

func (b block) last() uint64 { return b.First + uint64(len(b.Links)) - 1 }

// blockAt returns the block that holds the link seq, or the first after it.
func blockAt(tx *op.Tx, seq uint64) (b block, ok bool) {
	data := tx.Block(seq)
	if data == nil {
		return b, false
	}
	if err := codec.Decode(data, &b); err != nil {
		panic(op.Abort{Err: err})
	}
	return b, true
}

// The chain's two ends are kept in the index: a digest as the value, its sequence number as the tag.
var heads, bases = table.NewSpace("audit.head"), table.NewSpace("audit.base")

func head(tx *op.Tx) (length uint64, end digest) { return endIn(tx, heads) }

// base is the last record that was pruned, from which the rest follows.
func base(tx *op.Tx) (pruned uint64, end digest) { return endIn(tx, bases) }

func endIn(tx *op.Tx, space *table.Space) (seq uint64, end digest) {
	r, ok := space.Get(tx, "")
	if ok {
		end = digest(tx.Value(r))
	}
	return r.Tag, end
}

// holding returns the block with a link that must be there.
func holding(tx *op.Tx, seq uint64) block {
	b, ok := blockAt(tx, seq)
	if !ok || seq < b.First || seq > b.last() {
		panic(op.Abort{Err: op.Precondition("record %d of the audit trail is missing; run audit.verify", seq)})
	}
	return b
}

// from returns the rest of the block, from the link seq on.
func (b block) from(seq uint64) block {
	for ; b.First < seq; b.First, b.Links = b.First+1, b.Links[1:] {
		b.Previous = b.Links[0].follow(b.Previous, b.First)
	}
	return b
}

// digestAfter returns the chain's digest after a record, from the base to the head.
func digestAfter(tx *op.Tx, seq uint64) digest {
	if length, end := head(tx); seq == length {
		return end
	}
	return holding(tx, seq+1).from(seq + 1).Previous
}

// Append adds records to the chain, as one block.
func Append(tx *op.Tx, records []Record) {
	if len(records) == 0 {
		return
	}
	seq, end := head(tx)
	b := block{First: seq + 1, Written: tx.Now(), Previous: end, Links: make([]link, len(records))}
	random := newSalts(2 * saltBytes * len(records))
	for i, r := range records {
		b.Links[i] = r.link(random)
		seq++
		end = b.Links[i].follow(end, seq)
		if SightsActor(records, i) {
			identity.StoreSeen(tx, r.Actor, r.AtMillis)
		}
	}
	tx.PutBlock(seq, codec.Encode(b))
	heads.Put(tx, "", end[:], seq, op.Never)
}
