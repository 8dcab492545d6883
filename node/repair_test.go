package node_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"folkmoot/node"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

// rewrite changes a stopped member's file. Nil removes it.
func rewrite(t *testing.T, m *nodetest.Member, name string, change func([]byte) []byte) {
	t.Helper()
	path := filepath.Join(m.Config.DataDir, name)
	content, err := os.ReadFile(path)
	succeed(t, err)
	if content = change(content); content == nil {
		succeed(t, os.Remove(path))
	} else {
		succeed(t, os.WriteFile(path, content, 0o600))
	}
}

func flipAt(at int) func([]byte) []byte {
	return func(content []byte) []byte { content[at] ^= 1; return content }
}

func lose([]byte) []byte { return nil }

func cutShort(content []byte) []byte { return content[:3*os.Getpagesize()] }

// spoilLargeValue flips a bit that no start reads.
func spoilLargeValue(t *testing.T, m *nodetest.Member) {
	db, err := bolt.Open(filepath.Join(m.Config.DataDir, datadir.StoreFile), 0o600, nil)
	succeed(t, err)
	succeed(t, errors.Join(db.Update(func(tx *bolt.Tx) error {
		packs, values := tx.Bucket([]byte("packs")), []byte("values")
		c := packs.Cursor()
		for key, _ := c.First(); key != nil; key, _ = c.Next() {
			table, start := packs.Bucket(key).Get([]byte("table")), 0
			for row := range slices.Chunk(table, 10) { // an id, and where its value ends
				end := int(binary.BigEndian.Uint16(row[8:]))
				if end-start > len(largeValue) {
					return packs.Bucket(key).Put(values, flipAt(start+100)(slices.Clone(packs.Bucket(key).Get(values))))
				}
				start = end
			}
		}
		return errors.New("there is no large value")
	}), db.Close()))
}

var largeValue = strings.Repeat("chart ", 2000)

func awaitFailure(t *testing.T, m *nodetest.Member) error {
	t.Helper()
	select {
	case err := <-m.Failed():
		return err
	case <-time.After(30 * time.Second):
		t.Fatalf("%s runs on", m.Name())
		return nil
	}
}

func TestADamagedMemberRepairsItselfFromItsPeers(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	first, m := c.Members[0], c.Members[2]
	succeed(t, dial(t, m, m.Admin).Set(t.Context(), "k", largeValue, 0).Err())
	first.Want(first.Admin, "store.compact", "", `{}`) // so that no log can stand in for the store
	m.Want(m.Admin, "key.status", `{"wait":"20s"}`, `{"state":"done"}`)

	wantWhole := func() {
		t.Helper()
		m.Restart()
		if got, err := dial(t, m, m.Admin).Get(t.Context(), "k").Result(); got != largeValue {
			t.Fatalf("it has %.20q, %v", got, err)
		}
		m.Want(m.Admin, "cluster.status", "", `{"members":[{"voter":true},{"voter":true},{"name":"m3","voter":true}]}`)
	}
	for _, harm := range []func(){
		func() { rewrite(t, m, "raft.db", flipAt(40)) }, // a meta page
		func() { rewrite(t, m, "store.db", cutShort) },
		func() {
			rewrite(t, m, "raft.db", lose)
			rewrite(t, m, "keyring", lose)
			rewrite(t, m, "member", flipAt(40))
		},
		func() {
			spoilLargeValue(t, m)
			m.Restart()
			wantFailure(t, dial(t, m, m.Admin).Get(t.Context(), "k").Err(), "damaged")
			if err := awaitFailure(t, m); !errors.Is(err, node.ErrRepairable) {
				t.Fatal(err)
			}
		},
	} {
		m.Stop()
		harm()
		wantWhole()
	}
	m.WantTrail(`{"op":"cluster.repair"}`, `[{"resource":"member:m3"},{},{},{}]`)

	// Neither a repair nor the invite that it once spent brings a removed member back.
	m.Stop()
	first.Do(first.Admin, "cluster.remove", `{"name":"m3"}`)
	rewrite(t, m, "store.db", cutShort)
	if _, err := node.Start(t.Context(), m.Config); !errors.Is(err, replicate.ErrRemoved) {
		t.Errorf("a removed member's start: %v", err)
	}
	first.Want(first.Admin, "cluster.status", "", `{"members":[{},{}]}`)
}

func TestADamagedMemberKeepsItsFilesUntilAMajorityHasTheData(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	away, m := c.Members[1], c.Members[2]
	m.Do(m.Admin, "memory.stash", `{"key":"chart","value":"telltale","subjects":["ada"]}`)
	m.Do(m.Admin, "memory.retrieve", `{"key":"chart"}`) // so it has reached this member
	m.Stop()
	erasure := away.Do(away.Admin, "erase.request", `{"subject":"ada","reason":"asked"}`)["id"]
	away.Stop()
	var before []byte
	rewrite(t, m, "raft.db", cutShort)
	rewrite(t, m, "store.db", func(content []byte) []byte { before = content; return content })

	var log logBuffer
	waiting := m.Config
	log.attach(&waiting)
	ctx, giveUp := context.WithCancel(t.Context())
	started := make(chan error, 1)
	go func() { _, err := node.Start(ctx, waiting); started <- err }()
	nodetest.Eventually(t, "it waits", func() bool { return strings.Contains(log.String(), "stay as they are") })
	giveUp()
	wantFailure(t, <-started, "no majority has repaired it")
	if after, _ := os.ReadFile(filepath.Join(m.Config.DataDir, "store.db")); !bytes.Equal(before, after) {
		t.Fatal("it has touched its store")
	}
	if m.Remnants("telltale") == nil {
		t.Fatal("the damaged files hold nothing to erase")
	}

	away.Restart()
	m.Restart()
	m.Want(m.Admin, "erase.status", fmt.Sprintf(`{"id":%q,"wait":"20s"}`, erasure), `{"state":"done"}`)
	if files := m.Remnants("telltale"); files != nil {
		t.Errorf("what was erased is still in %v", files)
	}
}

