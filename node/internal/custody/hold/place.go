package hold

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var placeOp = op.Planned(op.Spec{
	Name: "hold.place",
	Help: "Place a legal hold: what it covers, now or later, cannot be erased or deleted, and does not expire.",
	Tier: tiers.Steward, Human: true, Adds: true, Resource: "hold",
}, plan, place)

type placed struct {
	ID      string          `json:"id"`
	Counts  selector.Counts `json:"counts" help:"what it covers now, by kind"`
	Warning string          `json:"warning,omitempty" help:"set if it covers nothing yet, with near spellings"`
}

// survey is what a hold would cover. Counting that is slow, so it is done before the write.
type survey struct {
	labels   op.Selection
	counts   selector.Counts
	expiring int
	warning  string
}

func plan(tx *op.Tx, in input) (survey, error) {
	t, err := in.resolve(tx)
	if err != nil {
		return survey{}, err
	}
	s := surveyOf(tx, t.Labels)
	if len(s.counts) == 0 {
		s.warning = "This hold covers nothing now, only what is written later" + cmp.Or(selector.Hint(t.Near(tx.AsServer())), ".")
	}
	return s, nil
}

func surveyOf(tx *op.Tx, labels op.Selection) survey {
	server, tally, expiring := tx.AsServer(), selector.NewTally(), 0
	for _, label := range labels {
		for ref := range table.Covered(server, label) {
			if ref.Holdable() && tally.Add(ref) && ref.Expires(server) {
				expiring++
			}
		}
	}
	return survey{labels: labels, counts: tally.Counts, expiring: expiring}
}

func place(tx *op.Tx, in input, s survey) (placed, error) {
	t, err := in.resolve(tx)
	if err == nil && !slices.Equal(t.Labels, s.labels) { // the name has come to mean something else
		s, err = plan(tx, in)
	}
	if err != nil {
		return placed{}, err
	}
	switch earlier, found := find(tx, t.Label); {
	case found:
		return placed{}, op.Conflict("%s already holds this %s; hold.list shows why", earlier.Hold.ID, t.Kind)
	case holds.Count(tx, table.All) >= maxHolds:
		return placed{}, errTooMany
	case table.Erasing(tx) != nil:
		return placed{}, op.Unavailable("an erasure is still removing records; try again in a moment")
	}
	h := hold{ID: ids.Next(tx), Kind: t.Kind, Name: t.Name, Reason: in.Reason, PlacedBy: tx.Caller.Name, PlacedAt: tx.Time()}
	tx.About("hold", h.ID)
	tx.Explain(in.Reason, t.Kind+": "+t.Name)
	return placed{h.ID, s.counts, s.warning}, enforce(tx, record{h, t.Label, t.Labels}, s)
}

// enforce stores a hold, and stops the expiry of what it covers.
func enforce(tx *op.Tx, r record, s survey) error {
	if s.expiring > table.MaxSuspended {
		return op.TooLarge("this covers more than %d records that expire, which is the limit for one hold; "+
			"hold narrower parts first, such as longer prefixes", table.MaxSuspended)
	}
	holds.Put(tx, r.Hold.ID, r)
	restrict(tx)
	table.SuspendExpiries(tx)
	return nil
}
