package audit

import (
	"fmt"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Redaction says which texts of a record are to go: the actor's name, and its resource with its labels.
type Redaction func(r Record) (actor, about bool)

// Redactor tells the trail of erasures. Either function returns nil if there is nothing to take out.
type Redactor struct {
	// Pending is for readers, while Redact has yet to reach every record.
	Pending func(tx *op.Tx) Redaction
	// Late is for records from a wall time on that a member has only now delivered.
	Late func(tx *op.Tx, sinceMillis int64) Redaction
}

// redactor takes out nothing until RedactWith replaces it.
var redactor = Redactor{
	Pending: func(*op.Tx) Redaction { return nil },
	Late:    func(*op.Tx, int64) Redaction { return nil },
}

// RedactWith sets the trail's one Redactor. Call it in init.
func RedactWith(r Redactor) { redactor = r }

// dropped keeps only the commitment, which without the salt tells nothing.
func (t text) dropped() text { return text{Commitment: t.commitment()} }

func (l link) labels() (labels []op.Label) {
	for _, word := range l.About.Words[min(1, len(l.About.Words)):] {
		labels = append(labels, op.Label(word))
	}
	return labels
}

// redacted returns the link without the texts that are to go. The redaction may be nil.
func (l link) redacted(redaction Redaction) (_ link, changed bool) {
	if redaction == nil {
		return l, false
	}
	actor, about := redaction(Record{AtMillis: l.AtMillis, Actor: l.Actor.first(), Op: l.Op, Resource: l.About.first(), Labels: l.labels()})
	if actor && len(l.Actor.Words) > 0 {
		l.Actor, changed = l.Actor.dropped(), true
	}
	if about && len(l.About.Words) > 0 {
		l.About, changed = l.About.dropped(), true
	}
	return l, changed
}

// redactLate keeps the record of a read that came before an erasure from bringing a name back after it.
func redactLate(tx *op.Tx, records []Record) {
	if len(records) == 0 {
		return
	}
	since := records[0].AtMillis
	for _, r := range records {
		since = min(since, r.AtMillis)
	}
	redaction := redactor.Late(tx, since)
	if redaction == nil {
		return
	}
	for i := range records {
		r := &records[i]
		actor, about := redaction(*r)
		if actor {
			r.Actor = op.Erased
		}
		if about {
			r.Resource, r.Labels = op.Erased, nil
		}
	}
}

// Length returns the sequence number of the trail's last record.
func Length(tx *op.Tx) uint64 {
	length, _ := head(tx)
	return length
}

// One step of Redact reads at most about this many records, and rewrites this many bytes.
const (
	redactedPerStep      = 5000
	redactedBytesPerStep = 512 << 10
)

// Redact takes one step in dropping texts from the records after one sequence number, up to another.
// It returns the last that it has looked at, and how many it changed. The chain stays as it is.
func Redact(tx *op.Tx, after, upTo uint64, redaction Redaction) (reached uint64, count int) {
	for looked, written := 0, 0; after < upTo && looked < redactedPerStep && written < redactedBytesPerStep; {
		b, ok := blockAt(tx, after+1)
		pruned, _ := base(tx)
		if length, _ := head(tx); max(after, pruned) < length && (!ok || b.First > max(after, pruned)+1) {
			// Every other member has it, and would keep its texts.
			panic(op.Abort{Err: fmt.Errorf("%w: a block of the audit trail is missing", ttlstore.ErrDamaged)})
		}
		if !ok {
			return upTo, count
		}
		before := count
		for i, l := range b.Links {
			if l, changed := l.redacted(redaction); changed {
				b.Links[i] = l
				count++
			}
		}
		if count > before {
			data := codec.Encode(b)
			tx.PutBlock(b.last(), data)
			written += len(data)
		}
		after, looked = b.last(), looked+len(b.Links)
	}
	return after, count
}