func TestAMemberThatCannotBeSparedOutlastsACompaction(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 2)
	first, m := c.Members[0], c.Members[1]
	succeed(t, dial(t, m, m.Admin).Set(t.Context(), "k", largeValue, 0).Err())
	succeed(t, dial(t, m, m.Admin).Exists(t.Context(), "k").Err()) // so it has reached this member
	m.Stop()
	spoilLargeValue(t, m)
	m.Restart()
	first.Do(first.Admin, "store.compact", "")
	nodetest.Eventually(t, "it raises the alarm", func() bool {
		return strings.Contains(fmt.Sprint(m.Do(m.Admin, "cluster.status", "")["alarms"]), "join a third")
	})
	succeed(t, dial(t, first, first.Admin).Set(t.Context(), "other", 1, 0).Err())
	select {
	case err := <-m.Failed():
		t.Fatal("it gave up, and took the majority with it:", err)
	default:
	}
}

func TestADamagedMemberThatIsAlonePointsToRestore(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	succeed(t, dial(t, m, m.Admin).Set(t.Context(), "k", largeValue, 0).Err())
	for _, name := range []string{"keyring", "keyring.spare", "member", "raft-member", "raft-witness"} {
		m.Stop()
		rewrite(t, m, name, flipAt(20))
		m.Restart() // each has a copy, or can be done without
	}

	m.Stop()
	spoilLargeValue(t, m)
	succeed(t, os.WriteFile(filepath.Join(m.Config.DataDir, "running"), nil, 0o600)) // after a crash it looks at once
	started, err := node.Start(t.Context(), m.Config)
	if err == nil {
		m.Node = started
		err = awaitFailure(t, m)
		m.Stop()
	}
	wantFailure(t, err, "folkmoot restore")

	rewrite(t, m, "raft.db", flipAt(40))
	wantNoStart(t, m.Config, "raft.db", "damaged", "folkmoot restore")
}

func TestMembersWhoseDataDiffersRaiseAnAlarm(t *testing.T) {
	t.Parallel()
	var log logBuffer
	first := nodetest.Start(t, log.attach)
	m := first.Join("m2")
	if alarms := first.Do(first.Admin, "cluster.status", "")["alarms"]; alarms != nil {
		t.Fatalf("with no fault: %v", alarms)
	}
	m.Stop()
	dir, err := datadir.Open(m.Config.DataDir, "")
	succeed(t, err)
	store, err := ttlstore.Open(dir.Path(datadir.StoreFile), ttlstore.Options{Sealer: dir.Keyring})
	succeed(t, err)
	tx, err := store.Begin(0)
	succeed(t, err)
	tx.Put("stray", nil, 0, 0)
	tx.Close()
	at := store.Stamp()
	at.Seq++
	succeed(t, errors.Join(store.Apply(at, tx.Changes()), store.Close(), dir.Close()))
	m.Restart()

	nodetest.Eventually(t, "the log has it", func() bool { return strings.Contains(log.String(), "data differs") })
	_, _, metrics := fetch(t, first, http.MethodGet, "/metrics", "")
	for text, words := range map[string]string{
		metrics: `folkmoot_member_differs{member="m2"} 1`,
		fmt.Sprint(first.Do(first.Admin, "cluster.status", "")["alarms"]): "the data of m2 differs",
		fmt.Sprint(first.Do(first.Admin, "doctor", "")):                   "the data of m2 differs",
	} {
		if !strings.Contains(text, words) {
			t.Errorf("%q is not in %.2000s", words, text)
		}
	}
}

func TestAMemberThatIsCutOffHangsNoClient(t *testing.T) {
	t.Parallel()
	first := nodetest.Start(t)
	m := first.Join("m2")
	subscriber, err := net.Dial("tcp", m.RedisAddr())
	succeed(t, err)
	conn := redistest.Wrap(t, subscriber)
	conn.Check("AUTH "+m.Admin, "OK")
	conn.Do("SUBSCRIBE news")
	ended, blocked := make(chan error, 2), dial(t, m, m.Admin)
	succeed(t, blocked.Ping(t.Context()).Err())
	m.Blocks(func() {
		go func() { ended <- blocked.BLPop(t.Context(), 0, "queue").Err() }()
	})
	m.Blocks(func() {
		go func() { _, err := m.Try(m.Admin, "signal.receive", `{"wait":"5m"}`); ended <- err }()
	})
	first.Stop()

	succeed(t, subscriber.SetReadDeadline(time.Now().Add(30*time.Second)))
	if _, err := subscriber.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the subscriber got %v", err)
	}
	for range 2 {
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "majority") && !strings.HasPrefix(err.Error(), "UNKNOWN") {
			t.Errorf("a wait ended with %v", err)
		}
	}
	if alarms := fmt.Sprint(m.Do(m.Admin, "cluster.status", "")["alarms"]); !strings.Contains(alarms, "m2 cannot reach a majority") {
		t.Errorf("the alarms are %s", alarms)
	}
}
