package workload

import (
	"slices"
	"testing"
	"time"
)

// inTurn makes a history in which each operation ends before the next begins. Ids count from 1.
func inTurn(key string, ops []Op) []Op {
	ops = slices.Clone(ops)
	for i := range ops {
		o := &ops[i]
		o.Key, o.ID, o.Call, o.Return = key, int64(i+1), time.Duration(2*i), time.Duration(2*i+1)
		if o.Outcome == "" {
			o.Outcome = OK
		}
	}
	return ops
}

type ids = []int64

// spoiling is a change to a sound history, and what it must be reported as.
type spoiling struct {
	want  string
	spoil func(ops []Op)
}

func outcome(want string, i int, to Outcome) spoiling {
	return spoiling{want, func(ops []Op) { ops[i].Outcome = to }}
}

func answer(want string, i int, got int64, l ...ids) spoiling {
	return spoiling{want, func(ops []Op) { ops[i].Got, ops[i].Lists = got, l }}
}

func TestEachCheckPassesASoundHistoryAndReportsASpoiledOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sound     []Op
		spoilings []spoiling
	}{
		"register": {
			[]Op{{Do: "write"}, {Do: "write", Outcome: Unknown}, {Do: "read", Got: 1}, {Do: "cas", Args: ids{2}, Got: 2}, {Do: "write", Outcome: Unknown}, {Do: final, Got: 4}},
			[]spoiling{outcome(NotLinearizable, 1, Unavailable), outcome(NotLinearizable, 1, OK), answer(NotLinearizable, 5, 2), answer(NotLinearizable, 2, 0),
				outcome(Wrong, 2, Hung), outcome(Undecided, 5, Unknown)},
		},
		"expiry": {
			[]Op{{Do: "cas", Args: ids{0}}, {Do: "read", Got: 1}, {Do: "read"}, {Do: final}},
			[]spoiling{answer(NotLinearizable, 3, 1)},
		},
		"append": {
			[]Op{{Do: "append", Got: 1}, {Do: "append", Outcome: Unknown}, {Do: "read", Got: 1, Lists: lists{{1}, {1}}}, {Do: final, Got: 2, Lists: lists{{1, 2}, {1, 2}}}},
			[]spoiling{outcome(Phantom, 1, Unavailable), answer(Stale, 2, 0, nil, nil), answer(Wrong, 2, 1, ids{1}, nil),
				answer(Lost, 3, 1, ids{2}, ids{2}), answer(Duplicated, 3, 3, ids{1, 2, 2}, ids{1, 2, 2}), answer(Wrong, 3, 2, ids{1, 9}, ids{1, 9})},
		},
		"counter": {
			[]Op{{Do: increment, Got: 1}, {Do: "read", Got: 1}, {Do: increment, Outcome: Unknown}, {Do: increment, Got: 3}, {Do: final, Got: 3}},
			[]spoiling{answer(Stale, 1, 0), answer(Duplicated, 1, 2), answer(Lost, 3, 1), outcome(Duplicated, 2, Unavailable)},
		},
		"bank": {
			[]Op{{Do: "transfer", Args: ids{0, 1, 60}, Got: 1}, {Do: "transfer", Args: ids{0, 2, 60}, Got: 2},
				{Do: "read", Got: 2, Lists: lists{{40, 160, 100, 100}}}, {Do: final, Got: 2, Lists: lists{{40, 160, 100, 100}, {1, 2}}}},
			[]spoiling{answer(Wrong, 2, 2, ids{40, 100, 100, 100}), answer(Stale, 2, 0, ids{100, 100, 100, 100}), answer(Lost, 3, 1, ids{40, 160, 100, 100}, ids{1})},
		},
		"queue": {
			[]Op{{Do: "push"}, {Do: "push"}, {Do: "push"}, {Do: "pop", Got: 1}, {Do: "pop", Outcome: Unknown}, {Do: final, Lists: lists{{3}}}},
			[]spoiling{outcome(Lost, 4, Unavailable), answer(Duplicated, 5, 0, ids{1, 3}),
				{Stale, func(ops []Op) { ops[3].Got, ops[5].Lists = 0, lists{{2, 3}} }},
				{Wrong, func(ops []Op) { ops[3].Got, ops[5].Lists = 3, lists{{1}} }}},
		},
		"publish": {
			[]Op{{Do: "subscribe", Lists: lists{{3, 4, 5, 6}}}, {Do: "subscribe", Lists: lists{{3, 4, 5}}},
				{Do: "publish"}, {Do: "publish", Outcome: Unknown}, {Do: "publish"}, {Do: "publish"}, {Do: final}},
			[]spoiling{answer(Wrong, 1, 0, ids{3, 5}), answer(Lost, 0, 0, ids{3, 4, 6}), answer(Lost, 0, 0, ids{3, 4, 6, 5}),
				answer(Duplicated, 1, 0, ids{3, 3}), outcome(Phantom, 3, Unavailable)},
		},
		"task": {
			[]Op{{Do: "task.add"}, {Do: "task.claim", Args: ids{1}, Got: 7}, {Do: "task.claim", Args: ids{1}, Got: 8},
				{Do: "task.complete", Args: ids{1, 7}, Outcome: conflict}, {Do: "task.complete", Args: ids{1, 8}}, {Do: final, Lists: lists{{1}, {8}}}},
			[]spoiling{answer(Forbidden, 5, 0, ids{1}, ids{7}), answer(Lost, 5, 0, ids{1}, ids{0}), answer(Lost, 2, 7), outcome(Phantom, 4, Unavailable)},
		},
		"lock": {
			[]Op{{Do: "lock.acquire", Got: 1}, {Do: "lock.acquire", Got: 2}, {Do: "lock.release", Args: ids{1}, Outcome: conflict}, {Do: final, Got: 3}},
			[]spoiling{outcome(Forbidden, 2, OK), answer(Lost, 1, 1), answer(Stale, 3, 1)},
		},
		"promotion": {
			[]Op{{Do: "pattern.stage", Resource: "p", Got: staged}, {Do: "pattern.promote", Resource: "p", Args: ids{-1}, Got: decided, Outcome: denied},
				{Do: "pattern.promote", Resource: "p", Args: ids{0}, Got: decided}, {Do: "pattern.reject", Resource: "p", Args: ids{1}, Got: decided, Outcome: conflict},
				{Do: "read", Got: decided, Lists: lists{{1, 3}}}, {Do: final, Got: decided, Lists: lists{{1, 3}}}},
			[]spoiling{outcome(Forbidden, 1, OK), outcome(Lost, 3, OK), answer(Stale, 4, staged, ids{1}), answer(Lost, 4, decided, ids{1, 4})},
		},
		"revocation": {
			[]Op{{Do: "push"}, {Do: "identity.rotate"}, {Do: "push", Outcome: unauthenticated}, {Do: "push", Outcome: Unknown}, {Do: final, Lists: lists{{1}}}},
			[]spoiling{outcome(Forbidden, 2, OK), answer(Forbidden, 4, 0, ids{1, 4}), outcome(Stale, 1, Unavailable)},
		},
		"grant": {
			[]Op{{Do: "read", Outcome: denied}, {Do: "access.grant", Got: 7}, {Do: "read", Got: 1}, {Do: "access.revoke", Got: 7}, {Do: "read"},
				{Do: "access.grant", Outcome: Unknown}, {Do: final, Got: 1}},
			[]spoiling{answer(Forbidden, 4, 1), answer(Stale, 2, 0), outcome(Stale, 3, Unavailable), outcome(Forbidden, 5, Unavailable)},
		},
		"search": {
			[]Op{{Do: "add"}, {Do: "add", Outcome: Unknown}, {Do: "add"}, {Do: "remove", Args: ids{3}}, {Do: "read", Lists: lists{{1}}}, {Do: final, Lists: lists{{2, 1}}}},
			[]spoiling{answer(Lost, 4, 0, nil), answer(Stale, 4, 0, ids{1, 3}), answer(Duplicated, 4, 0, ids{1, 1}), answer(Wrong, 4, 0, ids{1, 9}),
				outcome(Phantom, 1, Unavailable), outcome(Lost, 3, Unavailable)},
		},
	} {
		if found := Check(inTurn(name+"-0", c.sound)); found != nil {
			t.Errorf("%s: a sound history is reported as %v", name, found[0])
		}
		for i, s := range c.spoilings {
			ops := inTurn(name+"-0", c.sound)
			s.spoil(ops)
			if found := Check(ops); len(found) != 1 || found[0].Kind != s.want {
				t.Errorf("%s, spoiling %d: got %v, want %s", name, i, found, s.want)
			}
		}
	}
}

