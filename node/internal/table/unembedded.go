package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// Once a cluster has had an embedder, each write of a record that recall offers also queues that record.
// So the embedder's work survives restarts and failovers, and finding it takes no scan of the records.
var (
	// unembedded has the name of each record that may lack a vector, and refused of each that has a text which the embedder will not take.
	unembedded, refused = NewSpace("vector.queue"), NewSpace("vector.refused")

	vectorModels = New[uint64]("vector.model")
	vectorModel  Setting[uint64]

	// requeueing queues every record for a new model, in the order of their names. requeued has the last name that it has reached.
	requeueing, retrying *Timer
	requeued             = NewSpace("vector.requeued")
)

func init() {
	vectorModel = AsSetting(vectorModels, "")
	requeueing, retrying = NewStepper("vector.requeueing", requeue), NewStepper("vector.retrying", retryRefused)
}

// VectorModel returns the number of the model whose vectors count, or zero if the cluster has never had an embedder.
func VectorModel(tx *op.Tx) uint64 {
	if number := vectorModel.Get(tx); number != nil {
		return *number
	}
	return 0
}

// NextVectorModel makes every stored vector void, and begins to queue every record.
func NextVectorModel(tx *op.Tx) {
	vectorModels.Put(tx, "", VectorModel(tx)+1)
	requeued.Put(tx, "", nil, 0, op.Never)
	requeueing.Set(tx, "", tx.Now())
}

func enqueue(tx *op.Tx, name string) {
	if !unembedded.Has(tx, name) {
		unembedded.Put(tx, name, nil, 0, op.Never)
	}
}

func requeue(tx *op.Tx, _ string) (more bool) {
	cursor, _ := requeued.Get(tx, "")
	last, budget := string(tx.Value(cursor)), NewBudget(tx)
	byName := func(a, b *base) int { return strings.Compare(a.space.name, b.space.name) }
	for _, t := range slices.SortedFunc(slices.Values(offering), byName) {
		from, to := All.within(t.space.prefix)
		if last >= to {
			continue
		}
		for r := range t.ascend(tx, Span{From: max(from, last+"\x00")[len(from):]}) {
			if !budget.Spend() {
				requeued.Put(tx, "", []byte(last), 0, op.Never)
				return true
			}
			last = from + r.Name
			refAt(last).dropVectors(tx, func(Digest) bool { return true })
			enqueue(tx, last)
			refused.Delete(tx, last)
		}
	}
	requeued.Delete(tx, "")
	return false
}

// RetryRefused begins to queue again the records that have a text which the embedder refused.
func RetryRefused(tx *op.Tx) { retrying.Set(tx, "", tx.Now()) }

func retryRefused(tx *op.Tx, _ string) (more bool) {
	budget := NewBudget(tx)
	for name := range refused.Keys(tx, All) {
		if !budget.Spend() {
			return true
		}
		enqueue(tx, name)
		refused.Delete(tx, name)
	}
	return false
}

// Unembedded yields the queued records that follow a cursor, each with its own. It leaves out those that are being erased.
func Unembedded(tx *op.Tx, after string) iter.Seq2[string, Ref] {
	return func(yield func(string, Ref) bool) {
		for name := range unembedded.Keys(tx, All.After(after)) {
			if r := refAt(name); !r.BeingErased(tx) && !yield(name, r) {
				return
			}
		}
	}
}

// BeingErased reports whether an erasure has yet to reach the record, whoever asks.
func (r Ref) BeingErased(tx *op.Tx) bool {
	erasing := Restricted(tx).Erasing
	return len(erasing) > 0 && erasing.Covers(r.Labels(tx)...)
}

// Text is a passage as an embedder is given it.
type Text struct {
	Passage Passage
	Wording string
	Digest  Digest
}

func (r Ref) texts(tx *op.Tx) (texts []Text) {
	for _, p := range r.PassagesUnchecked(tx) {
		if wording := p.Wording(); strings.TrimSpace(wording) != "" {
			texts = append(texts, Text{p, wording, wordingDigest(wording)})
		}
	}
	return texts
}

// UnembeddedUnchecked returns the record's texts that have no vector.
func (r Ref) UnembeddedUnchecked(tx *op.Tx) []Text {
	return slices.DeleteFunc(r.texts(tx), func(text Text) bool {
		_, found := r.vector(tx, text.Digest)
		return found
	})
}

// StoreVectors stores those of the vectors whose wordings the record still has. An empty one
// stands for a text that the embedder refused. The record leaves the queue unless it lacks any other.
func (r Ref) StoreVectors(tx *op.Tx, given map[Digest][]byte) {
	complete, anyRefused := true, false
	for d := range r.prune(tx) {
		numbers, answered := given[d]
		switch _, found := r.vector(tx, d); {
		case found:
		case len(numbers) > 0:
			vectors.Put(tx, r.vectorKey(d), numbers, VectorModel(tx), op.Never)
		case answered:
			anyRefused = true
		default:
			complete = false
		}
	}
	if !complete {
		return
	}
	unembedded.Delete(tx, r.name())
	if anyRefused {
		refused.Put(tx, r.name(), nil, 0, op.Never)
	} else {
		refused.Delete(tx, r.name())
	}
}

// VectorProgress counts the records that recall offers, and those among them that lack a vector.
type VectorProgress struct {
	Records, Waiting, Refused int
	// Queueing is set while a new model's records are still being queued, so that Waiting is too low.
	Queueing bool
}

// CountVectors returns how far the embedder has come, without visiting any record.
func CountVectors(tx *op.Tx) VectorProgress {
	p := VectorProgress{Waiting: unembedded.Count(tx, All), Refused: refused.Count(tx, All), Queueing: requeued.Has(tx, "")}
	for _, t := range offering {
		p.Records += t.Count(tx, All)
	}
	return p
}
