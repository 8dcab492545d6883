package resp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"folkmoot/node/internal/door/resp/request"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/tiers"
)

// clients is the member's open connections.
type clients struct {
	mu   sync.Mutex
	byID map[int64]*conn
}

func (cs *clients) add(c *conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.byID[c.id] = c
}

func (cs *clients) remove(c *conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.byID, c.id)
}

// withID returns a connection, or nil.
func (cs *clients) withID(id int64) *conn {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.byID[id]
}

// filter chooses connections.
type filter func(*conn) bool

// matching returns the connections that pass every filter, oldest first.
func (cs *clients) matching(filters ...filter) []*conn {
	cs.mu.Lock()
	all := slices.Collect(maps.Values(cs.byID))
	cs.mu.Unlock()
	for _, keep := range filters {
		all = slices.DeleteFunc(all, func(c *conn) bool { return !keep(c) })
	}
	slices.SortFunc(all, func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
	return all
}

// The path decides who may reach the connections of other identities.
var (
	// seesAllRow answers OK to a caller who may list them, and refuses nobody.
	seesAllRow = &op.Row{Spec: op.Spec{Name: "client.sees_all", Tier: tiers.Observer, Unconfirmed: true, Unlisted: true}, Run: func(tx *op.Tx) (reply.Reply, error) {
		if othersRow.Need().Check(tx.Caller.Subject, "") != nil {
			return reply.Encoded{}, nil
		}
		return reply.OK, nil
	}}
	// othersRow takes the identities whose connections are to be closed or unblocked.
	othersRow = &op.Row{Spec: op.Spec{Name: "client.interrupt_others", Tier: tiers.Steward, Here: true, Unlisted: true}, Run: func(tx *op.Tx) (reply.Reply, error) {
		for _, name := range tx.Call.Args {
			tx.Trace.Resources = append(tx.Trace.Resources, op.Resource("identity", string(name)))
		}
		return reply.OK, nil
	}}
)

// isOwn reports whether another connection is of this one's identity.
func (c *conn) isOwn(other *conn) bool { return c.sameIdentity(other.shown.Load()) }

func (p *profile) sameIdentity(other *profile) bool {
	return other.who.Name == p.who.Name && (other.who.Name != "" || other.who.Loopback)
}

func (c *conn) mayInterrupt(targets []*conn) error {
	others := map[string]bool{}
	for _, target := range targets {
		if !c.isOwn(target) {
			others[target.shown.Load().user()] = true
		}
	}
	if len(others) == 0 {
		return nil
	}
	call := op.Call{Row: othersRow}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		call.Args = append(call.Args, []byte(name))
	}
	_, err := op.DoOne(c.ctx, c.server.path, c.who, call)
	return err
}

func (p *profile) user() string { return cmp.Or(p.who.Name, "default") }

// show lets other goroutines see the profile as it is now.
func (c *conn) show() {
	shown := c.profile
	c.shown.Store(&shown)
}

// describe gives the line of CLIENT LIST. What Folkmoot does not measure is left out.
func (c *conn) describe() string {
	p, queued, age := c.shown.Load(), c.queued.Load(), time.Since(c.opened)
	var flags string
	tracks := p.cache != nil
	for i, set := range []bool{
		p.isSubscribed(), queued >= 0, c.blocked.Load() != nil,
		tracks, tracks && p.cache.isBroken(), tracks && p.cache.broadcast, p.stale, p.noEvict, p.noTouch,
	} {
		if set {
			flags += "PxbtRBreT"[i : i+1]
		}
	}
	command := "NULL"
	if row := c.lastRow.Load(); row != nil {
		command = row.Name
	}
	return fmt.Sprintf(
		"id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d omem=%d cmd=%s user=%s redir=%d watch=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), p.name, age/time.Second, max(age-time.Duration(c.lastHeard.Load()), 0)/time.Second, cmp.Or(flags, "N"), p.db,
		p.subscriptions.Channels, p.subscriptions.Patterns, p.subscriptions.Shards, queued, c.out.waiting(), command,
		p.user(), p.redirectID(), c.watched.Load(), p.protocolVersion(), p.libraryName, p.libraryVersion,
	)
}

func (c *conn) clientInfo([][]byte) (reply.Reply, error) { return reply.Verbatim(c.describe()), nil }

func (c *conn) clientList(args [][]byte) (reply.Reply, error) {
	filters, err := listFilters(args)
	if err != nil {
		return nil, err
	}
	if seesAll, err := op.DoOne(c.ctx, c.server.path, c.who, op.Call{Row: seesAllRow}); err != nil {
		return nil, err
	} else if len(seesAll) == 0 {
		filters = append(filters, c.isOwn)
	}
	var lines strings.Builder
	for _, other := range c.server.clients.matching(filters...) {
		lines.WriteString(other.describe())
	}
	return reply.Verbatim(lines.String()), nil
}

func listFilters(args [][]byte) ([]filter, error) {
	switch {
	case len(args) == 0:
		return nil, nil
	case len(args) == 2 && is(args[0], "type"):
		keep, err := ofType(args[1])
		return []filter{keep}, err
	case len(args) >= 2 && is(args[0], "id"):
		ids := map[int64]bool{}
		for _, word := range args[1:] {
			id, ok := request.Int(word)
			if !ok {
				return nil, op.Invalid("Invalid client ID")
			}
			ids[int64(id)] = true
		}
		return []filter{func(c *conn) bool { return ids[c.id] }}, nil
	}
	return nil, errSyntax
}

func ofType(word []byte) (filter, error) {
	switch {
	case is(word, "normal"), is(word, "pubsub"):
		return func(c *conn) bool { return c.shown.Load().isSubscribed() == is(word, "pubsub") }, nil
	case is(word, "master"), is(word, "replica"), is(word, "slave"): // members do not use this door
		return func(*conn) bool { return false }, nil
	}
	return nil, op.Invalid("Unknown client type '%.128s'", word)
}
