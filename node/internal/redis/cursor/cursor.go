// Package cursor serves the SCAN family. A cursor is an integer that stands for
// the last name visited, so changes between calls can make a scan miss nothing.
package cursor

import (
	"container/list"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

const (
	maxCursors = 1 << 16
	maxBytes   = 16 << 20
	// maxID is the largest integer that JavaScript and Lua hold exactly.
	maxID = 1<<53 - 1
)

// Cursor is where a scan goes on. Zero starts one, and ends one.
type Cursor uint64

func parse(word []byte) (Cursor, error) {
	// Redis reads a cursor more loosely than any other number.
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(string(word), " \t"), "+"), 10, 64)
	if err != nil {
		return 0, op.Invalid("invalid cursor")
	}
	return Cursor(n), nil
}

// Reply is the answer of a scan that goes on at c.
func (c Cursor) Reply(items reply.Array) reply.Reply {
	return reply.Array{reply.Text(strconv.FormatUint(uint64(c), 10)), items}
}

var tables op.PerMember[Table]

// Table holds the cursors of one member, so a command that uses it must be declared Here.
type Table struct {
	mu    sync.Mutex
	byID  map[Cursor]*list.Element
	queue list.List // of position; the front is forgotten first
	bytes int

	asking atomic.Int32 // questions to other members that no call waits for
}

type position struct {
	id          Cursor
	scope, last string
	lost        bool // no member knew it
}

// Page makes one step of a scan, and returns where the scan goes on. The scope names what is scanned.
// Visit is called for each item that ascend yields, up to the request's count, and returns the item's name.
func Page[T any](tx *op.Tx, r Request, scope string, ascend func(table.Span) iter.Seq[T], visit func(T) string) Cursor {
	cursors, last, visited := tables.Of(tx.Member()), "", int64(0)
	if !cursors.locate(tx, r.From) {
		return r.From
	}
	for item := range ascend(cursors.Resume(r.From, scope, r.Span)) {
		if visited == r.Count {
			return cursors.Save(scope, last)
		}
		last, visited = visit(item), visited+1
	}
	return 0
}

// Save returns a cursor for what follows last. The scope names what is scanned.
func (t *Table) Save(scope, last string) Cursor {
	// A random id, since a client may bring it to another member, or back after a restart.
	p := position{id: Cursor(1 + rand.Uint64N(maxID)), scope: scope, last: strings.Clone(last)}
	t.keep(p)
	return p.id
}

func (t *Table) keep(p position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[p.id] != nil { // two calls have asked the other members at once
		return
	}
	t.bytes += len(p.scope) + len(p.last)
	for t.queue.Len() > 0 && (t.queue.Len() >= maxCursors || t.bytes > maxBytes) {
		old := t.queue.Remove(t.queue.Front()).(position)
		t.bytes -= len(old.scope) + len(old.last)
		delete(t.byID, old.id)
	}
	if t.byID == nil {
		t.byID = map[Cursor]*list.Element{}
	}
	t.byID[p.id] = t.queue.PushBack(p)
}

func (t *Table) knows(c Cursor) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[c] != nil
}

// spend returns a cursor's position, and makes it the first to be forgotten, so that a long scan pushes out its own cursors and not others'.
func (t *Table) spend(c Cursor) (p position, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.byID[c]
	if e == nil {
		return p, false
	}
	t.queue.MoveToFront(e)
	p = e.Value.(position)
	return p, !p.lost
}

// Resume narrows a span to what follows the cursor. An unknown cursor leaves it
// whole: the scan starts again, which repeats names and misses none.
func (t *Table) Resume(c Cursor, scope string, span table.Span) table.Span {
	if p, found := t.spend(c); found && p.scope == scope {
		span.From = max(span.From, p.last+"\x00") // the last name may be empty
	}
	return span
}

// Filter selects names by a pattern.
type Filter struct {
	// Span holds every name that can match. Visit no others.
	Span    table.Span
	pattern *redisproto.Glob // nil matches all

	// A match costs the name's length times the pattern's, which matters only for a long pattern.
	weight int
	spent  *int
}

// NewFilter compiles a client's pattern.
func NewFilter(word []byte) (Filter, error) {
	pattern, err := redisproto.CompileGlob(string(word))
	if err != nil {
		return Filter{}, op.TooLarge("%v", err)
	}
	prefix := redisproto.GlobPrefix(string(word))
	return Filter{table.Prefix(prefix), pattern, (len(word) - len(prefix)) / longPatternBytes, new(int)}, nil
}

const (
	longPatternBytes = 256
	maxMatchWork     = 1 << 25
)

// Match reports whether the filter selects name. Too much work ends the command.
func (f Filter) Match(name string) bool {
	if f.weight > 0 {
		if *f.spent += f.weight * len(name); *f.spent > maxMatchWork {
			panic(op.Abort{Err: op.TooLarge("the pattern is too long to match against so much; keep what follows its first wildcard under %d bytes", longPatternBytes)})
		}
	}
	return f.pattern == nil || f.pattern.Match(name)
}

// Request is the arguments of a scan.
type Request struct {
	Filter
	From  Cursor
	Count int64   // of names to visit
	Type  *string // in lower case, if given; only SCAN takes it

	NoValues bool // only HSCAN takes it
}

// ParseRequest reads a cursor and the options that follow it, for the scan of a type of key, or with keyspace.Any for SCAN.
func ParseRequest(args [][]byte, of keyspace.Type) (r Request, err error) {
	r.Count = 10
	r.From, err = parse(args[0])
	var pattern *[]byte
	for args = args[1:]; err == nil && len(args) > 0; {
		used := 2
		switch option := command.Option(args[0]); {
		case option == "novalues" && of == keyspace.Hash:
			r.NoValues, used = true, 1
		case option == "novalues":
			return r, op.Invalid("NOVALUES option can only be used in HSCAN")
		case len(args) == 1:
			return r, command.ErrSyntax
		case option == "match":
			pattern = &args[1]
		case option == "type" && of == keyspace.Any:
			r.Type = new(command.Option(args[1]))
		case option == "count":
			if r.Count, err = command.Int(args[1]); err == nil && r.Count < 1 {
				err = command.ErrSyntax
			}
		default:
			err = command.ErrSyntax
		}
		args = args[used:]
	}
	if err == nil && pattern != nil {
		r.Filter, err = NewFilter(*pattern)
	}
	return r, err
}
