package engine

import (
	"testing"
	"time"
)

const year = 365 * 24 * time.Hour

func (m *testMember) jump(d time.Duration) { m.wall.wall.Add(int64(d)) }

func TestOneBadClockExpiresNothingButAMajorityDoes(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	leader := members[0]
	leader.want("post-for 1h", "ok")
	leader.jump(year)
	for _, m := range members {
		m.raft.Probe(t.Context())
		m.want("post-in 9000h", "ok")
		m.want("texts", "1h")
		m.want("time", "2030-01-01")
	}
	members[1].jump(year)
	eventually(t, "the majority's time is taken", func() bool { return members[2].try(t.Context(), "texts") == "" })
}

func TestWhatWasSeenExpiredStaysSoWhenTheClockGoesBack(t *testing.T) {
	t.Parallel()
	m := startCluster(t, 1)[0]
	m.want("post-for 1h", "ok")
	m.want("post-for 400h", "ok")

	// Shut for two weeks.
	m.stop()
	m.jump(14 * 24 * time.Hour)
	m.start()
	m.want("texts", "400h")

	m.stop()
	m.jump(-year)
	m.start()
	m.want("texts", "400h")
	eventually(t, "shown times follow the wall clock", func() bool { return m.try(t.Context(), "time") == "2029-01-15" })
	advance([]*testMember{m}, 64*time.Hour-time.Millisecond)
	m.want("texts", "400h")
	advance([]*testMember{m}, time.Millisecond)
	m.want("texts", "")
}

func TestAReadThatMeetsADueRecordCommitsTheTimeFirst(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	members[0].want("post-for 1m", "ok")
	deadline := members[0].store.Stamp().Time + time.Minute.Milliseconds()
	members[1].want("texts", "1m")
	advance(members, time.Minute)
	members[1].want("texts", "")
	if committed := members[1].store.Stamp().Time; committed < deadline {
		t.Errorf("it was seen expired at committed time %d, before its deadline %d", committed, deadline)
	}
}

func TestFailuresAreSlowedByAddressAndForgotten(t *testing.T) {
	t.Parallel()
	s, from := newSignIns(), anonymousAddr
	var delays []time.Duration
	for range 100 {
		delays = append(delays, failureDelay(s.fail(from, time.Hour)))
	}
	if delays[freeFailures-1] != 0 || delays[freeFailures] == 0 || delays[99] != maxFailureDelay {
		t.Errorf("the delays are %v", delays)
	}
	if s.fail(from.Next(), time.Hour) != 1 || s.fail(from, time.Hour+forgetFailures) != 1 {
		t.Error("failures were held against another address, or for good")
	}
}
