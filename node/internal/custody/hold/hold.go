// Package hold keeps legal holds. Tables and the Redis keyspace enforce them, through table.Restriction.
package hold

import (
	"slices"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the hold operations.
var Feature = op.Feature{Rows: []*op.Row{placeOp, releaseOp, listOp}}

const maxHolds = 1000

var errTooMany = op.TooLarge("there are %d holds, which is the limit; release those that have ended", maxHolds)

type hold struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind" help:"subject, agent, session, pattern or prefix"`
	Name     string    `json:"name"`
	Reason   string    `json:"reason"`
	PlacedBy string    `json:"placed_by"`
	PlacedAt time.Time `json:"placed_at"`
}

type record struct {
	Hold   hold         `json:"hold"`
	Label  op.Label     `json:"label"`
	Covers op.Selection `json:"covers"`
}

var (
	ids   = table.IDs{Prefix: "hold_", Counter: "hold"}
	holds = table.Declare(table.New[record]("hold"), table.Spec[record]{IDs: ids, Export: table.Export{Never: "holds travel by their labels"}})
)

// find prefers the same spelling, since format 1 allowed a hold on each spelling of one subject.
func find(tx *op.Tx, label op.Label) (r record, found bool) {
	for _, other := range holds.Scan(tx, table.All) {
		if other.Label == label || !found && other.Label.Compare(label) == 0 {
			r, found = other, true
		}
	}
	return r, found
}

// restrict makes the restriction follow the holds.
func restrict(tx *op.Tx) {
	var labels []op.Label
	for _, r := range holds.Scan(tx, table.All) {
		labels = append(labels, r.Covers...)
	}
	f := table.Restricted(tx)
	f.Held = op.Select(labels...)
	table.Restrict(tx, f)
}

type input struct {
	selector.Selector
	Reason string `json:"reason,omitempty" max:"4096" help:"why, such as the matter that it is for"`
}

// resolve labels the call's audit record, so that a later erasure takes the name out of it.
func (in input) resolve(tx *op.Tx) (selector.Target, error) {
	t, err := in.Resolve(tx)
	if err == nil {
		tx.Inherit(t.Label)
	}
	return t, err
}

var releaseOp = op.Write(op.Spec{
	Name: "hold.release",
	Help: "End a legal hold. What would have expired meanwhile expires now, unless another hold covers it.",
	Tier: tiers.Steward, Human: true, Resource: "hold",
}, release)

type released struct {
	ID string `json:"id"`
}

type releaseInput struct {
	input
	op.Guard
}

// matter lets a release be refused if another hold has taken the place of the one that was seen.
func (h hold) matter() op.Matter {
	return op.Matter{ID: "the hold", Seen: op.Seen{"id": h.ID}, Status: h.ID + ", placed by " + h.PlacedBy}
}

func release(tx *op.Tx, in releaseInput) (released, error) {
	t, err := in.resolve(tx)
	if err != nil {
		return released{}, err
	}
	r, found := find(tx, t.Label)
	if !found {
		return released{}, op.NotFound("no hold is on exactly this %s; hold.list shows them", t.Kind)
	}
	tx.About("hold", r.Hold.ID)
	if err := in.Admit(tx, r.Hold.matter()); err != nil {
		return released{}, err
	}
	tx.Explain(in.Reason, t.Kind+": "+t.Name)
	end(tx, r.Hold.ID)
	return released{r.Hold.ID}, nil
}

func end(tx *op.Tx, key string) {
	holds.Delete(tx, key)
	f := table.Restricted(tx)
	f.Resuming = true
	table.Restrict(tx, f)
	restrict(tx)
	cursors.Delete(tx, "")
	if resume(tx.AsServer(), "") {
		resuming.Set(tx, "", tx.Now())
	}
}

var (
	cursors  = table.NewSpace("hold.cursor")
	resuming = table.NewStepper("hold.resume", resume)
)

func resume(tx *op.Tx, _ string) (more bool) {
	cursor, _ := cursors.Get(tx, "")
	if next := table.ResumeExpiries(tx, string(tx.Value(cursor))); next != "" {
		cursors.Put(tx, "", []byte(next), 0, op.Never)
		return true
	}
	cursors.Delete(tx, "")
	f := table.Restricted(tx)
	f.Resuming = false
	table.Restrict(tx, f)
	return false
}

var listOp = op.Read(op.Spec{
	Name: "hold.list",
	Help: "List the legal holds, oldest first.",
	Tier: tiers.Steward, Resource: "hold",
}, list)

type listInput struct {
	Subject op.Subject `json:"subject,omitempty" help:"for a human steward, only those on this person, or that keep anything about them"`
	op.Page
}

type listed struct {
	hold
	Own  bool   `json:"own,omitempty" help:"with subject, that it is on that person"`
	Seen string `json:"seen" help:"for if_seen"`
}

func list(tx *op.Tx, in listInput) (op.List[listed], error) {
	var labels op.Selection
	person := op.SubjectLabel(string(in.Subject))
	if in.Subject != "" {
		if !tx.Caller.Human { // the answer would speak of private records too
			return op.List[listed]{}, op.Denied("only a human steward can list holds by subject; leave subject out")
		}
		labels = heldLabels(tx, person)
	}
	return op.CollectAs(tx, in.Page, holds.Scan(tx, table.All.After(in.After)), func(r record) (listed, bool) {
		if subject, ok := r.Label.Subject(); ok && !access.Knows(tx, subject) {
			r.Hold.Name, r.Hold.Reason = op.Hidden, op.Hidden
		}
		return listed{r.Hold, r.Label.Compare(person) == 0, r.Hold.matter().Seen.Token()}, in.Subject == "" || r.Covers.Covers(labels...)
	}), nil
}

// heldLabels returns a subject's label, and those by which holds keep any record about them.
func heldLabels(tx *op.Tx, subject op.Label) op.Selection {
	labels := []op.Label{subject}
	if len(table.Restricted(tx).Held) > 0 {
		for ref := range table.Covered(tx, subject) {
			if ref.Held(tx) {
				labels = append(labels, ref.Labels(tx)...)
			}
		}
	}
	return op.Select(labels...)
}

// Against returns the ids of the holds that stand in the way of an erasure.
func Against(tx *op.Tx, p *selector.Plan) (ids []string) {
	labels := op.Select(slices.Concat(p.Selection, p.Held)...)
	for _, r := range holds.Scan(tx, table.All) {
		if r.Covers.Covers(labels...) || p.Covers(r.Covers...) {
			ids = append(ids, r.Hold.ID)
		}
	}
	return ids
}

// EndErased ends the holds on what is known to have been erased since, as after restoring an older backup.
func EndErased(tx *op.Tx, erased func(op.Label) bool) {
	for key, r := range holds.Scan(tx, table.All) {
		if erased(r.Label) {
			end(tx, key)
		}
	}
}