func TestALeaseMustLastItsTime(t *testing.T) {
	t.Parallel()
	held, next := Op{Do: "lock.acquire", Got: 1, Until: 100}, Op{Do: "lock.acquire", Got: 2, Until: 200}
	claim := func(task, fence int64) Op { return Op{Do: "task.claim", Args: ids{task}, Got: fence, Until: 100} }
	for i, c := range []struct {
		history []Op
		trusted time.Duration
		stolen  bool
	}{
		{inTurn("lock-0", []Op{held, next}), time.Hour, true},
		{inTurn("lock-0", []Op{held, next}), 2, false},
		{inTurn("lock-0", []Op{held, {Do: "lock.release", Args: ids{1}, Outcome: Unknown}, next}), time.Hour, false},
		{inTurn("lock-0", []Op{held, {Do: "lock.release", Args: ids{1}, Outcome: Unavailable}, next}), time.Hour, true},
		{inTurn("lock-0", []Op{{Do: "lock.acquire", Got: 1, Until: 2}, next}), time.Hour, false},
		{inTurn("task-0", []Op{claim(1, 1), claim(2, 2)}), time.Hour, false},
		{inTurn("task-0", []Op{claim(1, 1), claim(1, 2)}), time.Hour, true},
	} {
		if a := CheckLeases(c.history, c.trusted); (a != nil) != c.stolen {
			t.Errorf("case %d: got %v", i, a)
		}
	}
}

