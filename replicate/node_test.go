package replicate

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
)

func TestFounderRestartsWithItsLog(t *testing.T) {
	a := newCluster(t).found()
	id := a.ID()
	write(t, []string{"checkpointed"}, a)
	must(t, a.machine.Checkpoint())
	write(t, []string{"only in the log"}, a)
	a.stop()

	wantEntries(t, []string{"checkpointed", "only in the log"}, a.start())
	if a.ID() != id || !a.Founder() || !a.Confirmed() {
		t.Fatalf("id %s (was %s), founder %v, confirmed %v", a.ID(), id, a.Founder(), a.Confirmed())
	}
}

func TestNodeThatNeverStartsRefusesAndCloses(t *testing.T) {
	a := newCluster(t).prepare("a", "")
	must(t, a.open())
	wantIs(t, a.Propose(patient(t), nil), ErrNotApplied)
	wantIs(t, a.Confirm(briefly(t)), ErrNotApplied)
	a.stop()
	if a.Start() == nil {
		t.Fatal("a closed member started")
	}
	write(t, []string{"x"}, a.start())
}

func TestOpenSaysWhatToDo(t *testing.T) {
	c := newCluster(t)
	running := c.found()
	for _, test := range []struct {
		edit func(*Config)
		want string
	}{
		{func(cfg *Config) { cfg.Addr = running.Addr() }, "choose another --raft-addr"},
		{func(cfg *Config) { cfg.Addr = "nonsense" }, "--raft-addr"},
		{func(cfg *Config) { cfg.Addr = ":0" }, "--raft-advertise"},
		{func(cfg *Config) { cfg.Advertise = "no-port" }, "--raft-advertise"},
		{func(cfg *Config) { cfg.Name = "two\nlines" }, "--name"},
		{func(cfg *Config) { cfg.Dir = running.cfg.Dir }, "another process"},
	} {
		m := c.prepare("b", "")
		test.edit(&m.cfg)
		wantLine(t, m.open(), test.want)
	}
}

func TestFailedApplyStopsTheMember(t *testing.T) {
	a := newCluster(t).found()
	broken := errors.New("broken")
	hook := func(string) error { return broken }
	a.machine.beforeApply.Store(&hook)
	wantIs(t, a.Propose(patient(t), []byte("x")), ErrUnknown)
	wantIs(t, a.awaitFatal(), broken)
	wantIs(t, a.Propose(patient(t), []byte("y")), ErrNotApplied)
	wantIs(t, a.Confirm(patient(t)), ErrNotApplied)
}

func TestProposeEndsWithItsContextOrTheMember(t *testing.T) {
	a := newCluster(t).found()
	release := a.machine.holdApply(t)
	ctx, cancel := context.WithCancel(t.Context())
	var proposals sync.WaitGroup
	propose := func(ctx context.Context) {
		before := a.log.lastIndex()
		proposals.Go(func() {
			if err := a.Propose(ctx, []byte("x")); !errors.Is(err, ErrUnknown) {
				t.Errorf("got %v, want ErrUnknown", err)
			}
		})
		eventually(t, "it is in the log", func() bool { return a.log.lastIndex() > before })
	}
	propose(ctx)
	cancel()
	proposals.Wait()
	wantIs(t, a.Propose(ctx, []byte("too late")), ErrNotApplied)

	propose(t.Context())
	closed := make(chan error)
	go func() { closed <- a.Close() }()
	proposals.Wait()
	release()
	must(t, <-closed)
}

func TestSilentConnectionBlocksNobody(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	for _, noise := range []string{"", "GET / HTTP/1.0\r\n\r\n"} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", a.Addr())
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = conn.Write([]byte(noise))
		must(t, err)
	}
	c.join("b", a)
}

func TestFailoverAndReturn(t *testing.T) {
	a, b, c := newCluster(t).three()
	write(t, []string{"before"}, a, b, c)
	wantIs(t, b.Propose(patient(t), []byte("on a follower")), ErrNotApplied)
	old, changed := b.Leader()
	a.stop()
	<-changed

	write(t, []string{"after"}, b, c)
	if now, _ := leaderOf(t, b, c).Leader(); now.Term <= old.Term || !now.Local {
		t.Fatalf("leader went from %+v to %+v", old, now)
	}
	wantEntries(t, []string{"before", "after"}, b, c, a.start())
}

func TestHandOverAndTransfer(t *testing.T) {
	a, b, c := newCluster(t).three()
	must(t, b.Transfer(patient(t), c.ID()))
	if leader, _ := b.Leader(); leader.ID != c.ID() {
		t.Fatalf("after the transfer the leader is %+v", leader)
	}
	leaderOf(t, c)
	a.stop()
	wantLine(t, b.Transfer(patient(t), a.ID()), "a cannot be reached")
	wantLine(t, b.Transfer(patient(t), "nobody"), "no member")

	must(t, b.HandOver(patient(t)))
	must(t, c.HandOver(patient(t)))
	if leader, _ := c.Leader(); leader.ID != b.ID() {
		t.Fatalf("after the hand-over the leader is %+v", leader)
	}
}
