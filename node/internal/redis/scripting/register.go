package scripting

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/scripting/sandbox"
)

const (
	maxLibraryFunctions = 1000
	maxDescriptionBytes = 4096
)

// function is what a library says of one of its functions.
type function struct {
	Name        string   `json:"name"`
	Description *string  `json:"description,omitempty"`
	Flags       []string `json:"flags,omitempty"`
}

// registry is what one run of a library's code has registered.
type registry struct {
	functions []function
	callbacks map[string]lua.LValue // by name in lower case
}

// load runs a library's own code. Each call of a function does so again, so
// that its upvalues carry nothing from one caller to the next.
func (r *run) load(m *sandbox.Machine, library *lua.LFunction) *registry {
	found := &registry{callbacks: map[string]lua.LValue{}}
	r.loading = found
	m.Apply(library)
	r.loading = nil
	return found
}

func registerFunction(m *sandbox.Machine) int {
	found := runOf(m).loading
	if found == nil {
		m.Fail("attempt to call field 'register_function' (a nil value)") // which Redis has only while a library loads
	}
	f, callback := readRegistration(m)
	switch {
	case !validName(f.Name):
		raise(m, "Library names %s", nameRule)
	case len(f.Name) > op.MaxNameBytes || f.Description != nil && len(*f.Description) > maxDescriptionBytes:
		raise(m, "a function's name has at most %d bytes, and its description %d", op.MaxNameBytes, maxDescriptionBytes)
	case found.callbacks[strings.ToLower(f.Name)] != nil:
		raise(m, "Function already exists in the library")
	case len(found.functions) == maxLibraryFunctions:
		raise(m, "a library has at most %d functions; split it", maxLibraryFunctions)
	}
	m.Keep(callback)
	found.functions, found.callbacks[strings.ToLower(f.Name)] = append(found.functions, f), callback
	return 0
}

func readRegistration(m *sandbox.Machine) (f function, callback lua.LValue) {
	named, isTable := m.Get(1).(*lua.LTable)
	switch {
	case m.GetTop() == 1 && isTable:
		return readNamedRegistration(m, named)
	case m.GetTop() == 1:
		raise(m, "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	case m.GetTop() != 2:
		raise(m, "wrong number of arguments to redis.register_function")
	case !lua.LVCanConvToString(m.Get(1)):
		raise(m, "first argument to redis.register_function must be a string")
	case m.Get(2).Type() != lua.LTFunction:
		raise(m, "second argument to redis.register_function must be a function")
	}
	return function{Name: m.Text(1)}, m.Get(2)
}

func readNamedRegistration(m *sandbox.Machine, named *lua.LTable) (f function, callback lua.LValue) {
	hasName := false
	for key, value := range m.Entries(named) {
		if !lua.LVCanConvToString(key) {
			raise(m, "named argument key given to redis.register_function is not a string")
		}
		name := strings.ToLower(lua.LVAsString(key))
		want := func(kind lua.LValueType) {
			if value.Type() != kind && (kind != lua.LTString || !lua.LVCanConvToString(value)) {
				raise(m, "%s argument given to redis.register_function must be a %s", name, kind)
			}
		}
		switch name {
		case "function_name":
			want(lua.LTString)
			f.Name, hasName = lua.LVAsString(value), true
		case "description":
			want(lua.LTString)
			f.Description = new(lua.LVAsString(value))
		case "callback":
			want(lua.LTFunction)
			callback = value
		case "flags":
			if value.Type() != lua.LTTable {
				raise(m, "flags argument to redis.register_function must be a table representing function flags")
			}
			f.Flags = readFlags(m, value.(*lua.LTable))
		default:
			raise(m, "unknown argument given to redis.register_function")
		}
	}
	if !hasName {
		raise(m, "redis.register_function must get a function name argument")
	}
	if callback == nil {
		raise(m, "redis.register_function must get a callback argument")
	}
	return f, callback
}

func readFlags(m *sandbox.Machine, list *lua.LTable) []string {
	given := map[string]bool{}
	for i := 1; list.RawGetInt(i) != lua.LNil; i++ {
		flag := strings.ToLower(lua.LVAsString(list.RawGetInt(i)))
		if given[flag] = true; !slices.Contains(scriptFlags, flag) {
			raise(m, "unknown flag given")
		}
	}
	return slices.DeleteFunc(slices.Clone(scriptFlags), func(flag string) bool { return !given[flag] })
}
