package codec

import (
	"encoding/binary"
	"math"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/redis/scripting/sandbox"
)

// MessagePack is cmsgpack.
var MessagePack = sandbox.Library{
	"_NAME": lua.LString("cmsgpack"), "_VERSION": lua.LString("lua-cmsgpack 0.4.0"),
	"pack":         packMessage,
	"unpack":       func(m *machine) int { return unpackMessage(m, 0, math.MaxInt32, false) },
	"unpack_one":   func(m *machine) int { return unpackMessage(m, m.IntOr(2, 0), 1, true) },
	"unpack_limit": func(m *machine) int { return unpackMessage(m, m.IntOr(3, 0), m.Int(2), true) },
}

// MessagePack's first bytes. Each wider form of a type follows the one named.
const (
	fixMap, fixArray, fixString = 0x80, 0x90, 0xa0
	tagNil, tagFalse, tagTrue   = 0xc0, 0xc2, 0xc3
	tagFloat32, tagFloat64      = 0xca, 0xcb
	tagUint8, tagInt8           = 0xcc, 0xd0
	tagString8                  = 0xd9
	tagArray16, tagMap16        = 0xdc, 0xde
	fixNegative                 = 0xe0

	// packDepth is where cmsgpack writes nil in place of a table.
	packDepth   = 16
	maxMessages = 8000 // that one call returns
)

type packer struct {
	m *machine
	*sandbox.Buffer
}

func packMessage(m *machine) int {
	if m.GetTop() == 0 {
		m.BadArg(0, "MessagePack pack needs input.")
	}
	p := packer{m, m.NewBuffer()}
	for n := 1; n <= m.GetTop(); n++ {
		p.pack(m.Get(n), 0)
	}
	return m.Return(p.Value())
}

// put writes a first byte, and then the low bytes of value.
func (p packer) put(tag byte, value uint64, bytes int) {
	var out [9]byte
	binary.BigEndian.PutUint64(out[1:], value)
	out[8-bytes] = tag
	p.Add(string(out[8-bytes:]))
}

// narrowest writes value in the first form that holds that many bits.
func (p packer) narrowest(tag byte, bytes int, value uint64, magnitude uint64) {
	for bytes < 8 && magnitude>>(8*bytes) != 0 {
		tag, bytes = tag+1, bytes*2
	}
	p.put(tag, value, bytes)
}

func (p packer) header(length, fixLimit int, fix, tag byte, bytes int) {
	if length < fixLimit {
		p.put(fix|byte(length), 0, 0)
	} else {
		p.narrowest(tag, bytes, uint64(length), uint64(length))
	}
}

func (p packer) pack(value lua.LValue, depth int) {
	switch v := value.(type) {
	case lua.LString:
		p.header(len(v), 32, fixString, tagString8, 1)
		p.Add(string(v))
	case lua.LNumber:
		p.number(float64(v))
	case lua.LBool:
		if v {
			p.put(tagTrue, 0, 0)
		} else {
			p.put(tagFalse, 0, 0)
		}
	case *lua.LTable:
		p.table(v, depth)
	default:
		p.put(tagNil, 0, 0)
	}
}

func (p packer) number(f float64) {
	switch n := sandbox.Truncate(f); {
	case float64(n) != f && float64(float32(f)) == f:
		p.put(tagFloat32, uint64(math.Float32bits(float32(f))), 4)
	case float64(n) != f:
		p.put(tagFloat64, math.Float64bits(f), 8)
	case n >= -32 && n < 128:
		p.put(byte(n), 0, 0)
	case n > 0:
		p.narrowest(tagUint8, 1, uint64(n), uint64(n))
	default:
		p.narrowest(tagInt8, 1, uint64(n), uint64(^n)<<1)
	}
}

