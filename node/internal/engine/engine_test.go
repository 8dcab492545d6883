package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/replicate"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAFailedCallLeavesNothingButItsRecord(t *testing.T) {
	t.Parallel()
	m := startCluster(t, 1)[0]
	m.want("post-and fail", "conflict")
	m.want("post-and panic", "unavailable")
	m.want("post-and flood", "too_large")
	m.want("post-and dawdle", "too_large")
	m.want("post hooked!", "denied")
	m.want("texts", "")
	m.want("about nested", "")
	m.want("post hooked", "ok")
	m.want("texts", "hooked hook")

	// The nested posts were undone, and their records say so.
	trail := m.try(t.Context(), `audit.list {"op":"post"}`)
	for outcome, want := range map[string]int{"conflict": 1, "unavailable": 1, "too_large": 2, "denied": 1, "ok": 1} {
		if got := strings.Count(trail, `"outcome":"`+outcome+`"`); got != want {
			t.Errorf("%d records of %s, want %d, in %s", got, outcome, want, trail)
		}
	}
}

func TestAPipelineSharesOneEntryAndSeesItself(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 2)
	follower := members[1]
	var calls []op.Call
	for _, line := range []string{"post a", "texts", "post-and fail", "post b", "texts"} {
		calls = append(calls, *call(follower.member, line))
	}
	before := members[0].store.Stamp().Seq
	results := follower.Do(t.Context(), anonymous, calls)
	if len(results) != 5 || string(results[1].Body) != "a" || results[2].Err == nil || string(results[4].Body) != "a b" {
		t.Errorf("got %v", results)
	}
	if entries := members[0].store.Stamp().Seq - before; entries != 1 {
		t.Errorf("it took %d entries", entries)
	}
}

func TestLabelsFindRecordsAndGoWithThem(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 1)
	m := members[0]
	for _, line := range []string{"post ann", "post bob", "post ann", "post-for 1m"} {
		m.want(line, "ok")
	}
	m.want("about ann", "{test.parcel 000001} {test.parcel 000003}")
	m.want("about an", "")
	m.want("take", "ann")
	m.want("about ann", "{test.parcel 000003}")
	m.want("forget ann", "ok")
	m.want("post long", "ok")
	m.want("about long", "{test.parcel 000005"+strings.Repeat("k", 200)+"}")
	m.want("forget long", "ok")
	m.want("about long", "")
	m.want("texts", "bob 1m")
	advance(members, time.Minute)
	m.want("about brief", "")
}

func TestTimersFireOnceThroughAFailover(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	m := members[2]
	m.want("thrice step", "ok")
	eventually(t, "every step has run", func() bool { return m.try(t.Context(), "texts") == "step step step" })
	for range 3 {
		m.want("take", "step")
	}
	m.want("post-in 1m", "ok")
	m.want("cancel", "ok")
	advance(members, time.Minute)
	m.want("take", "nothing")

	m.want("post-in 1m", "ok")
	m.want("post-in 2m", "ok")
	members[0].crash()
	advance(members, time.Minute)
	m.want("take", "nothing")
	advance(members, time.Minute)
	m.want("take 20s", "later")
	m.want("take", "nothing")
}

func TestObserversFollowTheLogRestartsAndSnapshots(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	leader, m := members[0], members[2]
	leader.want("post a", "ok")
	m.want("shelf", "000001")
	m.stop()
	m.start()
	m.want("shelf", "000001")

	m.stop()
	for range 40 {
		leader.want("post "+strings.Repeat("x", 8<<10), "ok")
		if took := leader.try(t.Context(), "take"); took != "a" && len(took) != 8<<10 {
			t.Fatalf("took %q", took)
		}
	}
	m.start()
	m.want("shelf", "000041")
}

func TestWaitersAreServedInOrderAcrossMembers(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	leader := members[0]
	var results []<-chan string
	var leave []context.CancelFunc
	for i := range 5 {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		results, leave = append(results, members[i%3].background(ctx, "take 1h")), append(leave, cancel)
		eventually(t, "it waits", func() bool { return leader.Waiting() == i+1 })
	}
	for _, gone := range []int{0, 1} { // one on the leader, one on a follower
		leave[gone]()
		if got := <-results[gone]; got != "unavailable" {
			t.Errorf("the client that left got %q", got)
		}
	}
	members[1].want("take 10ms", "nothing")

	// The waiters are served ahead of the rest of the pipeline.
	pipeline := []op.Call{*call(leader.member, "post a"), *call(leader.member, "post b"), *call(leader.member, "texts")}
	if left := leader.Do(t.Context(), anonymous, pipeline)[2].Body; len(left) != 0 {
		t.Errorf("%q was left", left)
	}
	if first, second := <-results[2], <-results[3]; first != "a" || second != "b" {
		t.Errorf("got %q and %q", first, second)
	}

	leader.crash()
	members[2].want("post c", "ok")
	if got := <-results[4]; got != "c" {
		t.Errorf("after the failover the last waiter got %q", got)
	}
}

