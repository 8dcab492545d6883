package streams

import (
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

// claiming is one XCLAIM or XAUTOCLAIM: its options, and then what it has done.
type claiming struct {
	minIdle       int64
	delivered     op.Instant
	deliveries    int64 // negative to go on counting
	justID, force bool
	lastID        id

	claimed, gone reply.Array
}

func newClaiming(tx *op.Tx, minIdle []byte, name string) (*claiming, error) {
	millis, err := command.Int(minIdle)
	if err != nil {
		return nil, op.Invalid("Invalid min-idle-time argument for %s", name)
	}
	return &claiming{minIdle: millis, delivered: tx.Now(), deliveries: -1}, nil
}

// claim gives the entry to c if it is idle enough. One that has left the stream stops being pending.
func (cl *claiming) claim(c *consumer, i id) {
	g, s := c.group, c.group.stream
	p, isPending := g.pending(i)
	e, exists := s.Get(entries.name(i))
	switch {
	case isPending && !exists:
		g.forget(p)
		cl.gone = append(cl.gone, i)
		return
	case isPending && s.since(p.delivered) < cl.minIdle, !isPending && (!exists || !cl.force):
		return
	case !isPending:
		p.deliveries = 1
	}

	if p.delivered = cl.delivered; cl.deliveries >= 0 {
		p.deliveries = cl.deliveries
	} else if !cl.justID {
		p.deliveries++
	}
	if c.take(p); cl.justID {
		cl.claimed = append(cl.claimed, i)
	} else {
		cl.claimed = append(cl.claimed, s.entryReply(e))
	}
}

func xclaim(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	g, err := writeStream(tx, args[0]).requireGroup(args)
	if err != nil {
		return nil, err
	}
	cl, err := newClaiming(tx, args[3], "XCLAIM")
	if err != nil {
		return nil, err
	}
	ids, _ := parseIDs(args[4:]) // the first word that is no id starts the options
	if err := cl.parseOptions(tx, args[4+len(ids):]); err != nil {
		return nil, err
	}
	if g.delivered.before(cl.lastID) {
		g.delivered = cl.lastID
		g.put()
	}
	c, err := g.join(args[2])
	if err != nil {
		return nil, err
	}
	for _, i := range ids {
		cl.claim(c, i)
	}
	c.touch(len(cl.claimed) > 0)
	return cl.claimed, g.stream.saveGroups()
}

var numericClaimOptions = map[string]string{"idle": "IDLE", "time": "TIME", "retrycount": "RETRYCOUNT"}

func (cl *claiming) parseOptions(tx *op.Tx, rest [][]byte) (err error) {
	now := tx.Time().UnixMilli()
	at := now
	for ; len(rest) > 0; rest = rest[1:] {
		switch option := command.Option(rest[0]); {
		case option == "force":
			cl.force = true
		case option == "justid":
			cl.justID = true
		case option == "lastid" && len(rest) > 1:
			rest = rest[1:]
			if cl.lastID, err = parseID(rest[0], 0); err != nil {
				return err
			}
		case numericClaimOptions[option] != "" && len(rest) > 1:
			rest = rest[1:]
			switch n, err := command.Int(rest[0]); {
			case err != nil:
				return op.Invalid("Invalid %s option argument for XCLAIM", numericClaimOptions[option])
			case option == "idle":
				at = now - n
			case option == "time":
				at = n
			default:
				cl.deliveries = n
			}
		default:
			return op.Invalid("Unrecognized XCLAIM option '%.1024s'", rest[0])
		}
	}
	if 0 <= at && at <= now { // any other time counts as now, since the client's clock may be off
		cl.delivered = op.Instant(at + tx.Offset())
	}
	return nil
}

func xautoclaim(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	const triesEach = 10 // pending entries looked at, for each that is asked for
	cl, err := newClaiming(tx, args[3], "XAUTOCLAIM")
	if err != nil {
		return nil, err
	}
	start, err := parseStart(args[4])
	if err != nil {
		return nil, err
	}
	count, err := cl.parseAutoOptions(args[5:])
	if err != nil {
		return nil, err
	}
	g, err := writeStream(tx, args[0]).requireGroup(args)
	if err != nil {
		return nil, err
	}
	c, err := g.join(args[2])
	if err != nil {
		return nil, err
	}

	next, tries := minID, min(count*triesEach, maxDelivered)
	for e := range g.stream.Ascend(g.pendingIndex().between(start, maxID)) {
		if tries--; tries < 0 || int64(len(cl.claimed)+len(cl.gone)) == count {
			next = idOf(e.Name)
			break
		}
		cl.claim(c, idOf(e.Name))
	}
	c.touch(len(cl.claimed) > 0)
	return reply.Array{next, cl.claimed, cl.gone}, g.stream.saveGroups()
}

func (cl *claiming) parseAutoOptions(rest [][]byte) (count int64, err error) {
	for count = 100; len(rest) > 0; rest = rest[1:] {
		switch option := command.Option(rest[0]); {
		case option == "justid":
			cl.justID = true
		case option == "count" && len(rest) > 1:
			rest = rest[1:]
			if count, err = command.Int(rest[0]); err != nil || count < 1 || count > math.MaxInt64/idBytes {
				return 0, op.Invalid("COUNT must be > 0")
			}
		default:
			return 0, command.ErrSyntax
		}
	}
	return count, nil
}
