package redis_test

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func newsOf(text any) string { return fmt.Sprintf(`["message", "news", "%v"]`, text) }

// subscribeEverywhere returns a subscriber on each member, once every member counts them all.
func subscribeEverywhere(t *testing.T, members []*nodetest.Member) (subscribers []*redistest.Conn) {
	for _, m := range members {
		subscribers = append(subscribers, listen(dialAs(t, m, ""), "subscribe", "news"))
	}
	for _, m := range members {
		eventually(t, dialAs(t, m, ""), "PUBSUB NUMSUB news", fmt.Sprintf(`["news", %d]`, len(members)))
	}
	return subscribers
}

func entriesOf(m *nodetest.Member) (applied float64) {
	for _, member := range m.Do(m.Admin, "cluster.status", "")["members"].([]any) {
		applied = max(applied, member.(map[string]any)["applied"].(float64))
	}
	return applied
}

// awaitRelaying publishes until 30 messages in a row have made next to no entry. A busy machine can send some through the log.
func awaitRelaying(t *testing.T, m *nodetest.Member, subscribers []*redistest.Conn) {
	t.Helper()
	c := dialAs(t, m, "")
	nodetest.Eventually(t, "messages make no entries", func() bool {
		before := entriesOf(m)
		for i := range 30 {
			c.Check(fmt.Sprint("PUBLISH news ", i), strconv.Itoa(len(subscribers)))
			for _, s := range subscribers {
				s.Expect(newsOf(i))
			}
		}
		return entriesOf(m) <= before+2 // the status calls are audited
	})
}

func TestAMessageNeedsNoEntry(t *testing.T) {
	t.Parallel()
	members := []*nodetest.Member{nodetest.Start(t)}
	subscribers := subscribeEverywhere(t, members)
	awaitRelaying(t, members[0], subscribers)

	members = append(members, members[0].Join("m2"), members[0].Join("m3"))
	_ = subscribers[0].Close()
	subscribers = subscribeEverywhere(t, members)
	for _, m := range members {
		awaitRelaying(t, m, subscribers)
	}
}

func TestAReadBehindAMessageStillWaits(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialAs(t, m, "")
	m.Blocks(func() { c.Send("PUBLISH news 1\r\nXREAD BLOCK 0 STREAMS s 0\r\n") })
	dialAs(t, m, "").Check("XADD s 1-1 k v", `"1-1"`)
	c.Expect("0", `[["s", [["1-1"…`)
}

func TestMessagesKeepTheirPlaceAmongWrites(t *testing.T) {
	t.Parallel()
	const each = 120
	cluster := nodetest.StartCluster(t, 3)
	subscribers := subscribeEverywhere(t, cluster.Members)
	var publishing sync.WaitGroup
	defer publishing.Wait()
	for p, m := range cluster.Members {
		c := dialAs(t, m, "")
		publishing.Go(func() {
			for i := range each {
				set, publish := fmt.Sprintf("SET %d %d", p, i), fmt.Sprintf("PUBLISH news %d-%d", p, i)
				switch i % 4 {
				case 0:
					c.Send(set + "\r\n" + publish + "\r\n")
					c.Expect("OK", "…")
				case 1:
					c.Send("MULTI\r\n" + set + "\r\n" + publish + "\r\nEXEC\r\n")
					c.Expect("OK", "QUEUED", "QUEUED", "[OK…")
				default:
					c.Check(set, "OK")
					c.Do(publish)
				}
			}
		})
	}

	var stale []*redistest.Conn
	for i, m := range cluster.Members {
		stale = append(stale, dialAs(t, m, ""))
		stale[i].Check("READONLY", "OK")
	}
	var reading sync.WaitGroup
	orders := make([][]string, len(subscribers))
	for s, subscriber := range subscribers {
		reading.Go(func() {
			next := make([]int, len(cluster.Members))
			for range each * len(next) {
				got := subscriber.Reply()
				var p, i int
				if _, err := fmt.Sscanf(got, `["message", "news", "%d-%d"]`, &p, &i); err != nil || i != next[p] {
					t.Errorf("after %v came %s", next, got)
					return
				}
				value := stale[s].Do(fmt.Sprint("GET ", p))
				if stored, err := strconv.Atoi(strings.Trim(value, `"`)); err != nil || stored < i {
					t.Errorf("%s came while its member still had %s", got, value)
				}
				next[p]++
				orders[s] = append(orders[s], got)
			}
		})
	}
	if reading.Wait(); !slices.Equal(orders[0], orders[1]) || !slices.Equal(orders[0], orders[2]) {
		t.Error("the subscribers saw different orders")
	}
}

func TestAMessageIsJudgedAndAuditedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	subscriber := listen(dialAs(t, follower, leader.Admin), "subscribe", "news")
	demoted, kept := dialAs(t, follower, leader.Agent("demoted", "contributor")), dialAs(t, follower, leader.Agent("kept", "contributor"))
	demoted.Do("PUBLISH news 1")
	leader.Do(leader.Admin, "identity.update", `{"name":"demoted","tier":"observer"}`)
	demoted.Check("PUBLISH news refused", "(error) NOPERM…")
	kept.Send("PUBLISH news 2\r\nPUBLISH +switch-master x\r\nPUBLISH news 3\r\n")
	kept.Expect("…", "(error) NOPERM…", "…")

	leader.Do(leader.Admin, "policy.set", `{"audit":"all"}`)
	kept.Send("PUBLISH news 4\r\n")
	subscriber.Expect(newsOf(1), newsOf(2), newsOf(3), newsOf(4))
	records := leader.Do(leader.Admin, "audit.list", `{"op":"publish"}`)["items"].([]any)
	var outcomes []string
	for _, record := range records {
		outcomes = append(outcomes, record.(map[string]any)["outcome"].(string))
	}
	if slices.Sort(outcomes); !slices.Equal(outcomes, []string{"denied", "denied", "ok"}) {
		t.Errorf("when the last message arrived, the trail had %v", records)
	}
}

