package ttlstore

import (
	"math/bits"
	"slices"
	"strings"
)

// Deadlines is a number of deadlines, with their sum.
type Deadlines struct {
	Count     int
	high, low uint64
}

func (d *Deadlines) add(deadline int64) {
	var carry uint64
	d.low, carry = bits.Add64(d.low, uint64(deadline), 0)
	d.high, d.Count = d.high+carry, d.Count+1
}

// Remove takes out one of the deadlines.
func (d *Deadlines) Remove(deadline int64) {
	var borrow uint64
	d.low, borrow = bits.Sub64(d.low, uint64(deadline), 0)
	d.high, d.Count = d.high-borrow, d.Count-1
}

// Mean returns the mean deadline, or zero if there is none.
func (d *Deadlines) Mean() int64 {
	if d.Count == 0 {
		return 0
	}
	mean, _ := bits.Div64(d.high, d.low, uint64(d.Count))
	return int64(mean)
}

// tally counts the records of one family that have a deadline. See [Options.Family].
//
// Lapsed records are deleted a few at a time, so after a mass expiry there are
// many. The tallies let a count leave them out without visiting them.
type tally struct {
	family string
	ahead  Deadlines
	lapsed int // have passed their deadline, and have no header, so they have expired
	headed int // have passed their deadline, which may be only their header's due time
}

// tallies are a state's, as of its time.
type tallies struct {
	family func(name string) string // nil while the state is being loaded
	time   int64
	all    []tally // by family
	own    bool    // no other state shares all
}

// startTallies counts the deadlines of a state that has been loaded.
func (st *state) startTallies(family func(name string) string) {
	if family == nil {
		family = func(string) string { return "" }
	}
	st.tallies = tallies{family: family, time: st.stamp.Time}
	deadlines(st).Scan(func(r *Record) bool {
		st.tallies.count(r, +1)
		return true
	})
}

// advanceTallies brings the tallies to the state's time. It visits each record once, as its deadline passes.
func (st *state) advanceTallies() {
	ts, now := &st.tallies, st.stamp.Time
	if now < ts.time {
		st.startTallies(ts.family)
	}
	if now == ts.time {
		return
	}
	deadlines(st).Ascend(&Record{Expires: ts.time + 1}, func(r *Record) bool {
		if r.Deadline() > now {
			return false
		}
		t := &ts.all[ts.edit(r.Name)]
		t.ahead.Remove(r.Deadline())
		t.countPassed(r, +1)
		return true
	})
	ts.time = now
}

// count notes that a record has come (+1) or gone (-1).
func (ts *tallies) count(r *Record, change int) {
	if r == nil || r.Deadline() == 0 || ts.family == nil {
		return
	}
	i := ts.edit(r.Name)
	switch t := &ts.all[i]; {
	case r.Deadline() <= ts.time:
		t.countPassed(r, change)
	case change > 0:
		t.ahead.add(r.Deadline())
	default:
		t.ahead.Remove(r.Deadline())
	}
	if t := &ts.all[i]; t.ahead.Count+t.lapsed+t.headed == 0 {
		ts.all = slices.Delete(ts.all, i, i+1)
	}
}

func (t *tally) countPassed(r *Record, change int) {
	if r.Header == nil {
		t.lapsed += change
	} else {
		t.headed += change
	}
}

func (ts *tallies) search(family string) (i int, found bool) {
	return slices.BinarySearchFunc(ts.all, family, func(t tally, family string) int { return strings.Compare(t.family, family) })
}

// edit returns the index of the tally for a name, which may then be changed.
func (ts *tallies) edit(name string) int {
	if !ts.own {
		ts.all, ts.own = slices.Clone(ts.all), true
	}
	family := ts.family(name)
	i, found := ts.search(family)
	if !found {
		ts.all = slices.Insert(ts.all, i, tally{family: strings.Clone(family)})
	}
	return i
}

// lapsedIn returns how many records with from <= name < to had expired by the tallies' time, if the tallies can tell.
func (ts *tallies) lapsedIn(from, to string) (n int, known bool) {
	for _, t := range ts.all {
		startsInside := from <= t.family
		switch {
		case t.lapsed+t.headed == 0, to <= t.family, !startsInside && !strings.HasPrefix(from, t.family):
		case t.headed == 0 && startsInside && !strings.HasPrefix(to, t.family):
			n += t.lapsed
		default:
			return 0, false
		}
	}
	return n, true
}

// anyHeaded reports whether a record that has a header had passed its deadline by the tallies' time.
func (ts *tallies) anyHeaded() bool {
	return slices.ContainsFunc(ts.all, func(t tally) bool { return t.headed > 0 })
}

// Ahead returns the deadlines that a family's records have yet to reach, without visiting them. See [Options.Family].
func (v *View) Ahead(family string) Deadlines {
	ts := &v.state.tallies
	i, found := ts.search(family)
	if !found {
		return Deadlines{}
	}
	ahead := ts.all[i].ahead
	v.eachDue(true, func(r *Record) {
		if ts.family(r.Name) != family {
			return
		}
		if v.overdue = true; r.Deadline() <= v.cutoff {
			ahead.Remove(r.Deadline())
		}
	})
	return ahead
}
