// Package roster shows who is there, and what they hold. It stores nothing.
package roster

import (
	"maps"
	"slices"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/lock"
	"folkmoot/node/internal/team/task"
	"folkmoot/tiers"
)

// Feature is the roster.
var Feature = op.Feature{Rows: []*op.Row{rosterOp}}

const (
	// recently is how long an identity that holds nothing stays listed after its last call.
	recently = time.Hour
	// maxShown bounds each list of what one identity holds.
	maxShown = 100
)

var rosterOp = op.Read(op.Spec{
	Name: "team.roster",
	Help: "List who is there, with the tasks and locks that they hold.",
	Tier: tiers.Observer, Resource: "team:team",
}, roster)

type rosterInput struct {
	Team op.Name `json:"team,omitempty" help:"only those who work with this team"`
	op.Page
}

type result struct {
	op.List[member]
	Notice string `json:"notice,omitempty"`
}

type member struct {
	Name     string     `json:"name"`
	Kind     string     `json:"kind"`
	LastSeen time.Time  `json:"last_seen,omitzero" help:"its latest call, to within about a minute"`
	Tasks    []heldTask `json:"tasks" help:"the first 100"`
	Locks    []heldLock `json:"locks" help:"the first 100"`

	about op.About
}

// With gives the page's audit record the subjects of what the member holds.
func (m member) With(labels ...op.Label) []op.Label { return m.about.With(labels...) }

type heldTask struct {
	ID   string `json:"id"`
	Team string `json:"team"`
	Type string `json:"type"`
}

type heldLock struct {
	ID    string   `json:"id"`
	Paths []string `json:"paths"`
}

func roster(tx *op.Tx, in rosterInput) (result, error) {
	var names []string
	var inTeam map[string]bool
	if in.Team == "" {
		names = candidates(tx)
	} else {
		inTeam = task.Members(tx, string(in.Team))
		names = slices.Sorted(maps.Keys(inTeam))
	}
	page := op.Collect(tx, in.Page, func(yield func(string, member) bool) {
		for _, name := range names {
			if name <= in.After {
				continue
			}
			m, exists := describe(tx, name)
			seen := tx.Time().Sub(m.LastSeen) < recently && (in.Team != "" || identity.Public(tx, name))
			if exists && (seen || inTeam[name] || len(m.Tasks)+len(m.Locks) > 0) && !yield(name, m) {
				return
			}
		}
	}, nil)
	return result{page, task.TeamTypo(tx, string(in.Team))}, nil
}

// candidates returns, in order, all who could be listed: the caller, those who were seen lately, and those who hold something.
func candidates(tx *op.Tx) []string {
	names := append(identity.SeenSince(tx, tx.Time().Add(-recently)), tx.Caller.Name)
	names = slices.AppendSeq(slices.AppendSeq(names, task.Holders(tx)), lock.Holders(tx))
	slices.Sort(names)
	return slices.Compact(names)
}

// describe has only the tasks and locks that the caller may read.
func describe(tx *op.Tx, name string) (m member, exists bool) {
	who, err := identity.Lookup(tx, name)
	if err != nil {
		return m, false
	}
	m = member{Name: name, Kind: who.Kind, LastSeen: identity.LastSeen(tx, name), Tasks: []heldTask{}, Locks: []heldLock{}}
	if name == tx.Caller.Name {
		m.LastSeen = tx.Time()
	}
	for t := range task.LeasedTo(tx, name, "") {
		m.Tasks, m.about.Subjects = append(m.Tasks, heldTask{t.ID, t.Team, t.Type}), append(m.about.Subjects, t.Subjects...)
		if len(m.Tasks) == maxShown {
			break
		}
	}
	for l := range lock.LeasedTo(tx, name, "") {
		m.Locks, m.about.Subjects = append(m.Locks, heldLock{l.ID, l.Paths}), append(m.about.Subjects, l.Subjects...)
		if len(m.Locks) == maxShown {
			break
		}
	}
	return m, !who.Disabled || len(m.Tasks)+len(m.Locks) > 0
}
