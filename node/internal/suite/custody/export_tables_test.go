package custody_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/ttlstore"
)

// rebuilt are the spaces that an import fills from other tables' records. The round trip compares them byte for byte.
var rebuilt = strings.Fields(`
	agent.identity agent.lineage agent.name conflict.order conflict.private conflict.sides conflict.waiting counter
	escalation.shelf flag.shelf mail.shelf function identity.role interest.matcher interest.usage label label.key library-code
	pattern.outcome.author pattern.record pattern.status proposal.of proposal.open recommendation.author recommendation.harmful
	recommendation.order recommendation.served run.change run.covered run.product run.writes script-usage session.member session.name
	task.dead task.dependant task.listed task.ready task.state fence fence.any fence.expiry`)

// staying are the spaces that no export has, by the reason.
var staying = map[string]string{
	"secrets":                                "identity.token identity.link identity.expiry cluster.invite signing",
	"one cluster's own settings and history": "policy redis.setting cluster.lacking cluster.redis reseal backup.begun backup.failure backup.good backup.ledger.failure import import.left request",
	"has an export of its own":               "audit.base audit.head audit.receipt",
	"hashed under the cluster's own key":     "erasure erasure.job erasure.ledger erasure.marks erasure.resealing erasure.veil erasure.work",
	"numbered anew by each cluster":          "db element identity.number",
	"leases and connections": `agent.generation agent.lease agent.offer agent.ready agent.unclaimed lock.claim lock.held lock.holder lock.lapse
		pubsub.name pubsub.subscriber run.key run.lapse run.open run.waiting task.lease task.returning`,
	"work in hand, and caches": `agent.clear agent.shred conflict.clear doc.mending element.drop hold.cursor hold.resume key.arrival key.arrival.end key.drop
		recommendation.clear run.forget script-turn session.clear session.end task.untold`,
}

func carried() (tables []string) {
	for _, c := range catalog.New().Cargo {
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
		if slices.Contains(listed, name) == slices.Contains(travelling, name) {
			t.Errorf("%s needs exactly one of these: an op.Cargo in its Feature, a place in rebuilt, or a reason in staying", name)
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
	ownCounters := strings.Fields("identity collection erasure erasure.job agent.request")
	compared := slices.DeleteFunc(slices.Concat(carried(), rebuilt), func(table string) bool { return slices.Contains(differing, table) })
	for r := range view.Ascend("", "\xff") {
		name := strings.Split(r.Name, "\x00")
		if !slices.Contains(compared, name[0]) || name[0] == "label" && !slices.Contains(compared, name[2]) || name[0] == "counter" && slices.Contains(ownCounters, name[1]) {
			continue
		}
		value, err := view.Value(r)
		if err != nil {
			s.t.Fatal(err)
		}
		all = append(all, fmt.Sprintf("%q tag %d until %d: %s", r.Name, r.Tag, r.Expires, value))
	}
	return all
}

func wantSame(t *testing.T, before, after []string) {
	t.Helper()
	for _, line := range before {
		if !slices.Contains(after, line) {
			t.Errorf("lost: %.700s", line)
		}
	}
	for _, line := range after {
		if !slices.Contains(before, line) {
			t.Errorf("new: %.700s", line)
		}
	}
}