// link stands between a member and all who dial it. While it is locked, it holds their bytes back.
type link struct{ sync.RWMutex }

// behind is an option for a member.
func (l *link) behind(t *testing.T, cfg *node.Config) {
	front, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	t.Cleanup(func() { _ = front.Close() })
	free, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	cfg.RaftAddr, cfg.RaftAdvertise = free.Addr().String(), front.Addr().String()
	nodetest.Must(t, free.Close())
	go func(back string) {
		for in, err := front.Accept(); err == nil; in, err = front.Accept() {
			out, err := net.Dial("tcp", back)
			if err != nil {
				_ = in.Close()
				continue
			}
			go l.carry(in, out)
			go l.carry(out, in)
		}
	}(cfg.RaftAddr)
}

func (l *link) carry(from, to net.Conn) {
	defer func() { _ = to.Close() }()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		l.RLock()
		l.RUnlock() //nolint:staticcheck // it only waits
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// cut holds the bytes back until heal is called, or the test ends.
func (l *link) cut(t *testing.T) (heal func()) {
	l.Lock()
	heal = sync.OnceFunc(l.Unlock)
	t.Cleanup(heal)
	return heal
}

func startLinked(t *testing.T) (*nodetest.Cluster, map[string]*link) {
	links := map[string]*link{}
	return nodetest.StartCluster(t, 3, func(cfg *node.Config) {
		links[cfg.Name] = &link{}
		links[cfg.Name].behind(t, cfg)
	}), links
}

// readUntil returns a subscriber's messages before the one given, and whether it was closed first.
func readUntil(c *redistest.Conn, last string) (messages []string, closed bool) {
	for {
		got := c.Reply()
		if got == last || got == redistest.Closed {
			return messages, got != last
		}
		messages = append(messages, got)
	}
}

func TestMessagesSurviveAPartitionAndAFailover(t *testing.T) {
	t.Parallel()
	cluster, links := startLinked(t)
	subscribers := subscribeEverywhere(t, cluster.Members)
	first, second, third := cluster.Members[0], cluster.Members[1], cluster.Members[2]
	awaitRelaying(t, second, subscribers)

	// One publisher goes on throughout. sent has all that may have been published, and whether it surely was.
	sent, progress, stop := map[string]bool{}, make(chan struct{}), make(chan struct{})
	var publishing sync.WaitGroup
	c := dialAs(t, second, "")
	publishing.Go(func() {
		for i := 0; ; i++ {
			got := c.Do(fmt.Sprintf("PUBLISH news %06d", i))
			if !strings.HasPrefix(got, "(error) TRYAGAIN") {
				sent[newsOf(fmt.Sprintf("%06d", i))] = !strings.HasPrefix(got, "(error)")
			}
			select {
			case <-stop:
				return
			case progress <- struct{}{}:
			case <-time.After(time.Millisecond):
			}
		}
	})
	heal := links[third.Name()].cut(t)
	for _, step := range []func(){heal, third.Lead, first.Lead, first.Stop, func() { close(stop) }} {
		for range 20 {
			<-progress
		}
		step()
	}
	publishing.Wait()
	c.Check("PUBLISH news end", "…")

	heard, closed := make([][]string, len(subscribers)), make([]bool, len(subscribers))
	for i, s := range subscribers {
		heard[i], closed[i] = readUntil(s, newsOf("end"))
	}
	longest := slices.MaxFunc(heard, func(a, b []string) int { return len(a) - len(b) })
	if !slices.IsSorted(longest) || len(slices.Compact(slices.Clone(longest))) != len(longest) {
		t.Errorf("the messages came out of order, or twice: %v", longest)
	}
	for i := range heard {
		if !slices.Equal(heard[i], longest[:len(heard[i])]) || !closed[i] && len(heard[i]) < len(longest) {
			t.Errorf("subscriber %d has a gap: %v of %v", i, heard[i], longest)
		}
	}
	for _, message := range longest {
		if _, ok := sent[message]; !ok {
			t.Errorf("%s was refused, and came all the same", message)
		}
	}
	for message, surely := range sent {
		due := slices.Contains(closed, false) || len(longest) > 0 && message < longest[len(longest)-1]
		if surely && due && !slices.Contains(longest, message) {
			t.Errorf("%s was acknowledged, and never came", message)
		}
	}
}

func TestASilentMemberLosesItsSubscribers(t *testing.T) {
	t.Parallel()
	cluster, links := startLinked(t)
	subscribers := subscribeEverywhere(t, cluster.Members)
	heal := links[cluster.Members[2].Name()].cut(t)
	eventually(t, dialAs(t, cluster.Members[0], ""), "PUBSUB NUMSUB news", `["news", 2]`)
	awaitRelaying(t, cluster.Members[0], subscribers[:2])
	heal()
	if _, closed := readUntil(subscribers[2], ""); !closed {
		t.Error("the subscriber that has missed messages is still open")
	}
}

func TestALeaderThatIsCutOffPublishesNothing(t *testing.T) {
	t.Parallel()
	cluster, links := startLinked(t)
	leader := cluster.Leader()
	subscribers := subscribeEverywhere(t, []*nodetest.Member{leader})
	awaitRelaying(t, leader, subscribers)
	caching := track(dialAs(t, leader, ""), "")
	for _, l := range links {
		l.cut(t)
	}
	dialAs(t, leader, "").Check("PUBLISH news lost", "(error) TRYAGAIN…")
	subscribers[0].Expect(redistest.Closed)
	caching.Expect(redistest.Closed) // its cache would go stale unawares
}
