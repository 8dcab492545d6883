package ttlstore

import (
	"cmp"
	"fmt"
	"slices"
)

// The cleaner takes back the room of dead records. It rewrites a run of neighbouring packs as fewer
// packs, under the same ids, so nothing changes in memory and the values need no new seal.
const (
	// packOverheadBytes is about what a pack takes beyond its bytes. Counting it gets small packs merged.
	packOverheadBytes = 4 << 10
	// runBytes bounds the cost of a run. Of the packs that a longer run becomes, more are full.
	runBytes = 8 * packBytes
	// cleanStepBytes bounds the cost of one transaction. The next can reuse the pages that it frees.
	cleanStepBytes = 2 << 20
)

// run is the packs of a file from one position up to another.
type run struct {
	from, to    int
	live, waste int // in bytes
}

// cost counts the bytes that cleaning the run would copy, and something for opening each pack.
func (r run) cost() int { return r.live + (r.to-r.from)*packOverheadBytes }

// runs divides packs into runs. A run that is one pack without a patch has no waste.
func runs(packs []pack) (all []run) {
	for i, p := range packs {
		if len(all) == 0 || all[len(all)-1].cost() >= runBytes {
			all = append(all, run{from: i, waste: -packOverheadBytes})
		}
		r, live := &all[len(all)-1], max(p.bytes-p.deadBytes, 0)
		r.to, r.live, r.waste = i+1, r.live+live, r.waste+p.bytes-live+p.patchBytes+packOverheadBytes
	}
	return all
}

// allowedWaste keeps a file within twice its live bytes, even when another checkpoint of that size has been added.
//
// It is at most half of them. Under uniform overwrites, the worst of all, the cleaner then copies 0.7 bytes for each that
// is written. It is at least a quarter, which costs 1.7, so a file that is no larger than a checkpoint can exceed the bound.
func allowedWaste(live, checkpointBytes int64) int64 {
	return min(max(live*4/5-checkpointBytes, live/4), live/2)
}

// tightWaste replaces allowedWaste on a disk that is nearly full, where a deletion must soon make room.
// It is more than any run wastes once it is clean, so that the cleaner comes to an end.
func tightWaste(live int64, packs []pack) int64 { return live/8 + int64(len(packs))*packOverheadBytes }

func totals(all []run) (live, waste int64) {
	for _, r := range all {
		live, waste = live+int64(r.live), waste+int64(r.waste)
	}
	return live, waste
}

// planStep chooses the runs that waste most for what they hold, until the others waste little enough.
// It returns them in the file's order.
func planStep(packs []pack, checkpointBytes int64, tight bool) (chosen []run, cost int) {
	all := runs(packs)
	live, waste := totals(all)
	excess := waste - allowedWaste(live, checkpointBytes)
	if tight {
		excess = waste - min(tightWaste(live, packs), allowedWaste(live, checkpointBytes))
	}
	if excess <= 0 {
		return nil, 0
	}
	slices.SortFunc(all, func(a, b run) int {
		return cmp.Compare(int64(a.live)*int64(b.waste), int64(b.live)*int64(a.waste))
	})
	for ; excess > 0 && cost < cleanStepBytes && len(chosen) < len(all); chosen = all[:len(chosen)+1] {
		next := all[len(chosen)]
		excess, cost = excess-int64(next.waste), cost+next.cost()
	}
	slices.SortFunc(chosen, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	return chosen, cost
}

// clean follows a checkpoint of the given size, and needs Store.checkpointing. It takes steps until the
// file wastes little enough, or they have cost twice a checkpoint. That frees as much as one adds, so it keeps up.
func (s *Store) clean(f *file, checkpointBytes int64) (finished bool, err error) {
	for budget := 2 * max(checkpointBytes, s.opts.CheckpointBytes); budget > 0; {
		tight := s.tight()
		chosen, cost := planStep(f.packs, checkpointBytes, tight)
		// While a view, such as a backup's, keeps the pages that the last step freed, each step only takes more of the disk.
		if len(chosen) == 0 || tight && !f.readers.reachSoon(f.cleanedTx) {
			return true, nil
		}
		if err := f.update(func(w *writer) error { return w.rewrite(chosen) }); err != nil {
			return false, fmt.Errorf("clean %s: %w", s.path, err)
		}
		f.cleanedTx = f.lastTx
		s.cleanerSteps.Add(1)
		budget -= int64(cost)
	}
	return false, nil
}

func (w *writer) rewrite(chosen []run) error {
	reader := packReader{file: w.file, tx: w.tx}
	for i, r := range chosen {
		if i > 0 && chosen[i-1].to != r.from {
			w.endPack()
		}
		for at := r.from; at < r.to; at++ {
			if err := reader.readKnown(w.packs[at]); err != nil {
				return err
			}
			w.removePack(&w.packs[at]) // its pages stay readable until the commit
			for _, e := range reader.live {
				w.moveEntry(e, reader.values.sealed(e.id))
			}
		}
	}
	return nil
}
