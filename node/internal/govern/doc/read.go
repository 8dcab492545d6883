package doc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

// opened is a place that the caller may read, and that exists.
type opened struct {
	Place
	*lens
	head   head
	latest int // the last version that wrote to what the caller reads of it
}

func open(tx *op.Tx, typed Place) (opened, error) {
	place, err := typed.Clean(tx)
	if err != nil {
		return opened{}, err
	}
	d := opened{Place: place, lens: callersLens(tx, place.Path)}
	d.head = headOf(tx, place.Path)
	if d.latest = d.lastVersion(d.head, d.concerns); d.latest == 0 {
		return d, d.absence()
	}
	return d, nil
}

func (d opened) concerns(s spot) bool { return s.isUnder(d.Section) && d.reads(s) }

// absence is the same error whether or not something hidden is there.
func (d opened) absence() error {
	v, whole := d.check(contract.Read, d.spot()), d.scope.CheckWhole(d.who, contract.Read)
	switch {
	case !v.Allowed && d.Section != "":
		return contracts.Refusal(v)
	case d.closesAny(d.head):
		d.tx.Scanned(d.head.With()) // so that the trail shows the attempt under its subjects
		return d.refusal()
	case d.Section != "":
		return op.NotFound("%s has no section %.200q that you may read; doc.read shows the rest, and doc.write creates it",
			d.Path, d.Section)
	case !whole.Allowed && !d.scope.NamesSection(d.who):
		return contracts.Refusal(whole)
	}
	return op.NotFound("there is no document %s, or nothing in it that you may read; doc.list shows them, and doc.write creates one",
		d.Path)
}

// describe returns what the caller may know of a version, and whether it may know of it at all.
func (d opened) describe(e entry) (Version, bool) {
	v := d.traceOf(e)
	if !d.readsAll(e, v) {
		e.Reason = ""
	}
	if e.About = d.known(e.About); !d.scope.CheckWhole(d.who, contract.Read).Allowed {
		e.About = op.About{} // they may be those of a hidden section
	}
	return e.Version, slices.ContainsFunc(v.Wrote, d.concerns)
}

// readsAll reports whether the actor reads all that a version wrote or replaced.
func (l *lens) readsAll(e entry, v versionTrace) bool {
	return l.opensAll(v.Touched) && !slices.ContainsFunc(slices.Concat(e.Wrote, v.Wrote), func(s spot) bool { return !l.reads(s) })
}

// at returns a version, and what the caller reads of it. Zero asks for the last version that
// the caller knows of, less any section that has closed since and so would only seem current.
func (d opened) at(tx *op.Tx, version int) (v Version, content string, err error) {
	shown := cmp.Or(version, d.latest)
	if version == 0 && d.closesAny(d.head) {
		shown = d.head.Version
	}
	version = cmp.Or(version, d.latest)
	e, _ := entries.GetUnchecked(tx, versionKey(d.Path, version))
	v, concerns := d.describe(e)
	if !concerns && (d.Section == "" || !d.knowsOf(e)) {
		if d.closesAny(d.head) && version <= d.head.Version {
			return Version{}, "", d.refusal()
		}
		return Version{}, "", op.NotFound("%s has no version %d that you may read; doc.history shows them", d.Path, version)
	}
	tx.Inherit(d.known(e.About).With(op.AuthorLabel(e.UpdatedBy))...)
	content, found, err := d.contentAt(tx, shown)
	if err == nil && !found {
		err = d.absence()
	}
	return v, content, err
}

// contentAt returns what the actor sees of the place in a version.
func (d opened) contentAt(tx *op.Tx, version int) (content string, found bool, err error) {
	text, marks := textAt(tx, d.Path, d.head, version), d.trace().marksAt(tx, d.Path, version)
	if d.Section == "" && !d.scope.Sectioned() && d.sees(spot{}) && d.opensAll(marks) {
		return text, true, nil
	}
	o, err := d.outline(text, marks)
	if err != nil {
		return "", false, err
	}
	return d.content(o, d.Section)
}

// content returns what the actor sees of a document, or of one section of it.
func (l *lens) content(o markdown.Outline, section string) (content string, found bool, err error) {
	if section == "" {
		return l.view(o.Blocks), true, nil
	}
	at, err := l.locate(o, section)
	if at < 0 {
		return "", false, err
	}
	return l.body(o, at), true, nil
}

// knowsOf reports whether a version wrote to anything that the actor reads.
func (l *lens) knowsOf(e entry) bool { return slices.ContainsFunc(l.traceOf(e).Wrote, l.reads) }

