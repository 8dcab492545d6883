package streams

import (
	"cmp"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/table"
)

func streamInfo(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := readStream(tx, args[0])
	if !s.Exists() {
		return nil, command.ErrNoSuchKey
	}
	counts := s.census()
	info := reply.Map{
		reply.Text("length"), reply.Int(counts.length),
		// There is no such tree, but typed clients demand the fields.
		reply.Text("radix-tree-keys"), reply.Int(0),
		reply.Text("radix-tree-nodes"), reply.Int(0),
		reply.Text("last-generated-id"), s.last,
		reply.Text("max-deleted-entry-id"), s.maxDeleted,
		reply.Text("entries-added"), reply.Int(s.added),
		reply.Text("recorded-first-entry-id"), counts.first,
	}
	if len(args) == 1 {
		return append(info,
			reply.Text("groups"), reply.Int(s.Count(table.Prefix(groupPrefix))),
			reply.Text("first-entry"), firstOrNull(s.entryReplies(s.Ascend(entries.all()), 1)),
			reply.Text("last-entry"), firstOrNull(s.entryReplies(s.Descend(entries.all()), 1)),
		), nil
	}

	count, err := parseFull(args[1:])
	if err != nil {
		return nil, err
	}
	var groups reply.Array
	for g := range s.groups() {
		groups = append(groups, g.fullInfo(counts, count))
	}
	return append(info, reply.Text("entries"), s.entryReplies(s.Ascend(entries.all()), count), reply.Text("groups"), groups), nil
}

func firstOrNull(items reply.Array) reply.Reply {
	if len(items) == 0 {
		return reply.Null{}
	}
	return items[0]
}

// parseFull reads FULL [COUNT n], and returns how many items each list may have.
func parseFull(words [][]byte) (int64, error) {
	const usual = 10
	switch full := command.Option(words[0]) == "full"; {
	case full && len(words) == 1:
		return usual, nil
	case !full || len(words) != 3 || command.Option(words[1]) != "count":
		return 0, command.BadSubcommand("XINFO", "STREAM")
	}
	count, err := command.Int(words[2])
	if count < 0 {
		count = usual
	}
	return cmp.Or(count, unlimited), err
}

func (g *group) progressInfo(counts census) reply.Map {
	lag, known := g.lag(counts)
	return reply.Map{
		reply.Text("last-delivered-id"), g.delivered,
		reply.Text("entries-read"), intOrNull(g.read, g.read != unknown),
		reply.Text("lag"), intOrNull(lag, known),
	}
}

func intOrNull(n int64, known bool) reply.Reply {
	if !known {
		return reply.Null{}
	}
	return reply.Int(n)
}

func (g *group) fullInfo(counts census, most int64) reply.Map {
	var pendings, consumers reply.Array
	for p := range limited(g.pendingOn(g.pendingIndex().all(), 0), most) {
		pendings = append(pendings, reply.Array{p.id, reply.Bulk(p.ownerName), g.stream.wallMillis(p.delivered), reply.Int(p.deliveries)})
	}
	for c := range g.consumers() {
		consumers = append(consumers, c.fullInfo(most))
	}
	info := append(reply.Map(reply.Texts("name", g.name)), g.progressInfo(counts)...)
	return append(info, reply.Text("pel-count"), reply.Int(g.pendingCount()), reply.Text("pending"), pendings, reply.Text("consumers"), consumers)
}

func (c *consumer) fullInfo(most int64) reply.Map {
	s := c.group.stream
	var pendings reply.Array
	for p := range limited(c.group.pendingOn(c.owned().all(), 0), most) {
		pendings = append(pendings, reply.Array{p.id, s.wallMillis(p.delivered), reply.Int(p.deliveries)})
	}
	return reply.Map{
		reply.Text("name"), reply.Text(c.name),
		reply.Text("seen-time"), s.wallMillis(c.seen),
		reply.Text("active-time"), c.ifEverActive(s.wallMillis(c.active)),
		reply.Text("pel-count"), reply.Int(c.pendingCount()),
		reply.Text("pending"), pendings,
	}
}

func (c *consumer) ifEverActive(millis reply.Int) reply.Int {
	if c.active == op.Never {
		return -1
	}
	return millis
}

func (s *stream) wallMillis(t op.Instant) reply.Int { return reply.Int(s.tx.Wall(t).UnixMilli()) }

func groupsInfo(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := readStream(tx, args[0])
	if !s.Exists() {
		return nil, command.ErrNoSuchKey
	}
	counts, groups := s.census(), reply.Array{}
	for g := range s.groups() {
		groups = append(groups, append(reply.Map{
			reply.Text("name"), reply.Text(g.name),
			reply.Text("consumers"), reply.Int(s.Count(table.Prefix(g.consumerPrefix()))),
			reply.Text("pending"), reply.Int(g.pendingCount()),
		}, g.progressInfo(counts)...))
	}
	return groups, nil
}

func consumersInfo(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := readStream(tx, args[0])
	if !s.Exists() {
		return nil, command.ErrNoSuchKey
	}
	g, err := s.namedGroup(args)
	if err != nil {
		return nil, err
	}
	var consumers reply.Array
	for c := range g.consumers() {
		consumers = append(consumers, reply.Map{
			reply.Text("name"), reply.Text(c.name),
			reply.Text("pending"), reply.Int(c.pendingCount()),
			reply.Text("idle"), reply.Int(s.since(c.seen)),
			reply.Text("inactive"), c.ifEverActive(reply.Int(s.since(c.active))),
		})
	}
	return consumers, nil
}
