package ttlstore_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"folkmoot/ttlstore"
)

const lastBlock = 5

// Most values are short. A few fill a pack, or are too large for one.
var valueBytes = []int{5: 900, 12: 20 << 10, 13: 32<<10 - 2, 19: 0}

func TestBulkStoreAgreesWithAPlainModel(t *testing.T) {
	root, cleanerSteps := t.TempDir(), uint64(0)
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{dir: must(os.MkdirTemp(root, "")), model: model{entries: map[string]entry{}, blocks: map[uint64]string{}}}
		m.store = must(ttlstore.Open(m.newPath(), m.options()))
		defer func() {
			m.closeStore()
			cleanerSteps += m.cleanerSteps
			check(os.RemoveAll(m.dir))
		}()
		t.Repeat(map[string]func(*rapid.T){
			"":           m.invariant,
			"write":      m.write,
			"write more": m.write,
			"write on":   m.write,
			"abandon":    m.abandon,
			"checkpoint": m.checkpoint,
			"pin":        m.pin,
			"overdue":    m.overdue,
			"restart": func(t *rapid.T) {
				[]func(*rapid.T){m.reopen, m.crash, m.replicate, m.reseal}[rapid.IntRange(0, 3).Draw(t, "how")](t)
			},
		})
	})
	if cleanerSteps == 0 {
		t.Error("the cleaner never ran")
	}
}

type logEntry struct {
	stamp   ttlstore.Stamp
	changes []byte
}

type pinned struct {
	view  *ttlstore.View
	model model
}

type machine struct {
	diskFull       atomic.Bool
	dir, path, key string
	files          int
	store          *ttlstore.Store

	model   model
	log     []logEntry // the entry with index i is at i-1
	durable uint64     // the index that must survive a crash
	pins    []pinned

	cleanerSteps uint64
}

func (m *machine) newPath() string {
	m.files++
	m.path = filepath.Join(m.dir, fmt.Sprint(m.files))
	return m.path
}

func (m *machine) unpin() {
	for _, p := range m.pins {
		p.view.Close()
	}
	m.pins = nil
}

func (m *machine) closeStore() {
	m.unpin()
	m.cleanerSteps += m.store.Stats().CleanerSteps
	check(m.store.Close())
}

func (m *machine) checksum() uint64 {
	v := must(m.store.View(0))
	defer v.Close()
	return v.Checksum()
}

func (m *machine) invariant(t *rapid.T) {
	v := must(m.store.View(m.model.stamp.Time + 3)) // a reader's own time hides nothing
	defer v.Close()
	for _, p := range append(slices.Clip(m.pins), pinned{v, m.model}) {
		p.model.agree(t, p.view, p.model.stamp.Time)
	}
}

// transact makes random changes, and returns the model that they lead to and the names that they touch.
func (m *machine) transact(t *rapid.T, tx *ttlstore.Tx, now int64) (next model, touched []string) {
	type mark struct {
		savepoint ttlstore.Savepoint
		model     model
		touched   int
	}
	var marks []mark
	next, version := m.model.clone(), m.model.stamp.Seq+1
	for range rapid.IntRange(0, 16).Draw(t, "changes") {
		name := rapid.SampledFrom(names).Draw(t, "name")
		value := string(rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "value"))
		if size := rapid.SampledFrom(valueBytes).Draw(t, "size"); size > 0 {
			value += strings.Repeat(name+".", size)[:size]
		}
		tag := rapid.Uint64Range(0, lastBlock).Draw(t, "tag or block")
		expires := rapid.SampledFrom([]int64{0, 0, now, now + 1, now + 2, now + 9}).Draw(t, "expires")
		old, exists := next.entries[name]
		switch rapid.SampledFrom([]string{"put", "amend", "header", "header", "clear due", "delete", "block", "drop block", "savepoint", "rollback"}).Draw(t, "change") {
		case "put":
			tx.Put(name, []byte(value), tag, expires)
			next.entries[name], touched = entry{name, value, tag, version, expires, "", 0}, append(touched, name)
		case "header":
			keys := rapid.SampledFrom([]string{"", "p", "pq", "qr", "pqr"}).Draw(t, "keys")
			due := rapid.SampledFrom([]int64{0, now + 1, now + 3}).Draw(t, "due")
			tx.PutWithHeader(name, []byte(value), tag, expires, ttlstore.Header{Keys: strings.Split(keys, ""), Due: due})
			next.entries[name], touched = entry{name, value, tag, version, expires, keys, due}, append(touched, name)
		case "clear due":
			if tx.ClearDue(name); old.due != 0 {
				old.due, old.version = 0, version
				next.entries[name], touched = old, append(touched, name)
			}
		case "amend":
			tx.Amend(name, tag, expires)
			if exists {
				next.entries[name], touched = entry{name, old.value, tag, version, expires, old.keys, old.due}, append(touched, name)
			}
		case "delete":
			tx.Delete(name)
			if delete(next.entries, name); exists {
				touched = append(touched, name)
			}
		case "block":
			tx.PutBlock(tag, []byte(value))
			if next.blocks[tag] = value; value == "" {
				delete(next.blocks, tag)
			}
		case "drop block":
			tx.DeleteBlock(tag)
			delete(next.blocks, tag)
		case "savepoint":
			marks = append(marks, mark{tx.Savepoint(), next.clone(), len(touched)})
		case "rollback":
			if len(marks) > 0 {
				marks = marks[:rapid.IntRange(1, len(marks)).Draw(t, "savepoint")]
				to := marks[len(marks)-1]
				tx.Rollback(to.savepoint)
				next, touched = to.model.clone(), touched[:to.touched]
			}
		}
	}
	next.agree(t, tx.View, now)
	return next, touched
}

