package doors_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func signedIn(t *testing.T, m *nodetest.Member, token, name string) (c *redistest.Conn, id string) {
	c = dialRedis(t, m)
	c.Check("AUTH "+token, "OK")
	c.Check("CLIENT SETNAME "+name, "OK")
	return c, c.Do("CLIENT ID")
}

func TestOnlyAStewardReachesAnotherIdentitysConnections(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	alice := m.Agent("alice", "contributor")
	first, _ := signedIn(t, m, alice, "first")
	second, secondID := signedIn(t, m, alice, "second")
	bob, bobID := signedIn(t, m, m.Agent("bob", "contributor"), "bobs")
	steward, _ := signedIn(t, m, m.Admin, "stewards")
	second.Send("SELECT 4\r\nMULTI\r\nGET k\r\n")
	second.Expect("OK", "OK", "QUEUED")

	list := first.Do("CLIENT LIST")
	if strings.Count(list, " addr=") != 2 || !strings.Contains(list, "flags=x db=4 sub=0 psub=0 ssub=0 multi=1 omem=0 cmd=get user=alice") {
		t.Errorf("alice sees %s", list)
	}
	if list := steward.Do("CLIENT LIST"); strings.Count(list, " addr=") != 4 || !strings.Contains(list, "name=bobs") {
		t.Errorf("a steward sees %s", list)
	}
	first.Check("CLIENT KILL ID "+bobID, "(error) NOPERM …")
	first.Check("CLIENT KILL TYPE normal", "(error) NOPERM …")
	first.Check("CLIENT UNBLOCK "+bobID, "(error) NOPERM …")
	first.Check("CLIENT KILL USER alice", "1")
	first.Check("CLIENT LIST ID "+secondID, `""`)
	second.Expect(redistest.Closed)
	steward.Check("CLIENT KILL USER bob", "1")
	bob.Expect(redistest.Closed)
	first.Check("CLIENT KILL USER alice SKIPME no", "1")
	first.Expect(redistest.Closed)
}

func TestUnblockEndsAWaitAndTheConnectionGoesOn(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	m, token := cluster.Follower(), cluster.Leader().Admin
	c, _ := signedIn(t, m, token, "operator")
	worker, id := signedIn(t, m, token, "worker")
	c.Check("CLIENT UNBLOCK "+id, "0")
	for how, want := range map[string]string{"TIMEOUT": "(nil array)", "ERROR": "(error) UNBLOCKED …"} {
		worker.Send("BLPOP jobs 0\r\nPING\r\n")
		nodetest.Eventually(t, "the worker is blocked", func() bool { return strings.Contains(c.Do("CLIENT LIST ID "+id), "flags=b") })
		c.Check("CLIENT UNBLOCK "+id+" "+how, "1")
		worker.Expect(want, "PONG")
	}

	worker.Send("BLPOP jobs 0\r\n")
	_ = worker.Close()
	nodetest.Eventually(t, "the worker has left", func() bool { return c.Do("CLIENT LIST ID "+id) == `""` })
	c.Check("RPUSH jobs one", "1")
	c.Check("LLEN jobs", "1")
}

func TestRepliesCanBeSkippedOrTurnedOff(t *testing.T) {
	t.Parallel()
	c := dialRedis(t, nodetest.Start(t))
	c.Send("INCR n\r\nCLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY OFF\r\nINCR n\r\nNOSUCH\r\nCLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY ON\r\nINCR n\r\n")
	c.Expect("1", "3", "OK", "7")
}
