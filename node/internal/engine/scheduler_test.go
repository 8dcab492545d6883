package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
)

// bench runs queues on a clock of its own.
type bench struct {
	scheduler
	now time.Duration
}

func (b *bench) send(name string, count int) (last *job) {
	for range count {
		last = &job{request: request{Who: op.Principal{Name: name}, calls: make([]op.Call, 1)}, queued: b.now}
		last.done.Add(1)
		b.add(last)
	}
	return last
}

// run serves that many jobs, and returns their callers' initials, with a dot where none may run.
func (b *bench) run(count int, takes map[string]time.Duration) (order string) {
	for range count {
		j := b.next(func() time.Duration { return b.now })
		if j == nil {
			order += "."
			continue
		}
		took := max(takes[j.Who.Name], time.Millisecond)
		b.now += took
		b.charge(j, b.now, took, 0)
		order += j.Who.Name[:1]
	}
	return order
}

func TestAnIdentityAndItsAgentsShareOneQueue(t *testing.T) {
	var b bench
	for n := range uint64(100) {
		b.send(op.SpawnedName("hog", n), 10)
	}
	b.run(50, nil)
	b.send("good", 3)
	if order := b.run(6, nil); strings.Count(order, "g") != 3 {
		t.Errorf("the order is %s", order)
	}
}

func TestQueuesShareTimeAndNotTurns(t *testing.T) {
	var b bench
	b.send("hog", 100)
	b.send("good", 100)
	if order := b.run(42, map[string]time.Duration{"hog": 20 * time.Millisecond}); strings.Count(order, "h") != 2 {
		t.Errorf("the order is %s", order)
	}
}

func TestSlowQueuesRestOnlyWhileOthersAreAbout(t *testing.T) {
	var b bench
	slow := map[string]time.Duration{"hog": 2 * time.Second}
	b.send("hog", 4)
	if order := b.run(2, slow); order != "hh" {
		t.Errorf("alone, the order is %s", order)
	}
	for range 3 { // each write is sent once the last has been answered
		b.send("good", 1)
		if order := b.run(2, slow); order != "g." {
			t.Errorf("in company, the order is %s", order)
		}
	}
	b.now += b.rest(b.now)
	if order := b.run(3, slow); order != "hh." {
		t.Errorf("after its rest, the order is %s", order)
	}
}

func TestWhatWaitsTooLongBehindItsOwnIsRefused(t *testing.T) {
	var b bench
	last := b.send("hog", 100)
	if order := b.run(8, map[string]time.Duration{"hog": 2 * time.Second}); order != "hhhhhh.." || b.jobs != 0 {
		t.Fatalf("the order is %s, and %d are left", order, b.jobs)
	}
	if last.done.Wait(); last.results[0].Err != errBehindOwn {
		t.Errorf("the last was told %v", last.results)
	}
}

func TestAWriteOvertakesAnotherIdentitysQueue(t *testing.T) {
	t.Parallel()
	m := startCluster(t, 1)[0]
	l, stalled, resume := m.leader.Load(), make(chan bool), make(chan bool)
	l.inbox.add(&job{task: func(*batch) { stalled <- true; <-resume }})
	<-stalled
	const flood = 20
	var order []string // only the leader's loop adds to it
	var writers sync.WaitGroup
	write := func(name string) {
		row := &op.Row{Writes: true, Run: func(*op.Tx) (reply.Reply, error) { order = append(order, name); return ok, nil }}
		writers.Go(func() { m.Do(t.Context(), op.Principal{Name: name}, []op.Call{{Row: row}}) })
	}
	for range flood {
		write("hog")
	}
	eventually(t, "the flood is queued", func() bool { return l.inbox.len() >= flood })
	write("good")
	eventually(t, "the write is queued", func() bool { return l.inbox.len() > flood })
	close(resume)
	if writers.Wait(); len(order) != flood+1 || slices.Index(order, "good") > 1 {
		t.Errorf("the order is %s", order)
	}
}

func TestAnIdentityThatWasIdleOwesNothing(t *testing.T) {
	var b bench
	b.send("good", 1)
	b.run(1, map[string]time.Duration{"good": 90 * time.Millisecond})
	b.now += time.Second
	b.send("hog", 100)
	b.send("good", 1)
	if order := b.run(2, nil); !strings.Contains(order, "g") {
		t.Errorf("the order is %s", order)
	}
}

func TestAnIdentitysReadsWaitOnlyForItsOwn(t *testing.T) {
	turns, read := newReadTurns(), []op.Call{{Row: &op.Row{}}}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	take := func(name string) error { _, err := turns.take(gone, op.Principal{Name: name}, read); return err }
	for range turns.each {
		if err := take("hog"); err != nil {
			t.Fatal(err)
		}
	}
	if take(op.SpawnedName("hog", 1)) == nil {
		t.Error("its agent had a further turn")
	}
	for i := range 5000 {
		if take(fmt.Sprint("other", i)) != nil {
			t.Fatalf("identity %d had no turn", i)
		}
	}
}
