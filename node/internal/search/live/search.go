package live

import (
	"iter"
	"math"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

const (
	// A read waits this long for an index. A write waits less, since the member that forwarded it soon gives up.
	readPatience, writePatience = 5 * time.Minute, 4 * time.Second
	// lookEvery covers a wake that came just before a read began to listen.
	lookEvery = time.Second
)

var errBuilding = op.Unavailable("this member is still building its search index; try again shortly")

func (s *Source) replica(tx *op.Tx) *replica {
	return (*followers.Of(tx.Member()).replicas.Load())[s.number]
}

// catchUp gives the index every committed change that tx can see, and reports whether it has them all.
// In the leader's batch it does only a little, and leaves out what the batch has changed, which may yet be undone.
// only is as in due.
func (r *replica) catchUp(tx *op.Tx, only string) bool {
	if !r.built.Load() {
		return false
	}
	if !tx.InBatch() {
		r.refresh(tx.AsServer(), r.due(tx, math.MaxInt, only))
		return true
	}
	due := r.due(tx, stepRecords+1, only)
	if len(due) > stepRecords {
		return false
	}
	if len(due) > 0 {
		for changed := range r.source.Changed(tx.Pending()) {
			due = slices.DeleteFunc(due, func(ref table.Ref) bool { return ref == changed })
		}
	}
	r.refresh(tx.AsServer(), due)
	return true
}

// await ends the handler, which is run again once the worker has caught up with the replica. That is nil if it has yet to start.
func (f *follower) await(tx *op.Tx, r *replica) {
	patience := readPatience
	if tx.InBatch() {
		patience = writePatience
	}
	if r != nil {
		r.awaited.Store(true)
	}
	f.nudge()
	tx.Wait(op.Wait{Topics: []string{readyTopic}, For: patience, Every: lookEvery})
	panic(op.Abort{Err: errBuilding})
}

// current returns the index with every acknowledged write. If that takes a wait, it ends the handler, which is run again.
func (s *Source) current(tx *op.Tx) *replica {
	r := s.replica(tx)
	if !r.catchUp(tx, "") {
		followers.Of(tx.Member()).await(tx, r)
	}
	// A read that is pipelined behind writes must find them. A wait has it sent again, once they are committed.
	if tx.InBatch() && !tx.Call.Row.Writes {
		for range s.Changed(tx.Pending()) {
			tx.Wait(op.Wait{For: time.Millisecond})
			break
		}
	}
	return r
}

func rightsOf(tx *op.Tx) (rights search.Rights) {
	rights.Among = table.Among(tx)
	rights.Hidden = table.ErasingDespiteReaders(tx)
	return rights
}

// Search yields the hits among what the caller may read, the best first. It asks the index for q.Limit of them, and then for more.
// The store has the last word, so the caller must read each hit's record, and pass over one that has gone or is refused.
func (s *Source) Search(tx *op.Tx, q search.Query) iter.Seq[search.Hit] {
	r := s.current(tx)
	return func(yield func(search.Hit) bool) {
		seen := map[search.Place]bool{}
		for q := q; ; q.Limit *= 4 {
			hits := r.Search(r.keptRights(tx), q)
			for _, hit := range hits {
				document := search.Place{Ref: hit.Ref, Part: hit.Part}
				if !seen[document] && !yield(hit) {
					return
				}
				seen[document] = true
			}
			if len(hits) == 0 || len(hits) < q.Limit {
				return
			}
		}
	}
}

// VectorSizes is search.Index.VectorSizes for the caller.
func (s *Source) VectorSizes(tx *op.Tx, model string) []int {
	r := s.current(tx)
	return r.VectorSizes(r.keptRights(tx), model)
}

// Census is search.Index.Census for the caller.
func (s *Source) Census(tx *op.Tx, q search.Query, prefix string, nameOf func(rest string) string) map[string]search.Tally {
	r := s.current(tx)
	return r.Census(r.keptRights(tx), q, prefix, nameOf)
}
