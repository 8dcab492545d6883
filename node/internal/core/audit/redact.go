package audit

import (
	"fmt"
	"slices"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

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

// reducedTo drops from a link what a Redaction has taken out of its record.
func (l link) reducedTo(r Record) link {
	l.Actor, l.About = l.Actor.reducedTo([]string{r.Actor}), l.About.reducedTo(r.words())
	return l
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
	if redaction := redactor.Late(tx, since); redaction != nil {
		for i := range records {
			records[i], _ = redaction.apply(tx, records[i])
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
		if changed, carried := b.redact(tx, redaction); changed > 0 {
			data := codec.Encode(b)
			tx.PutBlock(b.last(), data)
			Append(tx, carried)
			count, written = count+changed, written+len(data)
		}
		after, looked = b.last(), looked+len(b.Links)
	}
	return after, count
}

// redact changes the block's links. One that is not divisible loses more than it should,
// so what must stay of it is returned, to be carried over to the end of the chain.
func (b block) redact(tx *op.Tx, redaction Redaction) (count int, carried []Record) {
	for i, l := range b.Links {
		r, changed := redaction.apply(tx, l.record())
		if !changed {
			continue
		}
		b.Links[i], count = l.reducedTo(r), count+1
		if len(b.Links[i].About.Words) == 0 && !allErased(r.words()) {
			r.Labels = slices.DeleteFunc(r.Labels, func(l op.Label) bool { return l == op.Erased })
			r.Labels = append(r.Labels, op.Label(fmt.Sprint(carriedKind, b.First+uint64(i))))
			carried = append(carried, r)
		}
	}
	return count, carried
}

// Mentions reports whether one of the latest records, up to a bound, concerns any of the labels.
// What only a human can do does not count, since a hold or an export may repeat the same typo.
func Mentions(tx *op.Tx, labels op.Selection) (found, searchedAll bool) {
	last, _ := head(tx)
	pruned, _ := base(tx)
	first := max(pruned, last-min(last, maxMentionsSearched)) + 1
	pending := redactor.Pending(tx)
	for _, l := range links(tx, first, last, true) {
		if r := l.record(); labels.Covers(r.concerns(tx)...) && !needsHuman(tx, r.Op) {
			if r, _ = pending.apply(tx, r); labels.Covers(r.concerns(tx)...) {
				return true, true
			}
		}
	}
	return false, first == pruned+1
}

// maxMentionsSearched is low because other writes wait for Mentions.
const maxMentionsSearched = 100_000
