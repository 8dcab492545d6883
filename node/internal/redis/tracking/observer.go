package tracking

import (
	"slices"
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
)

// maxNotices bounds the pairs of a key and a client that are judged for one entry, which
// holds up the member's log meanwhile. Past it, every client's cache is emptied instead.
const maxNotices = 250_000

// Applied implements op.Observer.
func (t *table) Applied(tx *op.Tx, effects op.Effects) {
	if !t.active.Load() {
		return
	}
	all, rights := keyspace.AllRevised(tx, effects), identity.RightsChangesIn(effects)
	t.mu.Lock()
	defer t.mu.Unlock()
	r := round{table: t, tx: tx, due: map[*client][]string{}, emptied: map[*client]bool{}, readers: map[op.Principal]*keyspace.Reader{}}
	if all = all || !r.gather(effects); all || rights.Any() {
		for _, c := range t.clients {
			if all || rights.Concern(c.Who) {
				r.emptied[c] = true
			}
		}
	}
	r.send()
}

// Rebuild empties every cache, since a snapshot stands for changes that the member never saw.
func (t *table) Rebuild(*op.Tx) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.clients {
		t.invalidateAll(c)
	}
}

// LostTouch implements op.Informant. A client empties its cache when its connection closes, and turns to another member.
func (t *table) LostTouch() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.clients {
		c.Drop()
	}
}

// round is the invalidations of one entry.
type round struct {
	table *table
	tx    *op.Tx

	due     map[*client][]string
	emptied map[*client]bool
	readers map[op.Principal]*keyspace.Reader // nil for one who has no rights
}

// gather works out who hears of which key. It reports false if there are too many.
func (r *round) gather(effects op.Effects) bool {
	var clients []*client
	notices := 0
	for signature, part := range effects.BySignature() {
		for key := range keyspace.Revisions(r.tx, part) {
			clients = r.table.trackersOf(key.Name, clients)
			if notices += len(clients); notices > maxNotices {
				return false
			}
			for _, c := range clients {
				// A client's own change leaves the key tracked, since the same call may have read it again.
				if signature == 0 || signature != c.Who.Signature {
					r.table.forgetKey(c, key.Name)
					r.judge(c, key)
				}
			}
		}
	}
	return true
}

// judge tells a client of a change only if it may read the key, or could until now. That holds for a key
// that it named too: its read may have been refused, and then it must not learn when the key changes.
func (r *round) judge(c *client, key keyspace.Revision) {
	reader := r.reader(c.Who)
	if reader == nil {
		return
	}
	may := reader.MayOpen
	if c.broadcasts() {
		may = reader.MayRead
	}
	switch {
	case !may(key.Name, key.Before) && !may(key.Name, key.After):
	case c.broadcasts() && !reader.MayHearUnasked(key.Name):
		r.emptied[c] = true
	default:
		r.due[c] = append(r.due[c], strings.Clone(key.Name))
	}
}

func (r *round) reader(who op.Principal) *keyspace.Reader {
	who.Signature = 0
	reader, known := r.readers[who]
	if !known {
		policy, _ := identity.CurrentPolicy(r.tx)
		if caller, err := identity.Resolve(r.tx, who, policy); err == nil && caller.Only == "" {
			reader = new(keyspace.ReaderOf(r.tx, caller))
		}
		r.readers[who] = reader
	}
	return reader
}

func (r *round) send() {
	for c := range r.emptied {
		r.table.invalidateAll(c)
	}
	for c, names := range r.due {
		if !r.emptied[c] {
			slices.Sort(names)
			c.Invalidate(slices.Compact(names))
		}
	}
}
