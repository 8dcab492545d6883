package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/govern/mail"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

var beginOp = op.Write(op.Spec{
	Name: "run.begin",
	Help: "Begin a run in a role of yours, if its inputs are there, recent and approved.",
	Tier: tiers.Contributor, Adds: true, Resource: "role:role",
}, begin)

type beginInput struct {
	Role  string `json:"role" max:"128" help:"a role that you hold"`
	Lease op.TTL `json:"lease,omitempty" help:"how long it stays open unless it is renewed (default 1h, at most 30d)"`
	op.About
}

// input is a document or section, as a run was handed it.
type input struct {
	Path      string    `json:"path"`
	Section   string    `json:"section,omitempty"`
	Version   int       `json:"version"`
	UpdatedAt time.Time `json:"updated_at"`
	Approved  bool      `json:"approved" help:"false only for a parent's output that the role does not require"`
}

func (i input) target() contract.Target {
	return doc.Place{Ref: doc.Ref{Path: i.Path}, Section: i.Section}.Target()
}

type begun struct {
	Run
	Inputs []input     `json:"inputs" help:"what the role requires, and its parent's output"`
	Flags  []mail.Flag `json:"flags" help:"those raised to the role and not yet acknowledged"`
	Owed   []string    `json:"owed" help:"what it must write"`
	Gates  []string    `json:"gates" help:"what it must pass, in order"`
}

func begin(tx *op.Tx, in beginInput) (begun, error) {
	role, err := contracts.Role(tx, in.Role)
	if err != nil {
		return begun{}, err
	}
	if !contracts.Current(tx).Holds(caller(tx), role.Name) {
		return begun{}, op.Denied("%s does not hold the role %s, and only a holder runs it; a human steward gives roles with identity.update",
			tx.Caller.Name, role.Name)
	}
	r := record{Run: Run{Role: role.Name, Runner: tx.Caller.Name, State: open, BeganAt: tx.Time(), About: in.About}}
	if err := checkLease(in.Lease); err != nil {
		return begun{}, err
	}
	if err := makeRoom(tx, role); err != nil {
		return begun{}, err
	}
	if r.Inputs, err = gatherInputs(tx, role); err != nil {
		return begun{}, err
	}
	r.ID, r.Lease = ids.Next(tx), table.Grant(tx, "", in.Lease.Or(defaultLease))
	r.extend(tx, 0)
	tx.Touch("run", r.ID)
	return begun{r.Run, r.Inputs, mail.OpenFlags(tx, role.Name), r.owed(tx), append([]string{}, role.Gates...)}, nil
}

func checkLease(given op.TTL) error {
	if given.Or(0) > maxLease {
		return op.Invalid("lease is at most 30d; use run.renew to go on for longer")
	}
	return nil
}

// makeRoom refuses a second run in a role, unless the first is of one who has lost the role.
func makeRoom(tx *op.Tx, role *contract.Role) error {
	for id := range contracts.RivalRuns(tx, role) {
		switch r, found := runs.GetUnchecked(tx, id); {
		case !found || table.Erasing(tx).Covers(runs.Labels(r)...):
			contracts.CloseRun(tx, id)
		case r.orphaned(tx):
			r.end(tx, abandoned, r.Runner+" had lost the role")
			tx.Touch("run", r.ID)
		case !runs.MayRead(tx, id):
			return op.Conflict("another run is open in the role %s; wait for it to end, or have its decider use run.abandon", role.Name)
		default:
			tx.Inherit(runs.Labels(r)...)
			return op.Conflict("%s has %s open in the role %s until %s; wait for it to end, or have its runner or decider use run.abandon",
				r.Runner, r.ID, r.Role, r.ExpiresAt.Format(time.RFC3339))
		}
	}
	return nil
}

// gatherInputs names every requirement that is not met.
func gatherInputs(tx *op.Tx, role *contract.Role) ([]input, error) {
	inputs, faults := []input{}, []string{}
	take := func(t contract.Target) (s doc.Status, unfinished string, there bool) {
		if s, there = doc.Stat(tx, caller(tx), t); there {
			unfinished = unfinishedRun(tx, s, role)
			i := input{t.Name, strings.Join(t.Headings, ""), s.Version.Version, s.UpdatedAt, unfinished == ""}
			if !slices.Contains(inputs, i) {
				inputs = append(inputs, i)
			}
		}
		return s, unfinished, there
	}
	for _, need := range role.Requires {
		t := need.Resource.Target(tx.Caller.Name)
		s, unfinished, there := take(t)
		if !there && s.Closed {
			faults = append(faults, fmt.Sprintf("%s is missing, or is about a person for whom you need access.grant", t))
		} else if !there {
			faults = append(faults, fmt.Sprintf("%s is missing", t))
		} else if age := tx.Time().Sub(s.UpdatedAt); need.Fresh > 0 && age > need.Fresh {
			faults = append(faults, fmt.Sprintf("%s is outdated (%s old, and may be %s)", t, spell(age), spell(need.Fresh)))
		}
		if unfinished != "" {
			faults = append(faults, fmt.Sprintf("%s is unapproved (%s)", t, unfinished))
		}
	}
	if len(faults) > 0 {
		return nil, op.Precondition("%s cannot begin: %s; ask the writer with flag.raise", role.Name, strings.Join(faults, "; "))
	}
	if parent := contracts.Current(tx).Role(role.Parent); parent != nil && parent.Output.String() != "" {
		take(parent.Output.Target(tx.Caller.Name))
	}
	return inputs, nil
}

// unfinishedRun describes a run that wrote an input and has not finished, if there is one.
func unfinishedRun(tx *op.Tx, s doc.Status, reader *contract.Role) string {
	for _, id := range s.Runs {
		if worklog.Finished(tx, id) {
			continue
		}
		switch r, ok := runs.GetUnchecked(tx, id); {
		case !ok:
			return id + " wrote it and did not finish"
		case r.Role == reader.Name: // only another run of the reader's could put that right
		case !runs.MayRead(tx, id):
			return "a run that has not finished wrote it"
		default:
			return fmt.Sprintf("%s of %s wrote it, and is %s", id, r.Role, r.State)
		}
	}
	return ""
}

// spell writes a duration as a contract does.
func spell(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Round(time.Second); {
	case d < day:
		return d.String()
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return fmt.Sprintf("%dd%v", d/day, d%day)
}
