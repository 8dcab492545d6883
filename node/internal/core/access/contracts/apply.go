package contracts

import (
	"fmt"
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

var applyOp = op.WithDryRun(op.Write(op.Spec{
	Name: "contract.apply",
	Help: "Replace the contract between roles. It takes effect at once, through every door.",
	Tier: tiers.Steward, Human: true, Resource: "contract",
}, apply))

type applyInput struct {
	Content   string `json:"content" max:"1048576" help:"the contract, in YAML"`
	Reason    string `json:"reason,omitempty" max:"4096" help:"why it changes"`
	IfVersion *int   `json:"if_version,omitempty" help:"only if this is still the version in force; 0 for none"`
	DryRun    bool   `json:"dry_run,omitempty" help:"change nothing, and show who would gain and lose what"`
	op.Guard
}

type applied struct {
	Version   int               `json:"version" help:"the version now in force, which a dry run leaves as it was"`
	DryRun    bool              `json:"dry_run,omitempty"`
	Changes   []contract.Change `json:"changes" help:"who gains and loses what"`
	Warnings  []string          `json:"warnings"`
	Unmatched []string          `json:"unmatched" help:"each rule that matches nothing now"`
	Truncated bool              `json:"truncated,omitempty" help:"set if there was too much to compare, so that the lists are incomplete"`
	Seen      string            `json:"seen,omitempty" help:"in a dry run, for if_seen"`
}

// maxCompared bounds the roles given to the identities that an apply looks at. One with none counts as one.
const maxCompared = 20_000

func apply(tx *op.Tx, in applyInput) (applied, error) {
	content := strings.ReplaceAll(strings.TrimPrefix(in.Content, "\ufeff"), "\r\n", "\n")
	parsed, err := contract.Parse(content)
	if err != nil {
		return applied{}, op.Invalid("%s", strings.ReplaceAll(err.Error(), "\n", ". "))
	}
	before, _ := current.Peek(tx, inForceKey)
	if in.IfVersion != nil && *in.IfVersion != before.Version {
		return applied{}, op.Conflict("the contract is at version %d, not %d; read it again with contract.show", before.Version, *in.IfVersion)
	}
	out := compare(tx, parsed)
	seen := op.Seen{"version": before.Version, "effects": out.Changes}
	if err := in.Admit(tx, op.Matter{ID: "what this contract would change", Seen: seen}); err != nil {
		return applied{}, err
	}
	if in.DryRun {
		tx.About("contract", "dry_run")
		out.Version, out.DryRun, out.Seen = before.Version, true, seen.Token()
		return out, nil
	}
	next := edition{before.Version + 1, tx.Caller.Name, tx.Time(), in.Reason, content}
	next.enact(tx, before.Version)
	out.Version = next.Version
	return out, nil
}

func (e edition) enact(tx *op.Tx, replaced int) {
	current.Put(tx, inForceKey, inForce{edition: e})
	editions.Put(tx, editionKey(e.Version), e)
	tx.Explain(e.Reason, fmt.Sprintf("version: %d -> %d", replaced, e.Version))
}

func compare(tx *op.Tx, next *contract.Contract) applied {
	var holders []contract.Actor
	counted := 0
	for i := range identity.All(tx) {
		if counted += max(len(i.Roles), 1); counted > maxCompared {
			break
		}
		if !i.Disabled && len(i.Roles) > 0 {
			holders = append(holders, contract.Actor{Subject: tiers.Subject{Name: i.Name, Tier: i.Tier, Human: i.IsHuman()}, Roles: i.Roles})
		}
	}
	changes, complete := contract.Compare(Current(tx), next, holders)
	unmatched, searched := next.Unmatched(inventory(tx))
	truncated := !complete || !searched || counted > maxCompared
	return applied{Changes: changes, Warnings: next.Warnings(holders), Unmatched: unmatched, Truncated: truncated}
}
