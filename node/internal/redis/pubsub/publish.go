package pubsub

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

const messageTopic = "message"

// SwitchMaster is the channel on which Sentinel clients hear that they must use another address.
const SwitchMaster = "+switch-master"

// encodeMessage gives the data of a message's event: its channel's nameKey, and then its text.
func encodeMessage(nameKey string, text []byte) []byte {
	return append(append(make([]byte, 0, len(nameKey)+len(text)), nameKey...), text...)
}

// isReserved reports whether clients take a channel's messages for the server's own word.
// Sentinel clients would send their tokens to any address that +switch-master named.
func isReserved(name string) bool {
	return strings.HasPrefix(name, keyspace.KeyspacePrefix) || strings.HasPrefix(name, keyspace.KeyeventPrefix) || name == SwitchMaster
}

func (k kind) publish(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if err := k.checkNames(args[:1]); err != nil {
		return nil, err
	}
	if err := keyspace.CheckSize(tx, uint64(len(args[1]))); err != nil {
		return nil, err
	}
	nameInTrail(tx, args[0])
	name := string(args[0])
	if isReserved(name) {
		return nil, op.Denied("only the server publishes keyspace notifications and +switch-master; use another channel")
	}
	key, receivers := k.nameKey(name), receivers{tx: tx, self: cluster.Raft(tx.Member()).ID()}
	for s := range named(tx, key) {
		receivers.add(s)
	}
	if k == channel {
		patterns := &Broker.Of(tx.Member()).compiled
		for s := range named(tx, pattern.key()) {
			if patterns.get(s.name).Match(name) {
				receivers.add(s)
			}
		}
	}
	if receivers.any {
		tx.Emit(messageTopic, encodeMessage(key, args[1]))
	}
	return receivers.reached, nil
}

// receivers tallies the subscriptions that one message is for.
type receivers struct {
	tx      *op.Tx
	self    string
	members roster // nil until a subscription is on another member
	any     bool
	reached reply.Int
}

func (r *receivers) add(s subscription) {
	member := memberOf(s.subscriber)
	if member != r.self && r.members == nil {
		r.members = rosterOf(r.tx)
	}
	r.tx.Address(member)
	r.any, r.reached = true, r.reached+reply.Flag(member == r.self || r.members[member])
}

// compiled holds the patterns that were used lately.
type compiled struct {
	mu     sync.Mutex
	byText map[string]*redisproto.Glob
}

func (c *compiled) get(text string) *redisproto.Glob {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byText[text] == nil {
		if c.byText == nil || len(c.byText) > maxPatterns {
			c.byText = map[string]*redisproto.Glob{}
		}
		c.byText[text], _ = redisproto.CompileGlob(text) // it is within maxPatternBytes
	}
	return c.byText[text]
}

// active yields, once each, the names that have a subscriber within reach.
func (k kind) active(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		members, last, started := rosterOf(tx), "", false
		for s := range named(tx, k.key()) {
			if started && s.name == last || !members.reaches(s) {
				continue
			}
			if last, started = s.name, true; !yield(s.name) {
				return
			}
		}
	}
}

func (k kind) list(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) > 1 {
		_, subcommand, _ := strings.Cut(tx.Call.Row.Name, "|")
		return nil, op.Invalid("unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", strings.ToUpper(subcommand))
	}
	if err := pattern.checkNames(args); err != nil {
		return nil, err
	}
	filter := "*"
	if len(args) == 1 {
		filter = string(args[0])
	}
	matcher, _ := redisproto.CompileGlob(filter) // its size was checked
	var names []string
	for name := range k.active(tx) {
		if matcher.Match(name) && maySee(tx, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return reply.Texts(names...), nil
}

// maySee hides a channel whose name holds that of a key which the caller may not read.
func maySee(tx *op.Tx, name string) bool {
	_, key, found := strings.Cut(name, "__:")
	return !found || !strings.HasPrefix(name, keyspace.KeyspacePrefix) || keyspace.MayKnowName(tx, key)
}

func (k kind) count(tx *op.Tx, names [][]byte) (reply.Reply, error) {
	if err := k.checkNames(names); err != nil {
		return nil, err
	}
	members, counts := rosterOf(tx), reply.Array{}
	for _, name := range names {
		count := 0
		for member, reachable := range members {
			if reachable && maySee(tx, string(name)) {
				count += byName.Count(tx, table.Prefix(k.nameKey(string(name))+member+"/"))
			}
		}
		counts = append(counts, reply.Bulk(name), reply.Int(count))
	}
	return counts, nil
}

func countPatterns(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	return reply.Int(len(slices.Collect(pattern.active(tx)))), nil
}
