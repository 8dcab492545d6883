package ttlstore_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"folkmoot/ttlstore"
)

func TestAClosedStoreSaysSo(t *testing.T) {
	s := must(ttlstore.Open(newPath(t), options("key")))
	check(s.Close())
	_, viewErr := s.View(0)
	_, beginErr := s.Begin(0)
	for what, err := range map[string]error{
		"View": viewErr, "Begin": beginErr, "Apply": s.Apply(ttlstore.Stamp{}, nil), "Checkpoint": s.Checkpoint(),
	} {
		if !errors.Is(err, ttlstore.ErrClosed) {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestALoopIsUnaffectedByItsOwnChanges(t *testing.T) {
	tx := must(open(t, newPath(t), options("key")).Begin(0))
	defer tx.Close()
	writeGeneration(tx)
	var seen []string
	for r := range tx.Ascend("", lastName) {
		if seen = append(seen, r.Name); len(seen) > len(names) {
			break
		}
		tx.Delete(r.Name)
		tx.Put(r.Name+"moved", nil, 0, 0)
	}
	if want := slices.Sorted(slices.Values(names)); !slices.Equal(seen, want) {
		t.Errorf("saw %q, want %q", seen, want)
	}
}

func TestTheLargestNumbersDoNotWrap(t *testing.T) {
	s := open(t, newPath(t), options("key"))
	check(write(s, func(tx *ttlstore.Tx) {
		tx.Put("a", nil, 0, math.MaxInt64)
		tx.PutBlock(math.MaxUint64, []byte("last"))
	}))
	stream, _ := snapshotOf(s)
	check(restore(s, stream))

	v := must(s.View(0))
	defer v.Close()
	if number, data, err := v.Block(0); number != math.MaxUint64 || string(data) != "last" {
		t.Errorf("Block = %d, %q, %v", number, data, err)
	}
	if got := slices.Collect(v.Expiring(math.MaxInt64)); len(got) > 0 {
		t.Errorf("%v expire after the end of time", got)
	}
}

func TestASnapshotOfManyTransactionsKeepsItsMoment(t *testing.T) {
	large := func(i int) string { return strings.Repeat(fmt.Sprint(i), 3<<20) }
	source, replica := open(t, newPath(t), options("key")), open(t, newPath(t), options("another"))
	for i := range 4 {
		check(put(source, fmt.Sprint(i), large(i)))
	}
	snapshot := must(source.Snapshot())
	defer snapshot.Close()
	check(put(source, "3", "later"))
	check(source.Checkpoint())

	check(replica.Restore(snapshot))
	for i := range 4 {
		if got, err := get(replica, fmt.Sprint(i)); got != large(i) {
			t.Errorf("value %d is %.20q, %v", i, got, err)
		}
	}
}

func TestASnapshotCanBeClosedHalfRead(t *testing.T) {
	s := open(t, newPath(t), options("key"))
	check(put(s, "a", strings.Repeat("v", 1<<20)))
	snapshot := must(s.Snapshot())
	must(snapshot.Read(make([]byte, 1)))
	if err := snapshot.Close(); err != nil {
		t.Error(err)
	}
}

func TestAStartOrdersNamesThatShareLongPrefixes(t *testing.T) {
	random, unique := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for range 5000 {
		var name string
		for range random.IntN(7) {
			name += []string{"\x00", "\xff", "a", "seven b", "a much longer part"}[random.IntN(5)]
		}
		unique[name] = true
	}
	shuffled := slices.Collect(maps.Keys(unique))
	if got := ttlstore.SortedAsAtAStart(shuffled); !slices.Equal(got, slices.Sorted(maps.Keys(unique))) {
		t.Errorf("the order begins %q", got[:10])
	}
}
