// Package subject answers a privacy officer's questions about one person: what is held, and who may read it.
// It reads only headers and keys' names, and only those of that person's records.
package subject

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the operations on subjects.
var Feature = op.Feature{Rows: []*op.Row{findOp, showOp, recordsOp, readersOp}}

type ref struct {
	Subject op.Subject `json:"subject" help:"the person"`
}

func (in ref) label() op.Label { return op.SubjectLabel(string(in.Subject)) }

// note puts the call in the person's audit trail, and reports whether anything is about them.
// If nothing is, the record names nobody, or a look at an erased person's page would bring the name back.
func (in ref) note(tx *op.Tx) bool {
	for range table.SummariesUnchecked(tx, in.label()) {
		tx.Inherit(in.label())
		return true
	}
	return false
}

// each visits the person's records. Only a human steward may be shown them, since private ones are among them.
func (in ref) each(tx *op.Tx, visit func(table.Summary)) {
	if in.note(tx) {
		for s := range table.SummariesUnchecked(tx, in.label()) {
			visit(s)
		}
	}
}

var showOp = op.Read(op.Spec{
	Name: "subject.show",
	Help: "Show that you may read what is about a person and, to a steward, how much there is.",
	Tier: tiers.Observer, Human: true, Resource: "person",
}, show)

type shown struct {
	Subject  op.Subject      `json:"subject"`
	Counts   selector.Counts `json:"counts,omitzero" help:"for a steward, the records that are about them, by kind"`
	Wildcard bool            `json:"wildcard,omitempty" help:"the name has * or ?, so that a grant of it would cover others too"`
}

func show(tx *op.Tx, in ref) (shown, error) {
	out := shown{Subject: in.Subject, Wildcard: access.IsGlob(in.Subject)}
	if tx.Caller.Tier >= tiers.Steward {
		out.Counts = selector.Counts{}
		in.each(tx, func(s table.Summary) { out.Counts[s.Kind]++ })
	} else if in.note(tx); !access.Knows(tx, in.Subject) {
		return shown{}, access.Refusal(tx)
	}
	return out, nil
}

var recordsOp = op.Read(op.Spec{
	Name: "subject.records",
	Help: "List the records and Redis keys that are about a person, without their contents.",
	Tier: tiers.Steward, Human: true, Resource: "person",
}, records)

type recordsInput struct {
	ref
	Kind string `json:"kind,omitempty" max:"64" help:"only this kind, as in the counts of subject.show"`
	op.Page
}

type record struct {
	Kind      string       `json:"kind"`
	ID        string       `json:"id" help:"its id, key or path; a Redis key is DATABASE/NAME"`
	Author    string       `json:"author,omitempty"`
	Others    []op.Subject `json:"others,omitempty" help:"the other people that it is about"`
	ExpiresAt time.Time    `json:"expires_at,omitzero"`
	Held      bool         `json:"held,omitempty" help:"a legal hold keeps it, even past that time"`
}

// With puts a page in the trail of the others whom it names.
func (r record) With(labels ...op.Label) []op.Label {
	return op.About{Subjects: r.Others}.With(labels...)
}

func records(tx *op.Tx, in recordsInput) (op.List[record], error) {
	byCursor, own := map[string]record{}, table.Erasure{Own: op.Selection{in.label()}}
	in.each(tx, func(s table.Summary) {
		if in.Kind == "" || in.Kind == s.Kind {
			byCursor[s.Kind+" "+s.Order] = record{s.Kind, s.ID, s.Author, own.Others(s.Labels...), tx.WallOrZero(s.Expires), s.Held}
		}
	})
	return pageOf(tx, in.Page, byCursor), nil
}

// pageOf cuts a page from items that are in the order of their cursors.
func pageOf[T any](tx *op.Tx, page op.Page, byCursor map[string]T) op.List[T] {
	return op.Collect(tx, page, func(yield func(string, T) bool) {
		for _, cursor := range slices.Sorted(maps.Keys(byCursor)) {
			if cursor > page.After && !yield(cursor, byCursor[cursor]) {
				return
			}
		}
	}, nil)
}

var findOp = op.Read(op.Spec{
	Name: "subject.find",
	Help: "Find the people that anything is about, by how their names start.",
	Tier: tiers.Steward, Human: true, Resource: "person",
}, find)

const defaultFound = 50

type findInput struct {
	Prefix op.Subject `json:"prefix,omitempty" help:"the start of the name, in any letter case (default any)"`
	Limit  int        `json:"limit,omitempty" range:"1,1000" help:"the most names to return (default 50)"`
}

type found struct {
	Subjects []op.Subject `json:"subjects"`
	More     bool         `json:"more,omitempty" help:"there are others; give more of the name"`
	Near     []string     `json:"near,omitempty" help:"if there is none, names that are spelled nearly so"`
}

func find(tx *op.Tx, in findInput) (found, error) {
	out, seen := found{Subjects: []op.Subject{}}, map[string]bool{op.Erased: true}
	hidden := func(s op.Subject) bool { return table.Erasing(tx).Covers(ref{s}.label()) }
	for subject := range table.SubjectsStarting(tx, in.Prefix) {
		if seen[subject.Canonical()] || hidden(subject) {
			continue
		}
		if out.More = len(out.Subjects) == cmp.Or(in.Limit, defaultFound); out.More {
			break
		}
		seen[subject.Canonical()], out.Subjects = true, append(out.Subjects, subject)
		tx.Inherit(ref{subject}.label())
	}
	slices.SortFunc(out.Subjects, op.Subject.Compare)
	if len(out.Subjects) == 0 && in.Prefix != "" {
		near := selector.Target{Kind: "subject", Name: string(in.Prefix), Label: ref{in.Prefix}.label()}.Near(tx)
		out.Near = slices.DeleteFunc(near, func(name string) bool { return hidden(op.Subject(name)) })
		for _, name := range out.Near {
			tx.Inherit(op.SubjectLabel(name))
		}
	}
	return out, nil
}