func (m *machine) write(t *rapid.T) {
	was, checksum := m.model, m.checksum()
	now := was.stamp.Time + rapid.Int64Range(0, 2).Draw(t, "time passes")
	tx := must(m.store.Begin(now))
	defer tx.Close()
	next, touched := m.transact(t, tx, now)
	var got []string
	for _, touch := range tx.Touched() {
		got = append(got, touch.Name())
	}
	if !slices.Equal(got, touched) {
		t.Fatalf("Touched = %q, want %q", got, touched)
	}

	next.stamp = ttlstore.Stamp{
		Index: was.stamp.Index + 1, Seq: was.stamp.Seq + 1, Time: now,
		ID: rapid.Uint64().Draw(t, "id"), Offset: rapid.Int64().Draw(t, "offset"),
	}
	if rapid.Bool().Draw(t, "the store takes its index over") {
		tx.Close()
	}
	check(m.store.Apply(next.stamp, tx.Changes()))
	m.model, m.log = next, append(m.log, logEntry{next.stamp, tx.Changes()})
	if got := m.checksum(); got != tx.Checksum() || (got == checksum) != maps.Equal(was.entries, next.entries) {
		t.Fatalf("the checksum went from %x to %x, and the transaction's is %x", checksum, got, tx.Checksum())
	}
}

func (m *machine) abandon(t *rapid.T) {
	tx := must(m.store.Begin(m.model.stamp.Time + 1))
	defer tx.Close()
	m.transact(t, tx, m.model.stamp.Time+1)
}

func (m *machine) checkpoint(*rapid.T) {
	check(m.store.Checkpoint())
	m.durable = m.model.stamp.Index
}

func (m *machine) pin(*rapid.T) {
	if len(m.pins) == 2 {
		m.pins[0].view.Close()
		m.pins = m.pins[1:]
	}
	m.pins = append(m.pins, pinned{must(m.store.View(0)), m.model})
}

func (m *machine) overdue(t *rapid.T) {
	applied := m.model.stamp.Time
	now := applied + rapid.Int64Range(0, 3).Draw(t, "ahead")
	name := rapid.SampledFrom(names).Draw(t, "name")
	unapplied := func(at int64) bool { return applied < at && at <= now }
	due := func(e entry) bool { return unapplied(e.expires) || unapplied(e.deadline()) }
	anyDue := len(m.model.sorted(due)) > 0
	anyDeadline := len(m.model.sorted(func(e entry) bool { return unapplied(e.deadline()) })) > 0
	for _, read := range []struct {
		what string
		do   func(*ttlstore.View)
		want bool
	}{
		{"Get", func(v *ttlstore.View) { v.Get(name) }, due(m.model.entries[name])},
		{"Count", func(v *ttlstore.View) { v.Count("", lastName) }, anyDue},
		{"Meet", func(v *ttlstore.View) { v.Meet("", lastName) }, anyDeadline},
		{"Ascend", func(v *ttlstore.View) { _ = slices.Collect(v.Ascend("", lastName)) }, anyDue},
		{"Descend", func(v *ttlstore.View) { _ = slices.Collect(v.Descend("", lastName)) }, anyDue},
	} {
		v := must(m.store.View(now))
		read.do(v)
		v.Close()
		if v.Overdue() != read.want {
			t.Fatalf("after %s, Overdue = %t", read.what, v.Overdue())
		}
	}
}

func (m *machine) reopen(*rapid.T) {
	m.closeStore()
	m.store, m.durable = must(ttlstore.Open(m.path, m.options())), m.model.stamp.Index
}

func (m *machine) options() ttlstore.Options {
	opts := options(m.key)
	opts.Disk = func() (free, floor int64) {
		if m.diskFull.Load() {
			return noRoom()
		}
		return 1 << 40, 0
	}
	return opts
}

func (m *machine) reseal(t *rapid.T) {
	m.diskFull.Store(rapid.Bool().Draw(t, "in place"))
	m.unpin()
	check(m.store.Reseal(t.Context()))
	m.durable = m.model.stamp.Index
}

// crash goes on from a copy of the file as it is now, and the log.
func (m *machine) crash(t *rapid.T) {
	from := m.path
	copyFile(from, m.newPath())
	m.closeStore()
	m.store = must(ttlstore.Open(m.path, m.options()))
	if got := m.store.Stamp().Index; got != m.durable {
		t.Fatalf("after a crash the store is at %d, and its last checkpoint was at %d", got, m.durable)
	}
	for _, e := range m.log[m.durable:] {
		check(m.store.Apply(e.stamp, e.changes))
	}
}

// replicate goes on from a snapshot, in a store that has another key and held other things.
func (m *machine) replicate(t *rapid.T) {
	stream, size := snapshotOf(m.store)
	if int64(len(stream)) != size {
		t.Fatalf("Size said %d, and the stream has %d bytes", size, len(stream))
	}
	checksum := m.checksum()
	m.closeStore()
	m.key += "another"
	m.store, m.durable = must(ttlstore.Open(m.newPath(), m.options())), m.model.stamp.Index
	check(write(m.store, func(tx *ttlstore.Tx) {
		tx.Put("a", []byte("replaced"), 0, 0)
		tx.PutBlock(1, []byte("replaced"))
	}))
	check(restore(m.store, stream))
	if got := m.checksum(); got != checksum {
		t.Fatalf("the checksum went from %x to %x", checksum, got)
	}
}
