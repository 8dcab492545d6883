package ttlstore_test

import (
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"folkmoot/ttlstore"
)

// Few names, with shared prefixes, so that changes collide. There are enough to split a node of the index.
var names = func() (all []string) {
	for _, stem := range []string{"", "a", "ab", "b", "b\x00", "c", "é", "\xff"} {
		all = append(all, stem, stem+"1", stem+"2", stem+"3", stem+"4")
	}
	return all
}()

type entry struct {
	name, value  string
	tag, version uint64
	expires      int64
	keys         string // each byte is a key of its header
	due          int64
}

func (e entry) deadline() int64 {
	if e.due != 0 && (e.expires == 0 || e.due < e.expires) {
		return e.due
	}
	return e.expires
}

// model is what a store should hold, in plain maps.
type model struct {
	stamp   ttlstore.Stamp
	entries map[string]entry
	blocks  map[uint64]string
}

func (m model) clone() model { return model{m.stamp, maps.Clone(m.entries), maps.Clone(m.blocks)} }

// sorted returns the entries that pass, in order of name.
func (m model) sorted(keep func(entry) bool) (kept []entry) {
	for _, name := range slices.Sorted(maps.Keys(m.entries)) {
		if keep(m.entries[name]) {
			kept = append(kept, m.entries[name])
		}
	}
	return kept
}

// agree compares every way to read v with the model, in which what expires at or before cutoff is absent.
func (m model) agree(t *rapid.T, v *ttlstore.View, cutoff int64) {
	live := func(e entry) bool { return e.expires == 0 || e.expires > cutoff }
	same := func(what string, records []ttlstore.Record, want []entry) {
		var got []entry
		for _, r := range records {
			value, err := v.Value(r)
			if err != nil || len(value) != r.Size {
				t.Fatalf("%s: %+v has value %q, %v", what, r, value, err)
			}
			got = append(got, entry{r.Name, string(value), r.Tag, r.Version, r.Expires, strings.Join(r.Keys(), ""), r.Due()})
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
		}
	}
	if v.Stamp() != m.stamp {
		t.Fatalf("stamp %+v, want %+v", v.Stamp(), m.stamp)
	}

	var found, lapsed, ranked []ttlstore.Record
	for _, name := range slices.Sorted(slices.Values(names)) {
		if r, ok := v.Get(name); ok {
			found = append(found, r)
		}
		if r, ok := v.Lapsed(name); ok {
			lapsed = append(lapsed, r)
		}
	}
	for r, ok := v.At(0); ok; r, ok = v.At(len(ranked)) {
		ranked = append(ranked, r)
	}
	same("Get", found, m.sorted(live))
	same("Lapsed", lapsed, m.sorted(func(e entry) bool { return !live(e) }))
	same("At", ranked, m.sorted(func(entry) bool { return true }))

	from, to := rapid.SampledFrom(names).Draw(t, "from"), rapid.SampledFrom(names).Draw(t, "to")
	within := m.sorted(func(e entry) bool { return live(e) && from <= e.name && e.name < to })
	same("Ascend", slices.Collect(v.Ascend(from, to)), within)
	slices.Reverse(within)
	same("Descend", slices.Collect(v.Descend(from, to)), within)
	if got := v.Count(from, to); got != len(within) {
		t.Fatalf("Count = %d, want %d", got, len(within))
	}
	if got, want := v.Rank(to), len(m.sorted(func(e entry) bool { return e.name < to })); got != want {
		t.Fatalf("Rank = %d, want %d", got, want)
	}

	after := rapid.Int64Range(0, cutoff+5).Draw(t, "after")
	expiring := m.sorted(func(e entry) bool { return e.deadline() > after })
	slices.SortStableFunc(expiring, func(a, b entry) int { return int(a.deadline() - b.deadline()) })
	same("Expiring", slices.Collect(v.Expiring(after)), expiring)

	var sum int64
	ahead := m.sorted(func(e entry) bool { return family(e.name) == family(from) && e.deadline() > cutoff })
	for _, e := range ahead {
		sum += e.deadline()
	}
	if got := v.Ahead(family(from)); got.Count != len(ahead) || got.Mean() != sum/int64(max(len(ahead), 1)) {
		t.Fatalf("Ahead has %d with the mean %d, want %d with the sum %d", got.Count, got.Mean(), len(ahead), sum)
	}

	m.agreeOnEntries(t, v, live)
	m.agreeOnBlocks(t, v)
}

func (m model) agreeOnEntries(t *rapid.T, v *ttlstore.View, live func(entry) bool) {
	bound := rapid.SampledFrom([]string{"", "p", "q", "r", "s"})
	from, to := bound.Draw(t, "from key"), bound.Draw(t, "to key")
	var want, forward, backward []ttlstore.Entry
	for _, key := range []string{"p", "q", "r"} {
		for _, e := range m.sorted(func(e entry) bool { return live(e) && from <= key && key < to && strings.Contains(e.keys, key) }) {
			want = append(want, ttlstore.Entry{Key: key, Name: e.name})
		}
	}
	for key, r := range v.Entries(ttlstore.Entry{Key: from}, to) {
		forward = append(forward, ttlstore.Entry{Key: key, Name: r.Name})
	}
	for key, r := range v.EntriesBackward(from, to) {
		backward = slices.Insert(backward, 0, ttlstore.Entry{Key: key, Name: r.Name})
	}
	if count := v.CountEntries(from, to); !slices.Equal(forward, want) || !slices.Equal(backward, want) || count != len(want) {
		t.Fatalf("entries: forward %q, backward %q, count %d; want %q", forward, backward, count, want)
	}
}

func (m model) agreeOnBlocks(t *rapid.T, v *ttlstore.View) {
	var next uint64
	for from := lastBlock + 1; from >= 0; from-- {
		if _, ok := m.blocks[uint64(from)]; ok || from > lastBlock {
			next = uint64(from)
		}
		number, data, err := v.Block(uint64(from))
		want, exists := m.blocks[next]
		if err != nil || exists != (data != nil) || exists && (number != next || string(data) != want) {
			t.Fatalf("Block(%d) = %d, %q, %v; the journal is %v", from, number, data, err, m.blocks)
		}
	}
}
