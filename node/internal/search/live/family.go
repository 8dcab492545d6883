package live

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

// Family is the indexes that users define and drop. Each is over the records of one table that have some prefixes.
type Family struct {
	Table string
	// Keys yields the table's keys that have a prefix.
	Keys func(tx *op.Tx, prefix string) iter.Seq[string]
	// Changed yields the table's keys that an entry changed, which must not be kept. It is not asked while there is no index.
	Changed func(effects op.Effects) iter.Seq[string]
	// Defined returns the indexes. It is asked again whenever Version returns another value.
	Defined func(tx *op.Tx) []Definition
	Version func(tx *op.Tx) any
}

// Definition is one index of the family. Its documents have attributes.
type Definition struct {
	// ID differs for any two definitions whose documents could.
	ID string
	// Prefixes must not start with one another.
	Prefixes []string
	// Read is as in Source.
	Read func(tx *op.Tx, ref table.Ref) []search.Document
}

// family has no indexes until it is declared.
var family = Family{Defined: func(*op.Tx) []Definition { return nil }, Version: func(*op.Tx) any { return nil }}

// DeclareFamily has every member follow the family's indexes. Call it once, before any member starts.
func DeclareFamily(f Family) { family = f }

func (d Definition) all(tx *op.Tx) iter.Seq[table.Ref] {
	return func(yield func(table.Ref) bool) {
		for _, prefix := range d.Prefixes {
			for key := range family.Keys(tx, prefix) {
				if !yield(table.Ref{Table: family.Table, Key: key}) {
					return
				}
			}
		}
	}
}

// changed returns the index's records among some changes.
func (d Definition) changed(effects op.Effects) map[table.Ref]bool {
	refs := map[table.Ref]bool{}
	for key := range family.Changed(effects) {
		if slices.ContainsFunc(d.Prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			refs[table.Ref{Table: family.Table, Key: strings.Clone(key)}] = true
		}
	}
	return refs
}

// defined is a member's replicas of one version of the family. It is never modified.
type defined struct {
	version  any
	byID     map[string]*replica
	byPrefix prefixTree
}

// redefine keeps the replicas of the indexes that are as they were, and starts the others.
func (f *follower) redefine(tx *op.Tx, was map[string]*replica) {
	now := &defined{version: family.Version(tx), byID: map[string]*replica{}}
	for _, d := range family.Defined(tx) {
		if now.byID[d.ID] != nil {
			continue
		}
		r := was[d.ID]
		if r == nil {
			r = newReplica(tx, &Source{All: d.all, Read: d.Read, exact: true}, f.audiences)
		}
		now.byID[d.ID] = r
		for _, prefix := range d.Prefixes {
			now.byPrefix.add(prefix, r)
		}
	}
	f.defined.Store(now)
	f.nudge()
}

// noteDefined goes through an entry once for all the family's indexes. A key that none covers costs a look at its first bytes.
func (f *follower) noteDefined(tx *op.Tx, effects op.Effects) {
	d := f.defined.Load()
	if len(d.byID) > 0 {
		for key := range family.Changed(effects) {
			for node, depth := &d.byPrefix, 0; node != nil; node, depth = node.child(key[depth:]), depth+1 {
				for _, r := range node.replicas {
					r.noteRecord(tx, table.Ref{Table: family.Table, Key: strings.Clone(key)})
					f.nudge()
				}
			}
		}
	}
	if len(d.byID) > 0 && len(table.Restricted(tx).Erasing) > 0 { // which may take away the author of a key that stays
		for _, r := range d.byID {
			r.sights.forget()
		}
	}
	if family.Version(tx) != d.version {
		f.redefine(tx, d.byID)
	}
	f.noted.Store(tx.Seq())
}

// prefixTree finds the replicas that cover a key, a byte at a time.
type prefixTree struct {
	replicas []*replica // whose prefix ends here
	edges    []byte
	children []*prefixTree
}

// child returns the node for the first byte of the rest of a key, or nil.
func (t *prefixTree) child(rest string) *prefixTree {
	if len(rest) > 0 {
		if i := bytes.IndexByte(t.edges, rest[0]); i >= 0 {
			return t.children[i]
		}
	}
	return nil
}

func (t *prefixTree) add(prefix string, r *replica) {
	for rest := prefix; len(rest) > 0; t, rest = t.child(rest), rest[1:] {
		if t.child(rest) == nil {
			t.edges, t.children = append(t.edges, rest[0]), append(t.children, &prefixTree{})
		}
	}
	t.replicas = append(t.replicas, r)
}
