package team_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestEachAgentReceivesItsOwnSignalsInOrder(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob, eve := m.Agent("ann", "contributor"), m.Agent("bob", "observer"), m.Agent("eve", "observer")
	m.Do(ann, "session.create", `{"name":"pr"}`)
	m.Do(ann, "session.add", `{"session":"pr","agent":"bob"}`)
	m.Do(ann, "signal.send", `{"type":"done","data":1,"to":"bob"}`)
	m.Do(ann, "signal.send", `{"type":"done","data":2}`)
	m.Do(ann, "signal.send", `{"type":"a/b","data":3,"session":"pr"}`)
	m.Do(ann, "signal.send", `{"type":"done","data":4,"to":"bob","session":"pr","ttl":"1h"}`)

	m.Want(bob, "signal.receive", ``, `{"items":[{"data":1,"from":"ann","to":"bob"},{"data":2,"to":null},{"data":3,"session":"pr"},{"data":4}],"next":"4"}`)
	m.Want(bob, "signal.receive", `{"type":"a/b"}`, `{"items":[{"data":3}]}`)
	m.Want(bob, "signal.receive", `{"session":"pr"}`, `{"items":[{"data":3},{"data":4}]}`)
	m.Want(bob, "signal.receive", `{"after":"1","limit":2}`, `{"items":[{"data":2},{"data":3}],"next":"3"}`)
	m.Want(eve, "signal.receive", ``, `{"items":[{"data":2}]}`)
	m.Want(eve, "signal.receive", `{"session":"pr"}`, `{"items":[{"data":3}]}`)
	m.WantError(bob, "signal.receive", `{"after":"soon"}`, "invalid", "after")

	m.Clock.Advance(5 * time.Minute)
	m.Want(bob, "signal.receive", ``, `{"items":[{"data":4}]}`)
	m.Want(bob, "signal.receive", `{"after":"4","wait":0.01}`, `{"items":[],"next":"4"}`)
}

func TestABlockedReceiverMissesAndRepeatsNothingAcrossMembers(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	const each = 20
	var sending sync.WaitGroup
	defer sending.Wait()
	for from, m := range members {
		sending.Go(func() {
			for n := range each {
				if _, err := m.Try("", "signal.send", fmt.Sprintf(`{"type":"n","data":[%d,%d]}`, from, n)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	next, received := "", make([]int, len(members))
	for turn, total := 0, 0; total < each*len(members); turn++ {
		page := members[turn%3].Do("", "signal.receive", fmt.Sprintf(`{"after":%q,"wait":"20s","limit":7}`, next))
		items := page["items"].([]any)
		if len(items) == 0 {
			t.Fatalf("nothing came after %s", next)
		}
		for _, item := range items {
			data := item.(map[string]any)["data"].([]any)
			from, n := int(data[0].(float64)), int(data[1].(float64))
			if n != received[from] {
				t.Fatalf("from %d came %d, want %d", from, n, received[from])
			}
			received[from]++
		}
		next, total = page["next"].(string), total+len(items)
	}
}

func TestAWaitingReceiverFollowsItsMembershipsAndRights(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	bob := m.Agent("bob", "observer")
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	receive := func(input string) <-chan error {
		result := make(chan error, 1)
		m.Blocks(func() {
			go func() {
				page, err := m.Try(bob, "signal.receive", input)
				if err == nil && len(page["items"].([]any)) != 1 {
					err = fmt.Errorf("got %v", page)
				}
				result <- err
			}()
		})
		return result
	}

	result := receive(`{"wait":"20s"}`)
	m.Do(m.Admin, "session.add", `{"session":"pr","agent":"bob"}`)
	m.Do(m.Admin, "signal.send", `{"type":"t","session":"pr"}`)
	if err := <-result; err != nil {
		t.Errorf("after joining: %v", err)
	}

	result = receive(`{"wait":"20s","after":"1"}`)
	m.Do(m.Admin, "identity.update", `{"name":"bob","disabled":true}`)
	m.Do(m.Admin, "signal.send", `{"type":"t"}`)
	if err := <-result; err == nil {
		t.Error("a disabled identity was handed a signal")
	}
}

func TestAWaitEndsWhenItsMemberLosesTheMajorityOrStops(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 2)
	lone, cutOff, other := nodetest.Start(t), c.Leader(), c.Follower()
	results := make(chan error)
	for _, m := range []*nodetest.Member{lone, cutOff} {
		m.Blocks(func() {
			go func() {
				_, err := m.Try("", "signal.receive", `{"wait":"25s"}`)
				results <- err
			}()
		})
	}
	lone.Stop()
	other.Stop()
	for _, words := range []string{"member is stopping", "cannot reach a majority"} {
		if err := <-results; !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("got %v, want %s", err, words)
		}
	}
}

func TestAWaitingReceiverGetsWhatItPassedOverOnceItMay(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	bob := m.Agent("bob", "observer")
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	for i, c := range []struct{ signal, operation, input string }{
		{`{"type":"t","subjects":["p1"]}`, "access.grant", `{"to":"bob","subject":"p1"}`},
		{`{"type":"t","session":"pr"}`, "session.add", `{"session":"pr","agent":"bob"}`},
	} {
		after := m.Do(bob, "signal.receive", "")["next"]
		id := m.Do(m.Admin, "signal.send", c.signal)["id"]
		pages := make(chan map[string]any, 1)
		m.Blocks(func() {
			go func() {
				page, _ := m.Try(bob, "signal.receive", nodetest.Object("type", "t", "after", after, "wait", "1h"))
				pages <- page
			}()
		})
		m.Do(m.Admin, "signal.send", `{"type":"other"}`)
		m.Do(m.Admin, "signal.send", `{"type":"t","subjects":["p2"]}`)
		m.Do(m.Admin, c.operation, c.input)
		if items, _ := (<-pages)["items"].([]any); len(items) != 1 || items[0].(map[string]any)["id"] != id {
			t.Errorf("case %d: got %v, want signal %v", i, items, id)
		}
	}
}