func TestNoWriteFailsOrRepeatsWhileLeadersHandOver(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	var acknowledged atomic.Int64
	var writers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for i := range 6 {
		writers.Go(func() {
			for ctx.Err() == nil {
				if got := members[i%3].try(t.Context(), "post x"); got != "ok" {
					t.Errorf("a write got %q", got)
					return
				}
				acknowledged.Add(1)
			}
		})
	}
	for _, next := range []int{1, 2, 0} {
		least := acknowledged.Load() + 20
		eventually(t, "writes flow", func() bool { return acknowledged.Load() > least || t.Failed() })
		eventually(t, "it leads", func() bool { return members[0].raft.Transfer(ctx, members[next].raft.ID()) == nil })
	}
	stop()
	writers.Wait()
	for _, m := range members {
		if got := strings.Count(m.try(t.Context(), "texts"), "x"); got != int(acknowledged.Load()) {
			t.Errorf("%s has %d writes of %d", m.cfg.Name, got, acknowledged.Load())
		}
	}
	for _, m := range members { // or the last to stop would spend seconds on the records of those reads
		eventually(t, "its records are taken", func() bool { bytes, _ := m.AuditBacklog(); return bytes == 0 })
	}
}

func TestAReadSeesEveryAcknowledgedWriteOrFails(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3)
	for i := range 30 {
		members[i%3].want(fmt.Sprint("post ", i), "ok")
		members[(i+1)%3].want("texts", fmt.Sprint(i))
		members[(i+2)%3].want("take", fmt.Sprint(i))
	}
	leader := members[0]
	leader.want("post kept", "ok")
	members[1].crash()
	members[2].crash()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if got := leader.try(ctx, "texts"); got != "unavailable" {
		t.Errorf("with no majority a read got %q", got)
	}
	stale := *call(leader.member, "texts")
	stale.Stale = true
	if body, err := op.DoOne(t.Context(), leader, anonymous, stale); err != nil || string(body) != "kept" {
		t.Errorf("a read that may be stale got %q, %v", body, err)
	}
	leader.crash()
}

func TestWhatCannotBeAppliedIsNot(t *testing.T) {
	t.Parallel()
	m := startCluster(t, 1)[0]
	leader, _ := m.raft.Leader()
	post := request{Term: leader.Term, Ticket: 7, Who: anonymous, calls: []op.Call{*call(m.member, "post late")}}
	if err := m.barrier(t.Context(), post.Ticket); err != nil {
		t.Fatal(err)
	}
	otherTerm := post
	otherTerm.Term, otherTerm.Ticket = leader.Term-1, 8
	for name, q := range map[string]request{"withdrawn": post, "for another term": otherTerm} {
		if _, err := m.submit(t.Context(), q); !errors.Is(err, replicate.ErrNotApplied) {
			t.Errorf("a request %s got %v", name, err)
		}
	}

	for format, refused := range map[int]bool{0: true, entryFormat: false} {
		q, answer := request{Who: anonymous, Term: leader.Term}, response{}
		sent := forwarded{Format: format, Request: q, Calls: []forwardedCall{forwardedOf(*call(m.member, "texts"))}}
		if err := codec.Decode(m.serve(t.Context(), codec.Encode(sent)), &answer); err != nil || answer.NotApplied != refused {
			t.Errorf("a request of format %d got %+v, %v", format, answer, err)
		}
	}

	before := m.store.Stamp()
	stray := entry{Format: entryFormat, ID: 1, Base: before.ID + 1, Time: before.Time + 1}
	if err := m.raft.Propose(t.Context(), codec.Encode(stray)); err != nil {
		t.Fatal(err)
	}
	if after := m.store.Stamp(); after.Seq != before.Seq || after.Time != before.Time || after.Index == before.Index {
		t.Errorf("an entry computed on another state took the store from %+v to %+v", before, after)
	}
	m.want("texts", "")
}
