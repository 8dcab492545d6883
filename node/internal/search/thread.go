package search

import "cmp"

// earlierInThread orders the documents that have a thread. A shorter key comes first, so that serial ids go by number.
func (x *Index) earlierInThread(a, b uint32) bool {
	s, t := &x.documents[a], &x.documents[b]
	if order := cmp.Or(cmp.Compare(s.thread, t.thread), cmp.Compare(x.times[a], x.times[b])); order != 0 {
		return order < 0
	}
	return cmp.Or(
		cmp.Compare(s.ref.Table, t.ref.Table), cmp.Compare(len(s.ref.Key), len(t.ref.Key)), cmp.Compare(s.ref.Key, t.ref.Key),
		cmp.Compare(s.part, t.part),
	) < 0
}

// link puts a document between its neighbours. The tree only finds the place: a search follows the links.
func (x *Index) link(slot, thread uint32) {
	s := &x.documents[slot]
	s.thread = thread
	x.threads.Descend(slot, func(other uint32) bool {
		if o := &x.documents[other]; o.thread == thread {
			s.before, o.after = other, slot
		}
		return false
	})
	x.threads.Ascend(slot, func(other uint32) bool {
		if o := &x.documents[other]; o.thread == thread {
			s.after, o.before = other, slot
		}
		return false
	})
	x.threads.Set(slot)
}

func (x *Index) unlink(slot uint32) {
	s := &x.documents[slot]
	if s.thread == 0 {
		return
	}
	x.threads.Delete(slot)
	if s.before != noSlot {
		x.documents[s.before].after = s.after
	}
	if s.after != noSlot {
		x.documents[s.after].before = s.before
	}
}

// neighbour returns the next readable document of a thread in one direction, or noSlot.
func (v *view) neighbour(slot uint32, later bool) uint32 {
	for slot != noSlot {
		if later {
			slot = v.documents[slot].after
		} else {
			slot = v.documents[slot].before
		}
		if v.readable.has(slot) {
			break
		}
	}
	return slot
}
