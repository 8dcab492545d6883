package scripting

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/scripting/sandbox"
)

// replyItemBytes is about what one value of a reply takes, besides its text.
const replyItemBytes = 48

var errReplyDepth = sandbox.Exceeded("returned tables nested more than %d deep", sandbox.MaxNesting)

func luaString(m *sandbox.Machine, data []byte) lua.LString {
	m.Charge(len(data))
	return lua.LString(data)
}

// fromReply reads a reply off the wire, so that a script sees just what a client of that protocol would.
func fromReply(m *sandbox.Machine, answer reply.Reply, format reply.Format) lua.LValue {
	if n, ok := answer.(reply.Int); ok { // the usual reply, which is the same in every protocol
		return lua.LNumber(n)
	}
	room := wireRooms.Get().(*[wireRoomBytes]byte)
	defer wireRooms.Put(room)
	w := wire{m, answer.AppendTo(room[:0], format)}
	return w.value()
}

// wireRooms are lent for replies on their way into a script, so that a short one is never allocated.
var wireRooms = sync.Pool{New: func() any { return new([wireRoomBytes]byte) }}

const wireRoomBytes = 8 << 10

type wire struct {
	m    *sandbox.Machine
	rest []byte
}

func (w *wire) value() lua.LValue {
	m := w.m
	end := bytes.IndexByte(w.rest, '\r')
	kind, line, rest := w.rest[0], w.rest[1:end], w.rest[end+2:]
	w.rest = rest
	switch kind {
	case '+':
		return m.Record("ok", luaString(m, line))
	case '-':
		return m.Record("err", luaString(m, line))
	case '_':
		return lua.LNil
	case '#':
		return lua.LBool(line[0] == 't')
	case ',':
		number, _ := sandbox.ParseNumber(string(line))
		return m.Record("double", lua.LNumber(number))
	}
	n, _ := strconv.Atoi(string(line))
	switch {
	case kind == ':':
		return lua.LNumber(n)
	case n < 0:
		return lua.LFalse
	case kind == '$':
		w.rest = rest[n+2:]
		return luaString(m, rest[:n])
	case kind == '=':
		w.rest = rest[n+2:]
		t := m.Record("format", luaString(m, rest[:3]))
		m.Put(t, lua.LString("string"), luaString(m, rest[4:n]))
		return m.Record("verbatim_string", t)
	}
	return w.aggregate(kind, n)
}

func (w *wire) aggregate(kind byte, n int) lua.LValue {
	m := w.m
	if kind != '%' && kind != '~' {
		list := m.NewList(n)
		for i := range n {
			m.PutItem(list, i+1, w.value())
		}
		return list
	}
	t := m.NewList(0)
	if kind == '~' {
		for range n {
			m.Put(t, w.value(), lua.LTrue)
		}
		return m.Record("set", t)
	}
	for range n {
		m.Put(t, w.value(), w.value())
	}
	return m.Record("map", t)
}

// toReply converts what a script returned. The reply counts towards its memory.
func (r *run) toReply(m *sandbox.Machine, value lua.LValue, depth int) reply.Reply {
	m.Charge(replyItemBytes)
	switch v := value.(type) {
	case lua.LString:
		m.Charge(len(v))
		return reply.Text(v)
	case lua.LNumber:
		return reply.Int(sandbox.Truncate(float64(v)))
	case lua.LBool:
		if r.format == reply.RESP3 {
			return reply.Bool(v)
		} else if v {
			return reply.Int(1)
		}
	case *lua.LTable:
		if depth > sandbox.MaxNesting {
			m.Stop(errReplyDepth)
		}
		if scalar := scalarReply(m, v); scalar != nil {
			return scalar
		}
		return r.aggregateReply(m, v, depth+1)
	}
	return reply.Null{}
}

// scalarReply returns nil unless the table stands for a value that Lua has no type for.
func scalarReply(m *sandbox.Machine, t *lua.LTable) reply.Reply {
	field := func(t *lua.LTable, name string) (string, bool) {
		text, ok := t.RawGetString(name).(lua.LString)
		m.Charge(len(text))
		return string(text), ok
	}
	if text, ok := field(t, "err"); ok {
		return reply.Error(strings.TrimPrefix(text, "-"))
	}
	if text, ok := field(t, "ok"); ok {
		return reply.Status(text)
	}
	if number, ok := t.RawGetString("double").(lua.LNumber); ok {
		return reply.Double(number)
	}
	if text, ok := field(t, "big_number"); ok {
		return bigNumber(strings.NewReplacer("\r", " ", "\n", " ").Replace(text))
	}
	if inner, ok := t.RawGetString("verbatim_string").(*lua.LTable); ok {
		format, hasFormat := field(inner, "format")
		if text, ok := field(inner, "string"); ok && hasFormat {
			return verbatim{(format + "   ")[:3], text}
		}
	}
	return nil
}

func (r *run) aggregateReply(m *sandbox.Machine, t *lua.LTable, depth int) reply.Reply {
	var items []reply.Reply
	if entries, ok := t.RawGetString("map").(*lua.LTable); ok {
		for key, value := range m.Entries(entries) {
			items = append(items, r.toReply(m, key, depth), r.toReply(m, value, depth))
		}
		return reply.Map(items)
	}
	if members, ok := t.RawGetString("set").(*lua.LTable); ok {
		for member := range m.Entries(members) {
			items = append(items, r.toReply(m, member, depth))
		}
		return reply.Set(items)
	}
	for i := 1; t.RawGetInt(i) != lua.LNil; i++ {
		items = append(items, r.toReply(m, t.RawGetInt(i), depth))
	}
	return reply.Array(items)
}

// Only a script can make these replies. Each is a bulk string in RESP2.
type (
	bigNumber string
	verbatim  struct{ format, text string }
)

func (n bigNumber) AppendTo(dst []byte, f reply.Format) []byte {
	if f == reply.RESP3 {
		return fmt.Appendf(dst, "(%s\r\n", string(n))
	}
	return reply.Text(n).AppendTo(dst, f)
}

func (v verbatim) AppendTo(dst []byte, f reply.Format) []byte {
	if f == reply.RESP3 {
		return fmt.Appendf(dst, "=%d\r\n%s:%s\r\n", len(v.text)+4, v.format, v.text)
	}
	return reply.Text(v.text).AppendTo(dst, f)
}