func TestTheTrailMustHoldEachWriteOnce(t *testing.T) {
	t.Parallel()
	history := slices.Concat(
		inTurn("task-0", []Op{{Do: "task.add", Resource: "t"}, {Do: "task.complete", Resource: "t", Outcome: Unknown}, {Do: "task.complete", Resource: "u", Outcome: Unavailable}}),
		inTurn("counter-0", []Op{{Do: increment, Resource: "counter-0", Outcome: Unknown}, {Do: final, Got: 1}}))
	for i, c := range []struct {
		act     Act
		records int
		want    string
	}{
		{Act{"task.complete", "t"}, 0, ""}, {Act{"task.complete", "t"}, 1, ""}, {Act{"task.complete", "t"}, 2, Duplicated},
		{Act{"task.complete", "u"}, 1, Duplicated}, {Act{"task.add", "t"}, 0, Lost}, {Act{"task.add", "t"}, 2, Duplicated},
		{Act{increment, "counter-0"}, 0, Lost},
	} {
		trail := Trail{{"task.add", "t"}: 1, {increment, "counter-0"}: 1}
		trail[c.act] = c.records
		if a := trail.Check(history); (a == nil) != (c.want == "") || a != nil && a.Kind != c.want {
			t.Errorf("case %d: got %v, want %q", i, a, c.want)
		}
	}
}

func TestAStaleReadAmongManyAtOnceIsDecided(t *testing.T) {
	t.Parallel()
	ops := inTurn("register-0", slices.Concat([]Op{{Do: "write"}}, slices.Repeat([]Op{{Do: "read", Got: 1}}, 60), []Op{{Do: "write"}, {Do: final, Got: 1}}))
	for i := range ops[1:] {
		if ops[i+1].Return += 200; i >= 60 {
			ops[i+1].Call += 200
		}
	}
	if found := Check(ops); len(found) != 1 || found[0].Kind != NotLinearizable {
		t.Errorf("got %v", found)
	}
}
