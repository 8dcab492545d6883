package ttlstore

// find returns the record under name, live or lapsed, and its slot. The record is nil if there is none.
func (v *View) find(name string) (*slot, *Record) {
	if r := v.found.record; r != nil && r.Name == name {
		return v.found.slot, r
	}
	s, r := v.findAfter(name, len(v.steps))
	if r != nil {
		v.found.slot, v.found.record = s, r
	}
	return s, r
}

// findAfter is find as it was after the view's first so many steps.
func (v *View) findAfter(name string, steps int) (*slot, *Record) {
	if done := v.stepOf(name, steps); done != nil {
		return done.slot, done.result()
	}
	seq := v.base.stamp.Seq
	s, complete := v.base.slots.find(name, seq)
	if s != nil {
		if r := s.at(seq); r != nil {
			return s, r
		}
	}
	if !complete {
		if s, ok := names(v.base).Get(name); ok {
			return s, s.at(seq)
		}
	}
	return nil, nil
}

// stepOf returns the last of the first so many steps that changed name, or nil.
func (v *View) stepOf(name string, steps int) *step {
	i, changed := v.lastStep[name]
	for changed && i >= steps {
		i = v.steps[i].earlier
	}
	if !changed || i < 0 {
		return nil
	}
	return &v.steps[i]
}

// recordIn returns what a slot of the tree held after the view's first so many steps.
// It is nil only in a loop that a rollback has undercut.
func (v *View) recordIn(s *slot, name string, steps int) *Record {
	if len(v.steps) > 0 {
		if done := v.stepOf(name, steps); done != nil {
			return done.result()
		}
	}
	return s.at(v.base.stamp.Seq)
}

// scan visits the records from a name on, live or lapsed, until visit returns false. Changes made meanwhile do not affect it.
func (v *View) scan(from string, visit func(*Record) bool) {
	defer v.endLoop(v.beginLoop())
	st, steps, seen, long := v.state, len(v.steps), 0, false
	names(st).Ascend(from, func(name string, s *slot) bool {
		if seen++; seen > scanGroup {
			from, long = name, true
			return false
		}
		r := v.recordIn(s, name, steps)
		return r == nil || visit(r)
	})
	if long {
		v.scanInGroups(st, steps, from, visit)
	}
}

// scanGroup is how many records a long scan fetches before it visits them.
const scanGroup = 32

// scanInGroups goes on with a long scan. Each record takes two cache misses, which overlap when nothing else runs between them.
func (v *View) scanInGroups(st *state, steps int, from string, visit func(*Record) bool) {
	var group [scanGroup]struct {
		name   string
		slot   *slot
		record *Record
	}
	size, more := 0, true
	visitGroup := func() {
		for i := range size {
			group[i].record = v.recordIn(group[i].slot, group[i].name, steps)
		}
		for i := 0; more && i < size; i++ {
			more = group[i].record == nil || visit(group[i].record)
		}
		size = 0
	}
	names(st).Ascend(from, func(name string, s *slot) bool {
		group[size].name, group[size].slot = name, s
		if size++; size == scanGroup {
			visitGroup()
		}
		return more
	})
	visitGroup()
}
