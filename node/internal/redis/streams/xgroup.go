package streams

import (
	"cmp"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

var (
	errNoStream  = op.Invalid("The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.")
	errBusyGroup = &op.Error{Kind: op.KindConflict, Code: "BUSYGROUP", Message: "Consumer Group name already exists"}
)

func createGroup(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	read, mayCreate, err := parseGroupOptions(args[3:], "CREATE")
	if err != nil {
		return nil, err
	}
	s := writeStream(tx, args[0])
	switch {
	case !s.Exists() && !mayCreate:
		return nil, errNoStream
	case len(args) > 6:
		return nil, command.BadSubcommand("XGROUP", "CREATE")
	}
	delivered := s.last
	if string(args[2]) != "$" {
		delivered, err = parseID(args[2], 0)
	}
	if err := cmp.Or(err, checkName("group", args[1])); err != nil {
		return nil, err
	}
	if s.group(args[1]) != nil {
		return nil, errBusyGroup
	}
	g := group{stream: s, name: string(args[1]), number: s.nextNumber(), delivered: delivered, read: min(read, s.added)}
	g.put()
	return reply.OK, s.save("xgroup-create")
}

func setGroupID(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	read, _, err := parseGroupOptions(args[3:], "SETID")
	if err != nil {
		return nil, err
	}
	g, err := groupToManage(tx, args)
	if err != nil {
		return nil, err
	}
	if len(args) > 5 {
		return nil, command.BadSubcommand("XGROUP", "SETID")
	}
	g.delivered, g.read = g.stream.last, min(read, g.stream.added)
	if string(args[2]) != "$" {
		if g.delivered, err = parseBound(args[2], 0); err != nil {
			return nil, err
		}
	}
	g.put()
	return reply.OK, g.stream.save("xgroup-setid")
}

func parseGroupOptions(rest [][]byte, subcommand string) (read int64, mayCreate bool, err error) {
	for read = unknown; len(rest) > 0 && err == nil; {
		switch option := command.Option(rest[0]); {
		case option == "mkstream" && subcommand == "CREATE":
			mayCreate, rest = true, rest[1:]
		case option == "entriesread" && len(rest) > 1:
			if read, err = command.Int(rest[1]); read < unknown {
				err = op.Invalid("value for ENTRIESREAD must be positive or -1")
			}
			rest = rest[2:]
		default:
			err = command.BadSubcommand("XGROUP", subcommand)
		}
	}
	return read, mayCreate, err
}

// groupToManage opens the group that the first two arguments name, with the errors of XGROUP.
func groupToManage(tx *op.Tx, args [][]byte) (*group, error) {
	s := writeStream(tx, args[0])
	if !s.Exists() {
		return nil, errNoStream
	}
	return s.namedGroup(args)
}

// namedGroup is requireGroup for a stream that is known to exist.
func (s *stream) namedGroup(args [][]byte) (*group, error) {
	if g := s.group(args[1]); g != nil {
		return g, nil
	}
	return nil, noGroup("No such consumer group '%.1024s' for key name '%.1024s'", args[1], args[0])
}

func destroyGroup(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := writeStream(tx, args[0])
	if !s.Exists() {
		return nil, errNoStream
	}
	g := s.group(args[1])
	if g == nil {
		return reply.Int(0), nil
	}
	s.Delete(groupPrefix + g.name)
	s.Abandon(g.prefix(""))
	return reply.Int(1), s.save("xgroup-destroy")
}

func createConsumer(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	g, err := groupToManage(tx, args)
	if err != nil || g.consumer(args[2]) != nil {
		return reply.Int(0), err
	}
	_, err = g.join(args[2])
	return reply.Int(1), err
}

func deleteConsumer(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	g, err := groupToManage(tx, args)
	if err != nil {
		return nil, err
	}
	s, c := g.stream, g.consumer(args[2])
	if c == nil {
		return reply.Int(0), nil
	}
	count := c.pendingCount()
	if count > maxRemoved {
		return nil, op.TooLarge("the consumer has %d pending entries, and the limit for removing it is %d; acknowledge or claim some first", count, maxRemoved)
	}
	for e := range s.Ascend(c.owned().all()) {
		g.forget(pending{id: idOf(e.Name), owner: c.number})
	}
	s.Delete(g.consumerPrefix() + c.name)
	return reply.Int(count), s.save("xgroup-delconsumer")
}