func (p packer) table(t *lua.LTable, depth int) {
	if depth == packDepth {
		p.put(tagNil, 0, 0)
		return
	}
	if count, greatest, ok := positions(p.m, t); ok && count == greatest {
		p.header(count, 16, fixArray, tagArray16, 2)
		for i := range count {
			p.pack(t.RawGetInt(i+1), depth+1)
		}
		return
	}
	count := 0
	for range p.m.Entries(t) {
		count++
	}
	p.header(count, 16, fixMap, tagMap16, 2)
	for key, value := range p.m.Entries(t) {
		p.pack(key, depth+1)
		p.pack(value, depth+1)
	}
}

type unpacker struct {
	m    *machine
	rest string
}

// unpackMessage returns values, perhaps after the offset of what follows them, which is -1 at the end.
func unpackMessage(m *machine, offset, limit int, withOffset bool) int {
	text := m.Text(1)
	if offset < 0 || limit < 0 {
		m.Fail("Invalid request to unpack with offset of %d and limit of %d.", offset, limit)
	}
	if offset > len(text) {
		m.Fail("Start offset %d greater than input length %d.", offset, len(text))
	}
	u, count := unpacker{m, text[offset:]}, 0
	for ; u.rest != "" && count < limit; count++ {
		if count == maxMessages {
			m.Fail("too many return values at once; use unpack_one or unpack_limit instead.")
		}
		m.Push(u.value(1))
	}
	if !withOffset {
		return count
	}
	if offset = len(text) - len(u.rest); u.rest == "" {
		offset = -1
	}
	m.Insert(lua.LNumber(offset), m.GetTop()-count+1)
	return count + 1
}

func (u *unpacker) take(bytes uint64) (taken string) {
	if bytes > uint64(len(u.rest)) {
		u.m.Fail("Missing bytes in input.")
	}
	taken, u.rest = u.rest[:bytes], u.rest[bytes:]
	return taken
}

func (u *unpacker) uint(bytes uint64) (n uint64) {
	for _, c := range []byte(u.take(bytes)) {
		n = n<<8 | uint64(c)
	}
	return n
}

func (u *unpacker) value(depth int) lua.LValue {
	if u.m.Tick(); depth > sandbox.MaxNesting {
		u.m.Stop(errNesting)
	}
	switch tag := u.uint(1); {
	case tag < fixMap || tag >= fixNegative:
		return lua.LNumber(int8(tag))
	case tag < fixArray:
		return u.table(tag-fixMap, true, depth)
	case tag < fixString:
		return u.table(tag-fixArray, false, depth)
	case tag < tagNil:
		return u.m.Copy(u.take(tag - fixString))
	case tag == tagNil:
		return lua.LNil
	case tag == tagFalse || tag == tagTrue:
		return lua.LBool(tag == tagTrue)
	case tag == tagFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.uint(4))))
	case tag == tagFloat64:
		return lua.LNumber(math.Float64frombits(u.uint(8)))
	case tag >= tagUint8 && tag < tagInt8:
		return lua.LNumber(u.uint(1 << (tag - tagUint8)))
	case tag >= tagInt8 && tag < tagInt8+4:
		bytes := uint64(1) << (tag - tagInt8)
		return lua.LNumber(signExtend(u.uint(bytes), int(bytes)))
	case tag >= tagMap16:
		return u.table(u.uint(2<<(tag-tagMap16)), true, depth)
	case tag >= tagArray16:
		return u.table(u.uint(2<<(tag-tagArray16)), false, depth)
	case tag >= tagString8:
		return u.m.Copy(u.take(u.uint(1 << (tag - tagString8))))
	}
	u.m.Fail("Bad data format in input.")
	return nil
}

func signExtend(n uint64, bytes int) int64 {
	spare := max(64-8*bytes, 0)
	return int64(n<<spare) >> spare
}

func (u *unpacker) table(count uint64, keyed bool, depth int) lua.LValue {
	t := u.m.NewList(0)
	for i := range int(count) {
		if keyed {
			u.m.Put(t, u.value(depth+1), u.value(depth+1))
		} else {
			u.m.PutItem(t, i+1, u.value(depth+1))
		}
	}
	return t
}
