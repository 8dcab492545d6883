package custody_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/table"
	"folkmoot/ttlstore"
)

// rebuilt are the spaces that an import fills from other tables' records. The round trip compares them byte for byte.
var rebuilt = strings.Fields(`
	access.changed counter interest.matcher interest.usage library-code pattern.record pattern.record.tagged restriction restriction.expiry
	run.change run.writes script-usage task.context`)

// staying are the spaces that no export has, by the reason, unless their tables' declarations give one.
var staying = map[string]string{
	"travels as its records":                 "table.bundle",
	"secrets":                                "identity.link cluster.invite cluster.reissue cluster.token signing signing.handover",
	"one cluster's own settings and history": "format policy redis.setting cluster.lacking cluster.redis cluster.removed reseal backup.begun backup.failure backup.good backup.ledger.failure import import.left",
	"made again by each cluster's embedder":  "embedder vector vector.model vector.pruning vector.queue vector.refused vector.requeued vector.requeueing vector.retrying",
	"has an export of its own":               "audit.base audit.forwarded audit.forwarder audit.head audit.receipt",
	"hashed under the cluster's own key":     "erasure erasure.job erasure.keyrules erasure.ledger erasure.marks erasure.resealing erasure.removal erasure.work",
	"numbered anew by each cluster":          "db element element.run identity.number",
	"leases and connections":                 "agent.offer identity.seen key.alarm pubsub.name pubsub.subscriber",
	"work in hand, and caches":               "element.drop element.gap element.trim element.unpack hold.cursor hold.resume ft.drop key.drop pattern.pair.stale script-turn table.bundling table.orphans table.retention task.untold test.cleaning",
	"found again from what travels":          "doc.prints key.fields restriction.suspending",
}

func carried() (tables []string) {
	for _, c := range table.Exporters() {
		tables = append(tables, c.Table)
	}
	return tables
}

func TestEveryTableIsAccountedFor(t *testing.T) {
	t.Parallel()
	listed := slices.Clone(rebuilt)
	for _, names := range staying {
		listed = append(listed, strings.Fields(names)...)
	}
	spaces, travelling := table.Names(), carried()
	for _, name := range spaces {
		accounted := slices.Contains(listed, name) || table.NotExported(name) != ""
		if !accounted && !slices.Contains(travelling, name) || slices.Contains(listed, name) && slices.Contains(travelling, name) {
			t.Errorf("%s needs exactly one of these: an export, a place in rebuilt, or a reason to stay", name)
		}
	}
	for _, name := range listed {
		if !slices.Contains(spaces, name) {
			t.Errorf("%s is listed, and there is no such table", name)
		}
	}
}

// stored stops the member, and returns every record of the tables that an import should make the same.
func (s site) stored() (all []string) {
	s.Stop()
	dir, err := datadir.Open(s.Config.DataDir, "")
	if err != nil {
		s.t.Fatal(err)
	}
	defer dir.Close()
	store, err := ttlstore.Open(dir.Path(datadir.StoreFile), ttlstore.Options{Sealer: dir.Keyring})
	if err != nil {
		s.t.Fatal(err)
	}
	defer store.Close()
	view, err := store.View(0)
	if err != nil {
		s.t.Fatal(err)
	}
	defer view.Close()

	// The first hold numbers that each cluster gives out for itself, and the rest lapse.
	differing := strings.Fields("identity identity.spawned key library lock presence agent.request")
	ownCounters := strings.Fields("identity collection erasure erasure.job agent.request ft.index")
	compared := slices.DeleteFunc(slices.Concat(carried(), rebuilt), func(table string) bool { return slices.Contains(differing, table) })
	for r := range view.Ascend("", "\xff") {
		name := strings.Split(r.Name, "\x00")
		if !slices.Contains(compared, name[0]) || name[0] == "counter" && slices.Contains(ownCounters, name[1]) {
			continue
		}
		value, err := view.Value(r)
		if err != nil {
			s.t.Fatal(err)
		}
		all = append(all, fmt.Sprintf("%q tag %d until %d, header %+v: %q", r.Name, r.Tag, r.Expires, r.Header, value))
	}
	return all
}

func wantSame(t *testing.T, before, after []string) {
	t.Helper()
	nodetest.WantSame(t, before, after, "lost: %.700s", "new: %.700s")
}
