package scripting

import (
	"bytes"
	"errors"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/scripting/sandbox"
	"folkmoot/node/internal/table"
)

const (
	maxLibraries    = 1000
	maxFunctions    = 10_000
	maxLibraryBytes = 8 << 20 // of all together, so that a dump fits in one argument
)

// library is what is known of a function library without running it.
type library struct {
	// Owner alone, or a steward, may change it: others run its code with their own rights.
	Owner       string     `json:"owner"`
	OwnerNumber uint64     `json:"owner_number"`
	Functions   []function `json:"functions"`
}

var (
	libraries   = table.New[library]("library")
	libraryCode = table.NewSpace("library-code")
	// byFunction finds a library by the name of each of its functions, in lower case.
	byFunction = table.NewIndex(libraries, "function", func(l library) (names []string) {
		for _, f := range l.Functions {
			names = append(names, strings.ToLower(f.Name))
		}
		return names
	})
)

func functionExists(tx *op.Tx, f function) bool {
	_, exists := byFunction.Lookup(tx, strings.ToLower(f.Name))
	return exists
}

func install(tx *op.Tx, source []byte, replace bool) (name string, err error) {
	code, err := compile(tx, source, true)
	if err != nil {
		return "", err
	}
	name = code.library
	if len(name) > op.MaxNameBytes {
		return "", op.TooLarge("a library's name has at most %d bytes", op.MaxNameBytes)
	}
	if libraries.Has(tx, name) {
		if !replace {
			return "", op.Invalid("Library '%s' already exists", name)
		}
		if err := uninstall(tx, name); err != nil {
			return "", err
		}
	}
	functions, err := registered(tx, code)
	if err != nil {
		return "", err
	}
	seen := map[string]bool{}
	for _, f := range functions {
		// Names that differ only in letter case are the same function.
		name := strings.ToLower(f.Name)
		if functionExists(tx, f) || seen[name] {
			return "", op.Invalid("Function %s already exists", f.Name)
		}
		seen[name] = true
	}
	libraries.Put(tx, name, library{Owner: tx.Caller.Name, OwnerNumber: tx.Caller.Number, Functions: functions})
	libraryCode.Put(tx, name, bytes.Clone(source), 0, op.Never)
	return name, checkLibraryLimits(tx)
}

// whileLoading is all of the table redis that a library's own code may use. It has no other global.
var whileLoading = strings.Fields("register_function log LOG_DEBUG LOG_VERBOSE LOG_NOTICE LOG_WARNING REDIS_VERSION REDIS_VERSION_NUM")

func registered(tx *op.Tx, code *compiled) (functions []function, err error) {
	r := newRun(tx, code.library, true)
	failure, err := r.protected(func(m *sandbox.Machine) {
		functions = r.load(m, m.Confined(code.program, "redis", whileLoading...)).functions
	})
	switch {
	case errors.Is(err, sandbox.ErrTime):
		return nil, op.Invalid("Error registering functions: ERR FUNCTION LOAD timeout")
	case err != nil:
		return nil, err
	case failure != nil:
		return nil, op.Invalid("Error registering functions: %s", errorText(failure.Value))
	case len(functions) == 0:
		return nil, op.Invalid("No functions registered")
	}
	return functions, nil
}

func checkLibraryLimits(tx *op.Tx) error {
	count, size := 0, 0
	for code := range libraryCode.Ascend(tx, table.All) {
		count, size = count+1, size+code.Size
	}
	if count > maxLibraries || size > maxLibraryBytes || byFunction.Count(tx, table.All) > maxFunctions {
		return op.TooLarge("there is room for %d libraries, %d functions and %d MiB of their code; make some with FUNCTION DELETE",
			maxLibraries, maxFunctions, maxLibraryBytes>>20)
	}
	return nil
}

func uninstall(tx *op.Tx, name string) error {
	l, ok := libraries.Get(tx, name)
	if !ok {
		return op.Invalid("Library not found")
	}
	if (l.Owner != tx.Caller.Name || l.OwnerNumber != tx.Caller.Number) && !mayOverrule(tx.Caller) {
		return op.Denied("%s loaded the library %s, and only they or a steward may replace or delete it; use another name", l.Owner, name)
	}
	removeLibrary(tx, name)
	return nil
}

func removeLibrary(tx *op.Tx, name string) {
	libraries.Delete(tx, name)
	libraryCode.Delete(tx, name)
}

func codeOf(tx *op.Tx, library string) []byte {
	record, _ := libraryCode.Get(tx, library)
	return tx.Value(record)
}
