package pattern

import (
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const maxActs = 100

// Act is something that a steward did to a pattern.
type Act struct {
	Action string    `json:"action"` // deprecated, reinstated or transferred
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
	From   string    `json:"from,omitempty"` // the owner before a transfer
	To     string    `json:"to,omitempty"`
}

type actInput struct {
	Ref
	Reason string `json:"reason,omitempty" max:"4096" help:"why"`
	op.Guard
}

// act changes the current version in place, and records that it did.
func act(tx *op.Tx, in actInput, do func(*Pattern) (Act, error)) (Pattern, error) {
	p, err := findInLibrary(tx, in.ID)
	if err == nil {
		err = in.Admit(tx, p.matter(tx))
	}
	if err != nil {
		return Pattern{}, err
	}
	if len(p.Acts) >= maxActs {
		return Pattern{}, op.TooLarge(
			"stewards have acted %d times on this version of %s, which is the limit; stage its successor as a new pattern",
			maxActs, p.ID)
	}
	done, err := do(&p)
	if err != nil {
		return Pattern{}, err
	}
	done.By, done.At, done.Reason = tx.Caller.Name, tx.Time(), in.Reason
	p.Acts = append(p.Acts, done)
	patterns.Put(tx, p.ID, p)
	return shown(tx, p), nil
}

var deprecateOp = op.Write(op.Spec{
	Name: "pattern.deprecate",
	Help: "Take a pattern out of searches and negotiations. It is kept, with its history.",
	Tier: tiers.Steward, Resource: "pattern:id",
}, func(tx *op.Tx, in actInput) (Pattern, error) {
	return setStatus(tx, in, Deprecated, "deprecated")
})

var reinstateOp = op.Write(op.Spec{
	Name: "pattern.reinstate",
	Help: "Make a deprecated pattern active again.",
	Tier: tiers.Steward, Resource: "pattern:id",
}, func(tx *op.Tx, in actInput) (Pattern, error) { return setStatus(tx, in, Active, "reinstated") })

func setStatus(tx *op.Tx, in actInput, status Status, action string) (Pattern, error) {
	return act(tx, in, func(p *Pattern) (Act, error) {
		if p.Status == status {
			return Act{}, op.Conflict("%s is already %s", p.ID, status)
		}
		// Promoting a revision would otherwise undo the steward's act.
		if revision, waits := revisions.Get(tx, p.ID); waits && status == Deprecated {
			settle(tx, revision, Rejected, Decision{Reason: "the pattern was deprecated"})
		}
		p.Status = status
		return Act{Action: action}, nil
	})
}

var transferOp = op.Write(op.Spec{
	Name: "pattern.transfer",
	Help: "Give a pattern a new owner. Its discoverer keeps the credit.",
	Tier: tiers.Steward, Resource: "pattern:id",
}, transfer)

type transferInput struct {
	Ref
	Owner  string `json:"owner" help:"the identity that will answer for it"`
	Reason string `json:"reason,omitempty" max:"4096" help:"why"`
	op.Guard
}

func transfer(tx *op.Tx, in transferInput) (Pattern, error) {
	return act(tx, actInput{in.Ref, in.Reason, in.Guard}, func(p *Pattern) (Act, error) {
		done := Act{Action: "transferred", From: p.OwnedBy, To: in.Owner}
		p.OwnedBy = in.Owner
		_, err := identity.Lookup(tx, in.Owner)
		return done, err
	})
}

var deleteOp = op.Write(op.Spec{
	Name: "pattern.delete",
	Help: "Delete a pattern, with every version and outcome. pattern.deprecate keeps them.",
	Tier: tiers.Steward, Human: true, Resource: "pattern:id",
}, deleteWhole)

type deleted struct {
	ID       string `json:"id"`
	Versions int    `json:"versions"`
}

type deleteInput struct {
	Ref
	op.Guard
}

func deleteWhole(tx *op.Tx, in deleteInput) (deleted, error) {
	p, err := find(tx, in.ID)
	if err == nil {
		err = in.Admit(tx, p.matter(tx))
	}
	if err != nil {
		return deleted{}, err
	}
	out := deleted{ID: p.ID, Versions: 1 + revisions.Count(tx, table.Only(p.ID)) + past.Count(tx, table.Prefix(p.ID+"/"))}
	// Its other parts go in steps, and no read shows them meanwhile. A revision would be in the validators' queue.
	revisions.Delete(tx, p.ID)
	patterns.Delete(tx, p.ID)
	if removePairs(tx, p.ID) {
		stalePairs.Set(tx, p.ID, tx.Now())
	}
	return out, nil
}
