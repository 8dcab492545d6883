package resp

import (
	"slices"
	"sync"

	"folkmoot/node/internal/op/reply"
)

const (
	// invalidateChannel is where a subscriber in RESP2 gets the invalidations that are redirected to it.
	invalidateChannel = "__redis__:invalidate"
	// maxHeldBytes of names may wait for a reply. Past that, the whole cache is invalidated instead.
	maxHeldBytes = 1 << 20
)

// cache implements redisproto.Cache for a connection that tracks keys.
//
// A key is remembered before it is read, so its invalidation can be ready before the read's reply is.
// A client that got the two in that order would keep the old value for good. So while
// a connection's calls are running, its invalidations are held, and they follow the replies.
type cache struct {
	owner     *conn
	broadcast bool

	mu     sync.Mutex
	target *conn // that gets the invalidations: the owner, unless they are redirected
	broken bool  // the target has gone, or is another identity's now

	holding bool
	// A call may wait for ever, so then only the keys that it reads are held, which are in awaited.
	// Those that map to true may be in the cache already, so they are sent at once as well.
	awaited map[string]bool
	held    invalidation
}

// invalidation is some keys, or all.
type invalidation struct {
	names []string
	bytes int
	all   bool
}

func (v *invalidation) add(more invalidation) {
	v.names = append(v.names, more.names...)
	for _, name := range more.names {
		v.bytes += len(name) + wordOverheadBytes
	}
	if v.all || more.all || v.bytes > maxHeldBytes {
		*v = invalidation{all: true}
	}
}

// Invalidate implements redisproto.Cache.
func (h *cache) Invalidate(names []string) { h.invalidate(invalidation{names: names}) }

// InvalidateAll implements redisproto.Cache.
func (h *cache) InvalidateAll() { h.invalidate(invalidation{all: true}) }

// Drop implements redisproto.Cache.
func (h *cache) Drop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.owner.kill()
	if h.owner.shown.Load().sameIdentity(h.target.shown.Load()) {
		h.target.kill()
	}
}

func (h *cache) invalidate(v invalidation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holding {
		h.held.add(v)
		return
	}
	if len(h.awaited) > 0 {
		later := invalidation{all: v.all}
		v.names = slices.DeleteFunc(v.names, func(name string) bool {
			cached, awaited := h.awaited[name]
			if awaited {
				later.names = append(later.names, name)
			}
			return awaited && !cached
		})
		h.held.add(later)
	}
	h.push(h.encode(v))
}

// hold keeps every invalidation back, until release.
func (h *cache) hold() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holding = true
}

// holdOnly narrows hold to the keys of a call that may wait. Of those, known were read before.
func (h *cache) holdOnly(keys [][]byte, known []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holding, h.awaited = false, make(map[string]bool, len(keys))
	for _, name := range keys {
		h.awaited[string(name)] = false
	}
	for _, name := range known {
		h.awaited[name] = true
	}
	h.push(h.encode(h.held)) // It may concern earlier reads, so it cannot wait, or this one, so it stays held too.
}

// release sends the owner's replies, and then what was held. It returns how many bytes are unsent.
// Only the owner's goroutine may call it.
func (h *cache) release() (unsent int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.owner
	to, messages := h.encode(h.held)
	h.holding, h.awaited, h.held = false, nil, invalidation{}
	if to == c { // in one write, so that a client which has the reply to its own write has the invalidation too
		c.replies, messages = append(c.replies, messages...), nil
	}
	unsent = c.sendBuffered()
	h.push(to, messages)
	return unsent
}

func (h *cache) push(to *conn, messages []byte) {
	if len(messages) > 0 {
		to.Push(messages, nil)
		to.Flush(false)
	}
}

// encode returns the messages of an invalidation, and who is to get them. A connection in RESP2 gets none unless it is subscribed.
func (h *cache) encode(v invalidation) (to *conn, messages []byte) {
	if !v.all && len(v.names) == 0 {
		return nil, nil
	}
	own, target := h.owner.shown.Load(), h.target.shown.Load()
	if h.broken = h.broken || h.target != h.owner && (h.target.ctx.Err() != nil || !own.sameIdentity(target)); h.broken {
		if own.format == reply.RESP3 {
			messages = reply.Push{reply.Text("tracking-redir-broken"), reply.Int(h.target.id)}.AppendTo(nil, own.format)
		}
		return h.owner, messages
	}
	head := reply.Push{reply.Text("invalidate")}
	if target.format == reply.RESP2 {
		if h.target == h.owner && own.redirect == 0 || !target.isSubscribed() {
			return nil, nil
		}
		head = reply.Push{reply.Text("message"), reply.Text(invalidateChannel)}
	}
	switch {
	case v.all:
		messages = append(head, reply.Null{}).AppendTo(nil, target.format)
	case h.broadcast:
		messages = append(head, reply.Texts(v.names...)).AppendTo(nil, target.format)
	default:
		for _, name := range v.names {
			messages = append(head, reply.Texts(name)).AppendTo(messages, target.format)
		}
	}
	return h.target, messages
}

func (h *cache) redirect(target *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.target, h.broken = target, false
}

func (h *cache) isBroken() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.broken
}
