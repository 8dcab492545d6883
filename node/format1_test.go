package node_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/format1"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/ttlstore"
)

// bareStore is a stopped member's store, on which a test runs the migration's steps itself.
type bareStore struct {
	*ttlstore.Store
	t     *testing.T
	close func() ttlstore.Stamp
}

func openStore(t *testing.T, path string) bareStore {
	dir, err := datadir.Open(path, "")
	succeed(t, err)
	store, err := ttlstore.Open(dir.Path(datadir.StoreFile), ttlstore.Options{Sealer: dir.Keyring})
	if _, older := errors.AsType[*ttlstore.OlderFormatError](err); older {
		succeed(t, format1.ConvertFile(dir.Path(datadir.StoreFile), dir.Keyring))
		store, err = ttlstore.Open(dir.Path(datadir.StoreFile), ttlstore.Options{Sealer: dir.Keyring})
	}
	succeed(t, err)
	s := bareStore{store, t, sync.OnceValue(func() ttlstore.Stamp {
		succeed(t, errors.Join(store.Close(), dir.Close()))
		return store.Stamp()
	})}
	t.Cleanup(func() { s.close() })
	return s
}

// storeWithWorkInHand has a record of every kind, and steppers that are due.
func storeWithWorkInHand(t *testing.T) bareStore {
	return openStore(t, unpackFixture(t, "full1/wal").configs[0].DataDir)
}

// write applies one batch, which runs some time after the last.
func (s bareStore) write(after time.Duration, work func(*op.Tx)) {
	at := s.Stamp()
	at.Seq, at.Time = at.Seq+1, at.Time+after.Milliseconds()
	writer, err := s.Begin(at.Time)
	succeed(s.t, err)
	defer writer.Close()
	scope := op.Scope{Member: &op.Member{}, View: writer.View, Writer: writer, Now: op.Instant(at.Time)}
	work(scope.Begin(op.ServerCaller, &op.Call{Row: &op.Row{Writes: true}}))
	succeed(s.t, s.Apply(at, writer.Changes()))
}

func (s bareStore) migrate(stepRecords int, between time.Duration) {
	for m := (table.Migration{}); !m.Finished(); {
		s.write(between, func(tx *op.Tx) {
			m = format1.Migrator{MaxStep: stepRecords}.Step(tx, table.CurrentMigration(tx))
			m.Save(tx)
		})
	}
}

type storedRecord struct {
	ttlstore.Record
	value []byte
}

// records includes those that have expired.
func (s bareStore) records() map[string]storedRecord {
	view, err := s.View(0)
	succeed(s.t, err)
	defer view.Close()
	all := map[string]storedRecord{}
	for r, found := view.First(""); found; r, found = view.First(r.Name + "\x00") {
		value, err := view.Value(r)
		succeed(s.t, err)
		all[r.Name] = storedRecord{r, value}
	}
	return all
}

// In the slow run a day passes between records, so nearly all have expired before their turn.
func TestAMigrationsResultDependsOnNeitherItsStepsNorItsTime(t *testing.T) {
	t.Parallel()
	quick, slow := storeWithWorkInHand(t), storeWithWorkInHand(t)
	quick.migrate(0, 0)
	slow.migrate(1, 24*time.Hour)
	describe := func(r storedRecord) string { return fmt.Sprintf("%d %d %#v %q", r.Tag, r.Expires, r.Header, r.value) }
	want, got := quick.records(), slow.records()
	for name := range want {
		if describe(got[name]) != describe(want[name]) {
			t.Errorf("%q is %s, and in large steps %s", name, describe(got[name]), describe(want[name]))
		}
	}
	if len(got) != len(want) {
		t.Errorf("there are %d records, and in large steps %d", len(got), len(want))
	}
}

func TestAMigrationLeavesNoRecordOfFormat1AndEveryLabel(t *testing.T) {
	t.Parallel()
	s := storeWithWorkInHand(t)
	before := s.records()
	s.migrate(0, 0)
	after := s.records()

	// Some keys change, so each table's labels are counted.
	labels := map[string]int{}
	for name, r := range after {
		space, _, _ := strings.Cut(name, "\x00")
		isRedis := space == "key" || space == "element"
		if !slices.Contains(table.Names(), space) || !isRedis && oldLabels(r.value) != nil {
			t.Errorf("%q is left, with %.100q", name, r.value)
		}
		if isRedis && r.Version != before[name].Version {
			t.Errorf("%q was rewritten", name)
		}
		for _, key := range r.Keys() {
			if label, isLabel := strings.CutPrefix(key, "l"); isLabel && space != "run.key" { // which had none
				labels[space+" "+label]++
			}
		}
	}
	for name, r := range before {
		if space, _, _ := strings.Cut(name, "\x00"); slices.Contains(table.Names(), space) {
			for _, label := range op.Select(oldLabels(r.value)...) {
				labels[space+" "+string(label)]--
			}
		}
	}
	if maps.DeleteFunc(labels, func(_ string, gained int) bool { return gained == 0 }); len(labels) > 0 {
		t.Errorf("records have gained or lost labels: %v", labels)
	}
}

// oldLabels returns nil unless the value is that of a table's record in format 1.
func oldLabels(value []byte) []op.Label {
	old := struct {
		Labels []op.Label
		Value  json.RawMessage
	}{Labels: []op.Label{}}
	if json.Unmarshal(value, &old) != nil || old.Value == nil {
		return nil
	}
	return old.Labels
}

func TestSignalsThatSharedAnIDBothSurviveAMigration(t *testing.T) {
	t.Parallel()
	s := storeWithWorkInHand(t)
	s.write(0, func(tx *op.Tx) {
		const imported = `{"value":{"id":"1","type":"twin","from":"ann","to":"bob"}}`
		tx.Writer().Put("signal\x00signal.to:bob/00000000000000000001//twin", []byte(imported), 0, 0)
	})
	count := func() (signals int) {
		for name := range s.records() {
			if strings.HasPrefix(name, "signal\x00") {
				signals++
			}
		}
		return signals
	}
	before := count()
	if s.migrate(0, 0); count() != before {
		t.Errorf("%d signals have become %d", before, count())
	}
}

func TestAMigrationStopsAtWhatItCannotConvert(t *testing.T) {
	t.Parallel()
	for name, words := range map[string]string{"rumour\x00": `the kind "rumour"`, "memory\x00": "a record of memory cannot be converted"} {
		config := unpackFixture(t, "full1/bolt").configs[0]
		s := openStore(t, config.DataDir)
		s.write(0, func(tx *op.Tx) { tx.Writer().Put(name, []byte("no JSON"), 0, 0) })
		s.close()

		_, err := node.Start(t.Context(), config)
		wantFailure(t, err, words)
		if !bytes.Equal(openStore(t, config.DataDir).records()[name].value, []byte("no JSON")) {
			t.Errorf("%q is gone", name)
		}
	}
}
