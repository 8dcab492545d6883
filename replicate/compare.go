package replicate

import "sync"

// checksumsKept is more entries than are applied between two probes.
const checksumsKept = 1 << 13

// sample is the Machine's checksum once it had applied Index.
type sample struct{ Index, Checksum uint64 }

// samples are this member's recent checksums. Two members are seldom at the same entry
// at the same moment, so each compares the other's checksum with its own for that entry.
type samples struct {
	mu     sync.Mutex
	newest sample
	recent [checksumsKept]sample
}

func (s *samples) add(taken sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newest, s.recent[taken.Index%checksumsKept] = taken, taken
}

func (s *samples) latest() sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.newest
}

// judge reports whether the last of theirs that it can compare differs from ours. With none, it returns differs.
func (s *samples) judge(differs bool, theirs ...sample) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range theirs {
		if own := s.recent[other.Index%checksumsKept]; other.Index != 0 && own.Index == other.Index {
			differs = own != other
		}
	}
	return differs
}

// advance publishes what the Machine has applied. It needs mu.
func (f *fsm) advance(applied uint64) {
	if checksum := f.node.cfg.Checksum; checksum != nil {
		f.samples.add(sample{applied, checksum()})
	}
	f.applied.Store(applied)
	f.advanced.wake()
}
