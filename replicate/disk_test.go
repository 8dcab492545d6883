package replicate

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

// hangingSealer stands for a disk that hangs, since the log seals an entry as part of writing it.
type hangingSealer struct {
	Sealer
	until atomic.Pointer[chan struct{}]
}

func (s *hangingSealer) Seal(dst, plain, associated []byte) []byte {
	if until := s.until.Load(); until != nil && bytes.HasPrefix(associated, []byte("raft entry")) {
		<-*until
	}
	return s.Sealer.Seal(dst, plain, associated)
}

func TestALeaderWhoseDiskHangsStepsDown(t *testing.T) {
	a, b, c := newCluster(t).three()
	a.stop()
	disk := &hangingSealer{Sealer: a.cfg.Sealer}
	a.cfg.Sealer = disk
	must(t, a.start().Transfer(patient(t), a.ID()))
	write(t, []string{"before"}, a)

	until := make(chan struct{})
	release := sync.OnceFunc(func() { close(until) })
	defer release()
	disk.until.Store(&until)
	wantIs(t, a.Propose(briefly(t), []byte("never sent")), ErrUnknown)
	write(t, []string{"during"}, b, c)
	eventually(t, "it says so, and the others know", func() bool { return a.leading.Load() == 0 && b.view(a).Stalled })
	wantIs(t, a.Propose(patient(t), []byte("refused")), ErrNotApplied)

	release()
	wantEntries(t, []string{"before", "during"}, a, b, c)
}

func TestALogThatHasForgottenIsRefused(t *testing.T) {
	c := newCluster(t)
	for words, promise := range map[string]func(*member){
		"once reached": func(a *member) { write(t, []string{"x"}, a) },
		"lost a term or a vote": func(a *member) {
			must(t, a.log.Set([]byte(candidateKey), []byte("another")))
		},
	} {
		a := c.found()
		path := filepath.Join(a.cfg.Dir, logFile)
		older, err := os.ReadFile(path)
		must(t, err)
		promise(a)
		a.stop()
		must(t, os.WriteFile(path, older, 0o600))
		wantLine(t, a.open(), "damaged", words)
	}
}

func repairUntil(t *testing.T, cfg Config, outcome error, discard func() error) {
	t.Helper()
	eventually(t, fmt.Sprint("a repair ends with ", outcome), func() bool { return errors.Is(Repair(patient(t), cfg, discard), outcome) })
}

func TestRemovingAMemberRemovesItsStandIn(t *testing.T) {
	a, _, c := newCluster(t).three()
	c.stop()
	replacement, err := newIdentity()
	must(t, err)
	_, err = a.writeSeat(patient(t), a.roster.get(), seat{ID: replacement.id, Name: "c" + Repairing, Address: c.addr})
	must(t, err)
	c.self.Replacement = replacement.Key
	must(t, c.self.save(c.cfg.Dir, c.cfg.Sealer))
	wantLine(t, c.open(), "its repair is unfinished")

	must(t, a.Remove(patient(t), c.ID()))
	repairUntil(t, c.cfg, ErrRemoved, func() error { t.Error("it gave up its files"); return nil })
	if members := a.Members(); len(members) != 2 {
		t.Fatalf("the members are %v", members)
	}
}

func TestARepairThatIsCutShortIsRepeated(t *testing.T) {
	a, b, c := newCluster(t).three()
	write(t, []string{"x"}, a)
	c.stop()
	old := c.ID()
	repairUntil(t, c.cfg, os.ErrClosed, func() error { return os.ErrClosed })
	wantIs(t, c.open(), ErrDamaged)
	repairUntil(t, c.cfg, nil, func() error { c.machine.durable = listState{}; return nil })
	wantEntries(t, []string{"x"}, c.start())
	eventually(t, "it votes", func() bool { return b.view(c).Voter && b.view(c).Name == "c" })
	if c.ID() == old || len(b.Members()) != 3 {
		t.Fatalf("it was %s, and the members are %v", old, b.Members())
	}
}