// announced passes a version that the caller knows of, or that has gone from a document that it reads whole.
func announced(tx *op.Tx, key string) (path string, visible bool) {
	l := callersLens(tx, pathOf(key))
	if entries.Has(tx, key) {
		return l.path, entries.Test(tx, key, l.knowsOf)
	}
	return l.path, l.scope.CheckWhole(l.who, contract.Read).Allowed && access.KnowsEveryone(tx)
}

var readOp = op.Read(op.Spec{
	Name: "doc.read",
	Help: "Read a document, or one section. You get only the sections that you may read.",
	Tier: tiers.Observer, Resource: "doc:path",
}, read)

type readInput struct {
	Place
	Version int `json:"version,omitempty" range:"1,1000000" help:"an earlier version (default the latest)"`
}

// made is Version by another name, so that embedding it does not hide its own field of that name.
type made = Version

type document struct {
	made
	Content string `json:"content"`
}

func read(tx *op.Tx, in readInput) (document, error) {
	d, err := open(tx, in.Place)
	if err != nil {
		return document{}, err
	}
	v, content, err := d.at(tx, in.Version)
	return document{v, content}, err
}

var listOp = op.Read(op.Spec{
	Name: "doc.list",
	Help: "List the documents that you may read, by path.",
	Tier: tiers.Observer, Resource: "doc",
}, list)

type listInput struct {
	Path string `json:"path,omitempty" max:"4096" help:"only paths that start with this"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[Version], error) {
	prefix, err := "", error(nil)
	if strings.Trim(in.Path, `./\`) != "" {
		if prefix, err = contract.CleanPath(in.Path); err != nil {
			return op.List[Version]{}, op.Invalid("path: %v", err)
		}
		if strings.HasSuffix(in.Path, "/") {
			prefix += "/"
		}
	}
	var d opened // the document whose entry comes next
	latest := entries.Follow(tx, func(yield func(cursor, key string) bool) {
		for path, h := range heads.Scan(tx, table.Prefix(prefix).After(in.After)) {
			d = opened{lens: callersLens(tx, path)}
			if version := d.lastVersion(h.whole(tx, path), d.reads); version > 0 && !yield(path, versionKey(path, version)) {
				return
			}
		}
	})
	return op.CollectAs(tx, in.Page, latest, func(e entry) (Version, bool) { return d.describe(e) }), nil
}

var historyOp = op.Read(op.Spec{
	Name: "doc.history",
	Help: "List the versions that changed what you may read of a document, oldest first, with who and why.",
	Tier: tiers.Observer, Resource: "doc:path",
}, history)

type historyInput struct {
	Place
	Newest bool `json:"newest,omitempty" help:"list the newest first"`
	op.Page
}

func history(tx *op.Tx, in historyInput) (op.List[Version], error) {
	d, err := open(tx, in.Place)
	if err != nil {
		return op.List[Version]{}, err
	}
	span := table.Prefix(d.Path + "#")
	keys := entries.Keys(tx, span.After(in.After))
	if in.Newest {
		span.To = min(span.To, cmp.Or(in.After, span.To))
		keys = entries.KeysBackward(tx, span)
	}
	versions := entries.Follow(tx, func(yield func(cursor, key string) bool) {
		keys(func(key string) bool { return yield(key, key) })
	})
	return op.CollectAs(tx, in.Page, versions, d.describe), nil
}

var diffOp = op.Read(op.Spec{
	Name: "doc.diff",
	Help: "Show the difference between two versions of what you may read of a document.",
	Tier: tiers.Observer, Resource: "doc:path",
}, diff)

type diffInput struct {
	Place
	From *int `json:"from,omitempty" range:"0,1000000" help:"the older version, or 0 for an empty document (default how it was just before to)"`
	To   int  `json:"to,omitempty" range:"1,1000000" help:"the newer version (default the latest)"`
}

type difference struct {
	Diff string `json:"diff" help:"in the unified format"`
	op.About
}

func diff(tx *op.Tx, in diffInput) (difference, error) {
	d, err := open(tx, in.Place)
	if err != nil {
		return difference{}, err
	}
	to, after, err := d.at(tx, cmp.Or(in.To, d.latest))
	if err != nil {
		return difference{}, err
	}
	before, caption := "", d.Path+" before"
	if in.From == nil {
		before, _, err = d.contentAt(tx, to.Version-1)
	} else if *in.From > 0 {
		var from Version
		from, before, err = d.at(tx, *in.From)
		to.About = to.And(from.About)
		caption = fmt.Sprintf("%s version %d", d.Path, *in.From)
	}
	return difference{udiff.Unified(caption, fmt.Sprintf("%s version %d", d.Path, to.Version), before, after), to.About}, err
}
