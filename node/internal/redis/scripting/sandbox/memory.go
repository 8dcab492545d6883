package sandbox

import (
	"errors"
	"reflect"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// What gopher-lua's values take, near enough.
const (
	stringBytes  = 16
	slotBytes    = 24 // of a list, with its number
	tableBytes   = 96
	hashBytes    = 640  // for a table's first key that is not a position
	wideHash     = 2560 // the same, in a table that has positions too
	entryBytes   = 160
	closureBytes = 96
	upvalueBytes = 56

	sharedStringBytes = 64 // a longer string counts once, however many places hold it
)

var errMemory = Exceeded("needed more than %d MiB of memory", MaxMemoryBytes>>20)

// memory counts what one script allocates. Whenever that could have passed the
// limit, a census finds what the script can still reach. So neither its garbage
// nor another goroutine's allocations count against it.
type memory struct {
	live  int          // at the last census
	fresh int          // charged since then
	held  int          // charged by library functions that have yet to return
	kept  []lua.LValue // out of a census's sight, but not garbage
}

// Charge must come before a library function allocates that many bytes.
func (m *Machine) Charge(bytes int) {
	m.Tick()
	m.held += bytes
	m.fresh += bytes
	if m.fresh < max(MaxMemoryBytes-m.live, MaxMemoryBytes/4) {
		return
	}
	if m.live, m.fresh = m.census()+m.held, 0; m.live > MaxMemoryBytes {
		m.Stop(errMemory)
	}
}

// Keep counts a value that the host holds on to.
func (m *Machine) Keep(value lua.LValue) {
	m.Charge(slotBytes)
	m.kept = append(m.kept, value)
}

type census struct {
	bytes   int
	seen    map[unsafe.Pointer]struct{} // compared, never followed
	pending []lua.LValue
}

func (m *Machine) census() int {
	c := census{seen: map[unsafe.Pointer]struct{}{}, bytes: len(m.kept) * slotBytes}
	c.visit(m.globals)
	for _, value := range m.kept {
		c.visit(value)
	}
	for _, thread := range m.threads[:m.depth] {
		// Below its first local, a frame sees the registers of its callers.
		frame, _ := thread.GetStack(0)
		for n := thread.GetTop(); ; n-- {
			_, value := thread.GetLocal(frame, n)
			if value == m.entry {
				break
			}
			c.visit(value)
		}
	}
	for len(c.pending) > 0 {
		m.Tick()
		value := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		switch v := value.(type) {
		case *lua.LTable:
			c.bytes += sizeOf(v)
			c.visit(v.Metatable)
			v.ForEach(func(key, item lua.LValue) { c.visit(key); c.visit(item) })
		case *lua.LFunction:
			c.bytes += closureSize(v)
			for _, upvalue := range v.Upvalues {
				c.visit(upvalue.Value())
			}
		}
	}
	return c.bytes
}

func (c *census) visit(value lua.LValue) {
	switch v := value.(type) {
	case lua.LString:
		if len(v) <= sharedStringBytes || c.first(unsafe.Pointer(unsafe.StringData(string(v)))) {
			c.bytes += stringBytes + len(v)
		}
	case *lua.LTable, *lua.LFunction:
		if c.first(reflect.ValueOf(v).UnsafePointer()) {
			c.pending = append(c.pending, v)
		}
	}
}

func (c *census) first(address unsafe.Pointer) bool {
	before := len(c.seen)
	c.seen[address] = struct{}{}
	return len(c.seen) > before
}

func closureSize(f *lua.LFunction) int { return closureBytes + len(f.Upvalues)*upvalueBytes }

func sizeOf(t *lua.LTable) int {
	bytes, room := tableBytes, slots(t).Cap()
	if keys := keysEverSet(t); keys > 0 && room > 0 {
		bytes += wideHash + keys*entryBytes
	} else if keys > 0 {
		bytes += hashBytes + keys*entryBytes
	}
	return bytes + room*slotBytes
}

// A table's methods do not show its empty positions or its deleted keys, which take room too.
var (
	arrayField, _ = reflect.TypeFor[lua.LTable]().FieldByName("array")
	keysField, _  = reflect.TypeFor[lua.LTable]().FieldByName("keys")
)

// CheckLibrary fails if a version of gopher-lua has changed the private fields that the memory limit reads.
func CheckLibrary() error { return checkFields(arrayField, keysField) }

func checkFields(fields ...reflect.StructField) error {
	for _, field := range fields {
		if len(field.Index) != 1 || field.Type != reflect.TypeFor[[]lua.LValue]() {
			return errors.New("cannot limit the memory of scripts, because lua.LTable has no slices named array and keys; " +
				"build with the version of gopher-lua that Folkmoot's go.mod names")
		}
	}
	return nil
}

func slots(t *lua.LTable) reflect.Value { return reflect.ValueOf(t).Elem().Field(arrayField.Index[0]) }

func keysEverSet(t *lua.LTable) int { return reflect.ValueOf(t).Elem().Field(keysField.Index[0]).Len() }
