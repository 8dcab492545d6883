package resp

import (
	"math/rand/v2"
	"slices"
	"strings"

	"folkmoot/node/internal/door/resp/request"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// These bound the prefixes of one connection.
const (
	maxPrefixes    = 1000
	maxPrefixBytes = 256
)

var cachingRow = gate("client|caching", 3, clientFlags, "Track the next command's keys under OPTIN, or leave them out under OPTOUT.")

// trackingRequest is the options of one CLIENT TRACKING.
type trackingRequest struct {
	target                           *conn
	prefixes                         []string
	broadcast, optIn, optOut, noLoop bool
}

func (c *conn) clientTracking(args [][]byte) (reply.Reply, error) {
	q, err := c.parseTracking(args[1:])
	switch {
	case err != nil:
		return nil, err
	case is(args[0], "off"):
		c.stopTracking()
		return reply.OK, nil
	case !is(args[0], "on"):
		return nil, errSyntax
	}
	if err := c.checkModes(q); err != nil {
		return nil, err
	}
	return reply.OK, c.startTracking(q)
}

func (c *conn) parseTracking(args [][]byte) (q trackingRequest, err error) {
	for ; len(args) > 0; args = args[1:] {
		switch option := args[0]; {
		case is(option, "redirect") && len(args) > 1:
			if q.target != nil {
				return q, op.Invalid("A client can only redirect to a single other client")
			}
			args = args[1:]
			if q.target, err = c.redirectTarget(args[0]); err != nil {
				return q, err
			}
		case is(option, "prefix") && len(args) > 1:
			args = args[1:]
			if len(args[0]) > maxPrefixBytes || len(c.tracking.prefixes)+len(q.prefixes) >= maxPrefixes {
				return q, op.TooLarge("a connection may track %d prefixes, of %d bytes each; use fewer or shorter ones", maxPrefixes, maxPrefixBytes)
			}
			q.prefixes = append(q.prefixes, string(args[0]))
		case is(option, "bcast"):
			q.broadcast = true
		case is(option, "optin"):
			q.optIn = true
		case is(option, "optout"):
			q.optOut = true
		case is(option, "noloop"):
			q.noLoop = true
		default:
			return q, errSyntax
		}
	}
	return q, nil
}

// redirectTarget does not find another identity's connection, which must not be sent the names of this one's keys.
func (c *conn) redirectTarget(word []byte) (*conn, error) {
	id, ok := request.Int(word)
	if !ok {
		return nil, errNotInteger
	}
	target := c.server.clients.withID(int64(id))
	if target == nil || target != c && !c.isOwn(target) {
		return nil, op.Invalid("The client ID you want redirect to does not exist")
	}
	return target, nil
}

func (c *conn) checkModes(q trackingRequest) error {
	const again = " before disabling tracking for this client, and then re-enabling it with a different mode."
	switch t := c.tracking; {
	case !q.broadcast && q.prefixes != nil:
		return op.Invalid("PREFIX option requires BCAST mode to be enabled")
	case c.cache != nil && c.cache.broadcast != q.broadcast:
		return op.Invalid("You can't switch BCAST mode on/off" + again)
	case q.broadcast && (q.optIn || q.optOut):
		return op.Invalid("OPTIN and OPTOUT are not compatible with BCAST")
	case q.optIn && q.optOut:
		return op.Invalid("You can't specify both OPTIN mode and OPTOUT mode")
	case q.optIn && t.optOut || q.optOut && t.optIn:
		return op.Invalid("You can't switch OPTIN/OPTOUT mode" + again)
	}
	for i, prefix := range q.prefixes {
		if err := checkOverlap(prefix, c.tracking.prefixes, "an existing"); err != nil {
			return err
		}
		if err := checkOverlap(prefix, q.prefixes[i+1:], "another provided"); err != nil {
			return err
		}
	}
	return nil
}

func checkOverlap(prefix string, others []string, which string) error {
	for _, other := range others {
		if strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) {
			return op.Invalid("Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.", prefix, which, other)
		}
	}
	return nil
}

// startTracking also changes the options of a connection that tracks already. It keeps its keys and prefixes.
func (c *conn) startTracking(q trackingRequest) error {
	if q.broadcast && q.prefixes == nil {
		q.prefixes = []string{""}
	}
	next := tracking{optIn: q.optIn, optOut: q.optOut, caching: c.tracking.caching}
	next.prefixes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.tracking.prefixes, q.prefixes))))
	if q.noLoop {
		next.signature = rand.Uint64() | 1
	}
	target, redirect := c, int64(0)
	if q.target != nil {
		target, redirect = q.target, q.target.id
	}
	h, who := c.cache, c.who
	if h == nil {
		h = &cache{owner: c, target: target, broadcast: q.broadcast}
	}
	who.Signature = next.signature
	c.flush() // so that no invalidation overtakes the reply to an earlier HELLO
	if err := c.tracker().Track(h, redisproto.TrackingOptions{Who: who, Prefixes: next.prefixes}); err != nil {
		return err
	}
	if c.cache == nil {
		c.server.counts.Tracking.Add(1)
	}
	h.redirect(target)
	c.cache, c.redirect, c.tracking = h, redirect, next
	return nil
}

// caching is CLIENT CACHING as a step, which does not make the queue run: a client sends one before each read.
func (c *conn) caching(row *op.Row, args [][]byte) {
	c.answer(c.decide(row, (*conn).clientCaching, args))
}

func (c *conn) clientCaching(args [][]byte) (reply.Reply, error) {
	if c.cache == nil {
		return nil, op.Invalid("CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	}
	err := c.tracking.checkCaching(args[0])
	c.tracking.caching = c.tracking.caching || err == nil
	return reply.OK, err
}

func (t *tracking) checkCaching(word []byte) error {
	switch {
	case is(word, "yes") && !t.optIn:
		return op.Invalid("CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case is(word, "no") && !t.optOut:
		return op.Invalid("CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !is(word, "yes") && !is(word, "no"):
		return errSyntax
	}
	return nil
}

// redirectID is -1 if the connection does not track, and 0 if it does not redirect.
func (p *profile) redirectID() int64 {
	if p.cache == nil {
		return -1
	}
	return p.redirect
}

func (c *conn) getRedir([][]byte) (reply.Reply, error) { return reply.Int(c.redirectID()), nil }

func (c *conn) trackingInfo([][]byte) (reply.Reply, error) {
	t, on := c.tracking, c.cache != nil
	flags := reply.Set{}
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"off", !on}, {"on", on}, {"bcast", on && c.cache.broadcast},
		{"optin", t.optIn}, {"caching-yes", t.optIn && t.caching}, {"optout", t.optOut}, {"caching-no", t.optOut && t.caching},
		{"noloop", t.signature != 0}, {"broken_redirect", on && c.cache.isBroken()},
	} {
		if flag.set {
			flags = append(flags, reply.Text(flag.name))
		}
	}
	return reply.Map{
		reply.Text("flags"), flags, reply.Text("redirect"), reply.Int(c.redirectID()), reply.Text("prefixes"), reply.Texts(t.prefixes...),
	}, nil
}
