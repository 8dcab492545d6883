package scripting

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/scripting/sandbox"
)

const (
	maxCompiledBytes = 64 << 20
	noWritesFlag     = "no-writes"
)

// scriptFlags are Redis's. All but no-writes concern states that a member is never in.
var scriptFlags = []string{noWritesFlag, "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

// compiled is a script or a function library.
type compiled struct {
	program              *sandbox.Program
	sha                  string
	library              string // its name; empty for a script
	hasShebang, noWrites bool
}

var compiledCaches op.PerMember[compiledCache]

// compiledCache is one member's. It goes by source, so nothing in it is ever stale.
type compiledCache struct {
	sync.Mutex
	bySource map[string]*compiled
	oldest   []string
	bytes    int
}

func compile(tx *op.Tx, source []byte, library bool) (*compiled, error) {
	cache := compiledCaches.Of(tx.Member())
	cache.Lock()
	c := cache.bySource[string(source)]
	cache.Unlock()
	if c != nil && library == (c.library != "") {
		return c, nil
	}

	text := string(source)
	c, chunk, failed := &compiled{}, "user_script", "Error compiling script (new function)"
	readHeader := c.readScriptHeader
	if library {
		readHeader, chunk, failed = c.readLibraryHeader, "user_function", "Error compiling function"
	}
	header, body, err := cutShebang(text)
	if library && (err != nil || header != nil && body == "") {
		return nil, op.Invalid("Invalid library metadata")
	}
	if err == nil {
		err = readHeader(header)
	}
	if err != nil {
		return nil, err
	}
	if c.program, err = sandbox.Compile(chunk, body); err != nil {
		if limit, ok := errors.AsType[*op.Error](err); ok {
			return nil, limit
		}
		return nil, op.Invalid("%s: %v", failed, err)
	}
	c.sha = sha1Hex(source)
	cache.add(text, c)
	return c, nil
}

func (cache *compiledCache) add(source string, c *compiled) {
	cache.Lock()
	defer cache.Unlock()
	if cache.bySource == nil {
		cache.bySource = map[string]*compiled{}
	}
	if cache.bySource[source] != nil {
		return
	}
	cache.bySource[source], cache.oldest = c, append(cache.oldest, source)
	for cache.bytes += len(source) + c.program.Bytes; cache.bytes > maxCompiledBytes; {
		evicted := cache.oldest[0]
		cache.bytes -= len(evicted) + cache.bySource[evicted].program.Bytes
		delete(cache.bySource, evicted)
		cache.oldest[0], cache.oldest = "", cache.oldest[1:]
	}
}

// cutShebang returns the words of a first line that starts with #!. The body keeps its line numbers.
func cutShebang(source string) (header []string, body string, err error) {
	const maxHeaderBytes = 1024
	if source = strings.TrimPrefix(source, "\ufeff"); !strings.HasPrefix(source, "#!") {
		return nil, source, nil
	}
	line, _, _ := strings.Cut(source[:min(len(source), maxHeaderBytes)], "\n")
	if strings.ContainsAny(quoted.ReplaceAllString(line, ""), `"'`) {
		return nil, "", op.Invalid("Invalid engine in script shebang")
	}
	for _, word := range headerWord.FindAllString(line, -1) {
		header = append(header, quoted.ReplaceAllString(word, "$1$2"))
	}
	return header, source[len(line):], nil
}

var (
	quoted     = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	headerWord = regexp.MustCompile(`(?:` + quoted.String() + `|\S)+`)
)

func (c *compiled) readScriptHeader(header []string) error {
	if c.hasShebang = header != nil; !c.hasShebang {
		return nil
	}
	if header[0] != "#!lua" {
		return op.Invalid("Unexpected engine in script shebang: %s", header[0])
	}
	for _, option := range header[1:] {
		flags, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return op.Invalid("Unknown lua shebang option: %s", option)
		}
		for flag := range strings.FieldsFuncSeq(flags, func(r rune) bool { return r == ',' }) {
			if !slices.Contains(scriptFlags, flag) {
				return op.Invalid("Unexpected flag in script shebang: %s", flag)
			}
			c.noWrites = c.noWrites || flag == noWritesFlag
		}
	}
	return nil
}

func (c *compiled) readLibraryHeader(header []string) error {
	if header == nil {
		return op.Invalid("Missing library metadata")
	}
	named := false
	for _, option := range header[1:] {
		key, name, ok := strings.Cut(option, "=")
		switch {
		case !ok || !strings.EqualFold(key, "name"):
			return op.Invalid("Invalid metadata value given: %s", option)
		case named:
			return op.Invalid("Invalid metadata value, name argument was given multiple times")
		}
		c.library, named = name, true
	}
	switch {
	case !named:
		return op.Invalid("Library name was not given")
	case !validName(c.library):
		return op.Invalid("Library names %s", nameRule)
	case !strings.EqualFold(header[0], "#!lua"):
		return op.Invalid("Engine '%s' not found", header[0][2:])
	}
	return nil
}

const nameRule = "can only contain letters, numbers, or underscores(_) and must be at least one character long"

func validName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return name != "" && strings.Trim(name, allowed) == ""
}
