// Package tracking is the server's side of client-side caching: it knows which keys the
// clients of one member have cached, and tells them when the log changes one.
//
// Nothing here is replicated. Every member applies every write, so each looks after its own clients.
package tracking

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
)

const (
	// maxBytes bounds the keys that a member remembers. Each counts its name and keyOverheadBytes, once for each cache.
	maxBytes         = 128 << 20
	keyOverheadBytes = 128
	// evictedAtOnce keys go together, so that the largest cache is not looked for at each read.
	evictedAtOnce = 256
	// keysAtOnce keys are added or removed under one lock, for which the member's log may be waiting.
	keysAtOnce = 1024

	maxPrefixes = 100_000
)

// table is one member's caches, by the keys and prefixes that they track.
type table struct {
	active atomic.Bool // there is a client

	mu       sync.Mutex
	clients  map[redisproto.Cache]*client
	byKey    index // it may still have keys that their clients have lost; see forgetKeys
	byPrefix index
	lengths  map[int]int // how many prefixes of clients have each length
	prefixes int
	bytes    int
	maxBytes int
}

type client struct {
	redisproto.Cache
	redisproto.TrackingOptions
	keys  map[string]bool
	bytes int
}

func (c *client) broadcasts() bool { return len(c.Prefixes) > 0 }

// index finds clients by a name. Most names have one client, who then needs no set.
type index struct {
	first map[string]*client
	rest  map[string]map[*client]bool
}

func newIndex() index { return index{map[string]*client{}, map[string]map[*client]bool{}} }

func (x index) add(name string, c *client) {
	switch {
	case x.first[name] == c || x.rest[name][c]:
	case x.first[name] == nil:
		x.first[name] = c
	case x.rest[name] == nil:
		x.rest[name] = map[*client]bool{c: true}
	default:
		x.rest[name][c] = true
	}
}

func (x index) remove(name string, c *client) {
	if x.first[name] == c {
		delete(x.first, name)
	} else if delete(x.rest[name], c); len(x.rest[name]) == 0 {
		delete(x.rest, name)
	}
}

func (x index) appendTo(clients []*client, name string) []*client {
	if c := x.first[name]; c != nil {
		clients = append(clients, c)
	}
	for c := range x.rest[name] {
		clients = append(clients, c)
	}
	return clients
}

func newTable() *table {
	return &table{clients: map[redisproto.Cache]*client{}, byKey: newIndex(), byPrefix: newIndex(), lengths: map[int]int{}, maxBytes: maxBytes}
}

var tables = op.PerMember[table]{New: newTable}

// Observer returns a member's table, for op.Feature, and offers it to the member's doors.
func Observer(m *op.Member) op.Observer {
	t := tables.Of(m)
	*redisproto.Trackers.Of(m) = t
	return t
}

// Track implements redisproto.Tracker.
func (t *table) Track(cache redisproto.Cache, options redisproto.TrackingOptions) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.clients[cache]
	if c == nil {
		c = &client{Cache: cache, keys: map[string]bool{}}
	}
	if t.prefixes-len(c.Prefixes)+len(options.Prefixes) > maxPrefixes {
		return op.TooLarge("the clients of a member may track %d prefixes in all; use fewer and shorter ones", maxPrefixes)
	}
	t.setOptions(c, options)
	t.clients[cache] = c
	t.active.Store(true)
	return nil
}

func (t *table) setOptions(c *client, options redisproto.TrackingOptions) {
	for _, prefix := range c.Prefixes {
		t.byPrefix.remove(prefix, c)
		if t.lengths[len(prefix)]--; t.lengths[len(prefix)] == 0 {
			delete(t.lengths, len(prefix))
		}
	}
	for _, prefix := range options.Prefixes {
		t.byPrefix.add(prefix, c)
		t.lengths[len(prefix)]++
	}
	t.prefixes += len(options.Prefixes) - len(c.Prefixes)
	c.TrackingOptions = options
}

// Forget implements redisproto.Tracker.
func (t *table) Forget(cache redisproto.Cache) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.clients[cache]
	t.setOptions(c, redisproto.TrackingOptions{})
	t.forgetKeys(c)
	if delete(t.clients, cache); len(t.clients) == 0 {
		t.active.Store(false)
		t.byKey = newIndex() // an emptied map keeps its memory
	}
}

// Remember implements redisproto.Tracker.
func (t *table) Remember(cache redisproto.Cache, names [][]byte) (known []string) {
	for few := range slices.Chunk(names, keysAtOnce) {
		known = t.remember(cache, few, known)
	}
	return known
}

func (t *table) remember(cache redisproto.Cache, names [][]byte, known []string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.clients[cache]
	for _, word := range names {
		if len(word) > op.MaxKeyBytes { // no key has such a name
			continue
		}
		name := string(word)
		if c.keys[name] {
			known = append(known, name)
			continue
		}
		t.byKey.add(name, c)
		c.keys[name] = true
		t.weigh(c, len(name)+keyOverheadBytes)
		for t.bytes > t.maxBytes {
			t.evict()
		}
	}
	return known
}

func (t *table) weigh(c *client, bytes int) { c.bytes, t.bytes = c.bytes+bytes, t.bytes+bytes }

func (t *table) forgetKey(c *client, name string) {
	if c.keys[name] {
		t.byKey.remove(name, c)
		delete(c.keys, name)
		t.weigh(c, -len(name)-keyOverheadBytes)
	}
}

// forgetKeys takes little time. If the keys are many, a goroutine takes them out of the index afterwards.
func (t *table) forgetKeys(c *client) {
	lost := c.keys
	c.keys = map[string]bool{}
	t.weigh(c, -c.bytes)
	if len(lost) <= keysAtOnce {
		t.unindex(c, maps.Keys(lost))
		return
	}
	go func() {
		for few := range slices.Chunk(slices.Collect(maps.Keys(lost)), keysAtOnce) {
			t.mu.Lock()
			t.unindex(c, slices.Values(few))
			t.mu.Unlock()
		}
	}()
}

func (t *table) unindex(c *client, names iter.Seq[string]) {
	for name := range names {
		if !c.keys[name] { // or it has been read again
			t.byKey.remove(name, c)
		}
	}
}

// evict invalidates some keys of the client that has most, so that one client cannot take the others' room.
func (t *table) evict() {
	var largest *client
	for _, c := range t.clients {
		if largest == nil || c.bytes > largest.bytes {
			largest = c
		}
	}
	var names []string
	for name := range largest.keys {
		t.forgetKey(largest, name)
		if names = append(names, name); len(names) == evictedAtOnce {
			break
		}
	}
	largest.Invalidate(names)
}

func (t *table) invalidateAll(c *client) {
	t.forgetKeys(c)
	c.InvalidateAll()
}

// trackersOf returns the clients that track a key, by its name or by a prefix. It reuses room.
func (t *table) trackersOf(name string, room []*client) []*client {
	clients := slices.DeleteFunc(t.byKey.appendTo(room[:0], name), func(c *client) bool { return !c.keys[name] })
	for length := range t.lengths {
		if length <= len(name) {
			clients = t.byPrefix.appendTo(clients, name[:length])
		}
	}
	return clients
}

// Counts are the size of a member's table.
type Counts struct {
	// Items counts a key once for each client that tracks it.
	Items, Prefixes int
}

// Census counts what a member's own clients track.
func Census(m *op.Member) Counts {
	t := tables.Of(m)
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := Counts{Prefixes: t.prefixes}
	for _, c := range t.clients {
		counts.Items += len(c.keys)
	}
	return counts
}
