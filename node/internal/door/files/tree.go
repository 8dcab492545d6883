// Package files shows sessions, agents, documents and patterns as a tree of files.
// It knows no protocol and holds no access rule: all that it does is call operations.
package files

import (
	"context"
	"sync"
	"time"

	"folkmoot/node/internal/op"
)

// Caller runs operations as one identity. Input and output go through
// encoding/json, output may be nil, and a refusal is an [*op.Error].
type Caller interface {
	Call(ctx context.Context, operation string, input, output any) error
}

// Config says whose tree it is, and what it shares with others.
type Config struct {
	Caller Caller
	// Identity tells this caller's credits from those of others.
	Identity string
	// These two may be shared among trees. A nil one is the tree's own.
	Credits *Credits
	Budget  *Budget
}

// Tree is the files as one caller sees them. It is safe for concurrent use.
type Tree struct {
	Config
	began time.Time
	waits waits

	mu         sync.Mutex
	handles    map[*Handle]bool
	local      map[string]map[string]*Node // what only this tree has, by its directory's key and its name
	locals     int
	seen       map[string]int // the version of each document that was last read
	generation string         // begun on a handle that cannot read its answer
}

// New makes a tree. It calls nothing yet.
func New(config Config) *Tree {
	if config.Credits == nil {
		config.Credits = NewCredits(time.Now)
	}
	if config.Budget == nil {
		config.Budget = new(Budget)
	}
	return &Tree{
		Config: config, began: time.Now(), waits: waits{running: map[wait]*sharedWait{}},
		handles: map[*Handle]bool{}, local: map[string]map[string]*Node{}, seen: map[string]int{},
	}
}

// Root returns the top directory.
func (t *Tree) Root() *Node {
	children := []*Node{t.docFolder(""), t.generateFile(), t.patternsDir(), t.sessionsDir()}
	root := t.newDir("/", "/", t.began)
	root.list = func(context.Context) ([]*Node, error) { return children, nil }
	return root
}

// Close drops all that is open or temporary, and saves none of it.
func (t *Tree) Close() {
	t.mu.Lock()
	handles, local := t.handles, t.local
	t.handles, t.local = nil, map[string]map[string]*Node{}
	t.mu.Unlock()
	for h := range handles {
		h.Discard()
	}
	for _, dir := range local {
		for _, n := range dir {
			n.scratch.free()
		}
	}
}

type fields = map[string]any

func call[T any](ctx context.Context, t *Tree, operation string, input fields) (out T, err error) {
	err = t.Caller.Call(ctx, operation, input, &out)
	return out, err
}

// maxListed bounds what one directory, or the index, is made from.
const maxListed = 100_000

func listAll[T any](ctx context.Context, t *Tree, operation string, input fields) (all []T, _ error) {
	for input["limit"] = op.MaxListItems; len(all) < maxListed; {
		page, err := call[op.List[T]](ctx, t, operation, input)
		if all = append(all, page.Items...); err != nil || page.Next == "" {
			return all, err
		}
		input["after"] = page.Next
	}
	return nil, op.TooLarge("there are more than %d to list; page through them with %s", maxListed, operation)
}

func is(err error, kind op.Kind) bool { return op.KindOf(err) == kind }

// refusal sends a write that cannot succeed, to hear whether it is refused before its input is
// looked at. A shell ignores what close returns, so a writer must be told when it opens the file.
func (t *Tree) refusal(ctx context.Context, operation string, hopeless fields) error {
	err := t.Caller.Call(ctx, operation, hopeless, nil)
	if is(err, op.KindInvalid) || is(err, op.KindConflict) {
		return nil
	}
	return err
}

// ordinaryWriter reports whether a refusal is so unlikely that it is not worth asking for.
// An empty owner is anyone.
func (t *Tree) ordinaryWriter(ctx context.Context, owner string) bool {
	me, err := call[struct{ Name, Tier string }](ctx, t, "whoami", fields{})
	return err == nil && me.Tier != "observer" && (owner == "" || owner == me.Name)
}
