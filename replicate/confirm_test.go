package replicate

import (
	"sync"
	"testing"
	"time"
)

func TestConfirmCountsOnlyVoters(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	b := c.join("b", a)
	write(t, numbered(promotionSlack+8, 1), a, b)
	learner := c.prepare("learner", c.invite(a))
	learner.machine.holdApply(t) // So it never catches up, and never votes.
	learner.start()
	eventually(t, "the learner answers", func() bool { return a.view(learner).Reachable })
	must(t, a.Transfer(patient(t), a.ID()))
	must(t, a.Confirm(patient(t)))

	b.stop()
	wantIs(t, a.Confirm(briefly(t)), ErrNotApplied)
	if a.Confirmed() || a.view(learner).Voter {
		t.Fatalf("confirmed %v, learner %+v", a.Confirmed(), a.view(learner))
	}
}

func TestConfirmWaitsForWhatIsCommitted(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	b := c.join("b", a)
	release := a.machine.holdApply(t)
	proposed := make(chan error, 1)
	go func() { proposed <- a.Propose(patient(t), []byte("x")) }()
	eventually(t, "the follower is ahead of the leader", func() bool { return b.machine.Applied() > 0 })
	wantIs(t, a.Confirm(briefly(t)), ErrNotApplied)
	release()
	must(t, <-proposed)

	release = b.machine.holdApply(t)
	write(t, []string{"y"}, a)
	wantIs(t, b.Confirm(briefly(t)), ErrNotApplied)
	release()
	wantEntries(t, []string{"x", "y"}, a, b)
}

func TestSoleVoterIsNotConfirmedBehindALearner(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	must(t, c.prepare("learner", c.invite(a)).open())
	if !a.Confirmed() {
		t.Fatal("an idle sole voter is not confirmed")
	}
	a.machine.holdApply(t)
	before := a.log.lastIndex()
	go func() { _ = a.Propose(t.Context(), []byte("x")) }()
	eventually(t, "it is committed", func() bool { return a.raft.Load().CommitIndex() > before })
	if a.Confirmed() {
		t.Fatal("confirmed, though the learner could be ahead")
	}
}

func TestFollowersReadEveryAcknowledgedWrite(t *testing.T) {
	a, b, c := newCluster(t).three()
	for i, entry := range numbered(30, 2) {
		write(t, []string{entry}, a, b, c)
		var readers sync.WaitGroup
		for _, m := range []*member{a, b, b, c, c} {
			readers.Go(func() {
				if err := m.Confirm(patient(t)); err != nil || len(m.machine.state().Entries) <= i {
					t.Errorf("%s missed write %d: %v", m.cfg.Name, i, err)
				}
			})
		}
		readers.Wait()
	}
}

func TestRoundStartsAfterItsCallers(t *testing.T) {
	t.Parallel()
	started, finish := make(chan struct{}, 2), make(chan uint64)
	r := rounds{tasks: new(tasks), run: func() (uint64, error) { started <- struct{}{}; return <-finish, nil }}
	results := make(chan uint64)
	share := func() { index, _ := r.share(t.Context()); results <- index }
	go share()
	<-started
	go share()
	eventually(t, "the latecomer waits", func() bool { r.mu.Lock(); defer r.mu.Unlock(); return r.next != nil })
	for _, want := range []uint64{1, 2} {
		finish <- want
		if got := <-results; got != want {
			t.Fatalf("caller %d got round %d", want, got)
		}
	}
}

func TestAgreedWallIgnoresOneBadClock(t *testing.T) {
	const year = 365 * 24 * time.Hour
	a, b, c := newCluster(t).three()
	shift := func(m *member, by time.Duration) { m.clock.shift.Store(int64(by)) }
	wantAhead := func(by time.Duration) {
		t.Helper()
		for _, m := range []*member{a, b} {
			eventually(t, "all clocks are read", func() bool {
				m.Probe(patient(t))
				return m.view(a).Reachable && m.view(b).Reachable && m.view(c).Reachable
			})
			if wall, ok := m.AgreedWall(); !ok || (time.Until(wall)-by).Abs() > time.Hour {
				t.Fatalf("%s agrees on %v (%v), want %v ahead", m.cfg.Name, wall, ok, by)
			}
		}
	}
	shift(a, year)
	wantAhead(0)
	if skew := b.view(a).Skew; (skew - year).Abs() > time.Hour {
		t.Fatalf("skew is %v", skew)
	}
	shift(a, -year)
	wantAhead(0)
	shift(b, year)
	shift(c, 2*year)
	wantAhead(year)

	b.stop()
	c.stop()
	eventually(t, "old readings lapse", func() bool {
		a.clock.leap.Add(int64(readingLife))
		_, ok := a.AgreedWall()
		return !ok
	})
}

func TestAClockReadAcrossAPauseIsNotUsed(t *testing.T) {
	a, b, _ := newCluster(t).three()
	a.clock.pause.Store(int64(2 * probeTimeout))
	since, paused := time.Now(), a.clock.Elapsed()
	eventually(t, "a probe is answered", func() bool {
		a.Probe(patient(t))
		seen := a.peer(b.ID()).lastSeen()
		return seen.reachable && seen.probedAt.After(since)
	})
	if at := a.peer(b.ID()).lastSeen().clock.at; at > paused {
		t.Fatalf("a reading taken at %v is in use, though the pauses began at %v", at, paused)
	}
}

func TestFastPathsAllocateNothing(t *testing.T) {
	a := (&cluster{t: t}).found() // Not in parallel: allocations are counted for the process.
	if allocs := testing.AllocsPerRun(1000, func() {
		if _, ok := a.AgreedWall(); !ok || !a.Confirmed() {
			t.Fatal("a lone leader is not sure of itself")
		}
	}); allocs > 0 {
		t.Fatalf("%v allocations", allocs)
	}
}
