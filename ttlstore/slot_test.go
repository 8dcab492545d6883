package ttlstore_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"folkmoot/ttlstore"
)

func TestAnOldVersionIsKeptOnlyWhileAViewCanSeeIt(t *testing.T) {
	s := open(t, newPath(t), options("key"))
	overwrite := func(times int) {
		for range times {
			check(write(s, func(tx *ttlstore.Tx) {
				tx.Put("a", nil, 0, 0)
				tx.Put("a", nil, tx.Stamp().Seq+1, 0)
			}))
		}
	}
	expect := func(versions int, open ...*ttlstore.View) {
		t.Helper()
		check(s.Checkpoint())
		if got := s.Versions("a"); got != versions {
			t.Errorf("with %d views open there are %d versions, want %d", len(open), got, versions)
		}
		for _, v := range open {
			if r, _ := v.Get("a"); r.Tag != v.Stamp().Seq {
				t.Errorf("the view at %d reads the version of %d", v.Stamp().Seq, r.Tag)
			}
		}
	}
	overwrite(5)
	expect(1)
	first := must(s.View(0))
	check(put(s, "b", "another name"))
	alsoFirst := must(s.View(0))
	overwrite(5)
	second := must(s.View(0))
	overwrite(5)
	expect(3, second)
	alsoFirst.Close()
	expect(3, first, second)
	second.Close()
	expect(2, first)
	first.Close()
	expect(1)
}

// Enough names come and go for the hash table to grow, overflow its buckets and shrink.
func TestViewsFindTheirOwnNamesWhileOthersComeAndGo(t *testing.T) {
	const window, steps, each = 20, 60, 1000
	s := open(t, newPath(t), options("key"))
	name := func(step, i uint64) string { return fmt.Sprint(step, ":", i) }
	// Step n adds its own names, unless it is among the last, and removes those of step n-window.
	exists := func(step, seq uint64) bool { return step <= seq && seq < step+window && step <= steps-window }

	var done atomic.Bool
	var readers sync.WaitGroup
	for seed := range uint64(2) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for more := true; more; more = !done.Load() {
				v := must(s.View(0))
				for range 2000 {
					step := 1 + random.Uint64N(steps)
					wanted := name(step, random.Uint64N(each))
					v.Prefetch("", [][]byte{[]byte(wanted)}, true) // which must bear the same changes
					if _, found := v.Get(wanted); found != exists(step, v.Stamp().Seq) {
						t.Errorf("at %d, Get(%s) = %t", v.Stamp().Seq, wanted, found)
						break
					}
				}
				v.Close()
			}
		})
	}
	var halfway *ttlstore.View
	for step := uint64(1); step <= steps; step++ {
		check(write(s, func(tx *ttlstore.Tx) {
			for i := range uint64(each) {
				if tx.Delete(name(step-window, i)); exists(step, step) {
					tx.Put(name(step, i), nil, 0, 0)
				}
			}
		}))
		if step == steps/2 {
			halfway = must(s.View(0))
			defer halfway.Close()
		}
	}
	done.Store(true)
	readers.Wait()
	for r := range halfway.Ascend("", lastName) {
		if _, found := halfway.Get(r.Name); !found {
			t.Fatalf("an old view lists %s, and cannot get it", r.Name)
		}
	}
	if got, left := halfway.Count("", lastName), s.Stats().Records; got != window*each || left != 0 {
		t.Errorf("the old view has %d records, and the store %d", got, left)
	}
}

func TestALoopDoesNotSeeTheOverwritesMadeInIt(t *testing.T) {
	s := open(t, newPath(t), options("key"))
	indexed := ttlstore.Header{Keys: []string{"k"}}
	check(write(s, func(tx *ttlstore.Tx) {
		tx.PutWithHeader("a", nil, 1, 0, indexed)
		tx.PutWithHeader("b", nil, 1, 0, indexed)
	}))
	tx := must(s.Begin(0))
	defer tx.Close()
	tx.PutWithHeader("c", nil, 1, 0, indexed)
	var tags []uint64
	visit := func(r ttlstore.Record) {
		tags = append(tags, r.Tag)
		for _, name := range []string{"a", "b", "c"} {
			tx.Amend(name, r.Tag+1, 0)
		}
	}
	for r := range tx.Ascend("", lastName) {
		visit(r)
	}
	for r := range tx.Descend("", lastName) {
		visit(r)
	}
	for _, r := range tx.Entries(ttlstore.Entry{}, "z") {
		visit(r)
	}
	if want := []uint64{1, 1, 1, 2, 2, 2, 3, 3, 3}; !slices.Equal(tags, want) {
		t.Errorf("the loops saw %v, want %v", tags, want)
	}
}
