package resp

import (
	"bytes"
	"slices"

	"folkmoot/node/internal/door/resp/request"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// maxLabelBytes bounds a connection's name, and its library's name and version.
const maxLabelBytes = 1024

var (
	errSyntax     = op.Invalid("syntax error")
	errNotInteger = op.Invalid("value is not an integer or out of range")
)

func is(word []byte, option string) bool { return bytes.EqualFold(word, []byte(option)) }

// auth ignores a user name: the token alone says who is calling.
func (c *conn) auth(args [][]byte) (reply.Reply, error) {
	if len(args) > 2 {
		return nil, errSyntax
	}
	return reply.OK, c.signIn(args[len(args)-1])
}

// signIn leaves the connection as it was if the token is wrong.
func (c *conn) signIn(token []byte) error {
	who, err := c.server.path.SignIn(c.ctx, string(token), c.origin)
	if err == nil {
		changed := who != c.who
		if c.who, c.admitted = who, true; changed && c.cache != nil {
			c.trackAsNewCaller()
		}
		c.seat.Claim(who.Name)
		c.account.Own(who.Name)
	}
	return err
}

func (c *conn) hello(args [][]byte) (reply.Reply, error) {
	format := c.format
	if len(args) > 0 {
		switch version, ok := request.Int(args[0]); {
		case !ok:
			return nil, op.Invalid("Protocol version is not an integer or out of range")
		case version == 2:
			format = reply.RESP2
		case version == 3:
			format = reply.RESP3
		default:
			return nil, &op.Error{Kind: op.KindInvalid, Code: "NOPROTO", Message: "unsupported protocol version"}
		}
		if err := c.helloOptions(args[1:]); err != nil {
			return nil, err
		}
	}
	c.format = format
	return reply.Map{
		reply.Text("server"), reply.Text("redis"),
		reply.Text("version"), reply.Text(redisproto.Version),
		reply.Text("proto"), reply.Int(c.protocolVersion()),
		reply.Text("id"), reply.Int(c.id),
		reply.Text("mode"), reply.Text("standalone"),
		reply.Text("role"), reply.Text("master"),
		reply.Text("modules"), redisproto.Modules(),
	}, nil
}

func (c *conn) helloOptions(args [][]byte) error {
	var token, name [][]byte // each has one word if it was given
	for len(args) > 0 {
		switch {
		case is(args[0], "auth") && len(args) >= 3:
			token, args = args[2:3], args[3:]
		case is(args[0], "setname") && len(args) >= 2:
			name, args = args[1:2], args[2:]
			if err := checkLabel("Client names", name[0]); err != nil {
				return err
			}
		default:
			return op.Invalid("Syntax error in HELLO option '%.128s'", args[0])
		}
	}
	if token != nil {
		if err := c.signIn(token[0]); err != nil {
			return err
		}
	}
	if name != nil {
		if err := c.authorize(setNameRow); err != nil {
			return err
		}
		c.name = string(name[0])
	}
	return nil
}

func (p *profile) protocolVersion() int {
	if p.format == reply.RESP3 {
		return 3
	}
	return 2
}

func (c *conn) quit([][]byte) (reply.Reply, error) {
	c.unsubscribeAll()
	c.ending = true
	return reply.OK, nil
}

func (c *conn) reset([][]byte) (reply.Reply, error) {
	c.unsubscribeAll()
	c.endTransaction()
	c.stopTracking()
	c.session = c.newSession()
	return reply.Status("RESET"), nil
}

func (c *conn) selectDB(args [][]byte) (reply.Reply, error) {
	db, err := parseDB(args[0])
	if err == nil {
		c.db = db
	}
	return reply.OK, err
}

func parseDB(word []byte) (int, error) {
	db, ok := request.Int(word)
	if !ok {
		return 0, errNotInteger
	}
	return redisproto.Database(int64(db))
}

func allowStale(stale bool) action {
	return func(c *conn, _ [][]byte) (reply.Reply, error) {
		c.stale = stale
		return reply.OK, nil
	}
}

func (c *conn) clientID([][]byte) (reply.Reply, error) { return reply.Int(c.id), nil }

func (c *conn) getName([][]byte) (reply.Reply, error) {
	if c.name == "" {
		return reply.Null{}, nil
	}
	return reply.Text(c.name), nil
}

func (c *conn) setName(args [][]byte) (reply.Reply, error) {
	return setLabel(&c.name, "Client names", args[0])
}

func (c *conn) setInfo(args [][]byte) (reply.Reply, error) {
	switch {
	case is(args[0], "lib-name"):
		return setLabel(&c.libraryName, string(args[0]), args[1])
	case is(args[0], "lib-ver"):
		return setLabel(&c.libraryVersion, string(args[0]), args[1])
	}
	return nil, op.Invalid("Unrecognized option '%.128s'", args[0])
}

func setLabel(label *string, what string, text []byte) (reply.Reply, error) {
	if err := checkLabel(what, text); err != nil {
		return nil, err
	}
	*label = string(text)
	return reply.OK, nil
}

func checkLabel(what string, text []byte) error {
	switch {
	case len(text) > maxLabelBytes:
		return op.TooLarge("%s cannot be longer than %d bytes.", what, maxLabelBytes)
	case slices.ContainsFunc(text, func(c byte) bool { return c < '!' || c > '~' }):
		return op.Invalid("%s cannot contain spaces, newlines or special characters.", what)
	}
	return nil
}
