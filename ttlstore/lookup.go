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
	steps := len(v.steps)
	names(v.state).Ascend(from, func(name string, s *slot) bool {
		r := v.recordIn(s, name, steps)
		return r == nil || visit(r)
	})
}
