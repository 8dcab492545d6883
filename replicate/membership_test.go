package replicate

import "testing"

func wantRemoved(t *testing.T, gone, witness *member) {
	t.Helper()
	wantIs(t, gone.awaitFatal(), ErrRemoved)
	eventually(t, "it is off the roster", func() bool { return witness.view(gone).ID == "" })
	_, err := witness.Ask(patient(t), gone.ID(), nil)
	wantIs(t, err, ErrNotApplied)
}

func TestRemoveLeaderThenSelf(t *testing.T) {
	a, b, c := newCluster(t).three()
	must(t, b.Remove(patient(t), a.ID()))
	wantRemoved(t, a, b)
	must(t, c.Remove(patient(t), a.ID()))

	must(t, b.Transfer(patient(t), b.ID()))
	must(t, b.Remove(patient(t), b.ID()))
	wantRemoved(t, b, c)

	write(t, []string{"alone"}, c)
	wantLine(t, c.Remove(patient(t), c.ID()), "last voter")
	eventually(t, "it needs no confirmation", c.Confirmed)
}

func TestRemovedWhileAwayIsShutOut(t *testing.T) {
	a, b, c := newCluster(t).three()
	c.stop()
	wantLine(t, a.Remove(patient(t), b.ID()), "only 1 of 2 voters")
	must(t, a.Remove(patient(t), c.ID()))
	write(t, []string{"not for c"}, a, b)

	wantRemoved(t, c.start(), a)
	if got := c.machine.state().Entries; len(got) > 0 {
		t.Fatalf("a removed member received %q", got)
	}
}

func TestRefusalByAnOlderRosterIsNotRemoval(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	before := a.roster.get().Index
	b := c.join("b", a)
	b.noteAbsence(before)
	write(t, []string{"still in"}, a, b)
	wantEntries(t, []string{"still in"}, b)
}

func TestAwayMemberAcceptsALeaderItNeverMet(t *testing.T) {
	cluster := newCluster(t)
	a, b, c := cluster.three()
	c.stop()
	d := cluster.join("d", a)
	must(t, a.Transfer(patient(t), d.ID()))
	write(t, []string{"from d"}, d)

	wantEntries(t, []string{"from d"}, c.start(), b)
}

func TestNewNameAndAddressWithNoLeader(t *testing.T) {
	c := newCluster(t)
	a := c.found()
	b := c.join("b", a)
	b.stop()
	eventually(t, "there is no leader", func() bool { leader, _ := a.Leader(); return leader.ID == "" })

	b.cfg.Name = "a"
	wantLine(t, b.open(), "choose another --name")
	b.cfg.Name = "b@home"
	b.start()
	write(t, []string{"found"}, a, b)
	want := seat{ID: b.ID(), Name: "b@home", Address: b.Addr(), Voter: true}
	eventually(t, "the roster has both", func() bool { got, _ := a.committedRoster().find(b.ID()); return got == want })
}

func TestMembersWithoutAMajority(t *testing.T) {
	a, b, c := newCluster(t).three()
	write(t, []string{"x"}, a, b, c)
	wantEntries(t, []string{"x"}, b)
	eventually(t, "a sees how far b is", func() bool {
		a.Probe(patient(t))
		return a.view(b).Reachable && a.view(b).Applied == b.machine.Applied()
	})
	b.stop()
	c.stop()
	var members []Member
	eventually(t, "a misses both", func() bool { // the answer to an earlier probe may still be on its way
		a.Probe(patient(t))
		members = a.Members()
		return !members[1].Reachable && !members[2].Reachable
	})
	for i, m := range members {
		if m.Name != "abc"[i:i+1] || m.Reachable != (i == 0) || !m.Voter {
			t.Errorf("member %d is %+v", i, m)
		}
	}
}
