// Package contracts keeps the contract that is in force, and looks up the facts that its checks need.
package contracts

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

// Feature is the contract operations.
var Feature = op.Feature{
	Rows: []*op.Row{applyOp, checkOp, showOp, historyOp, matrixOp, writersOp},
}

// Topic has an event each time that the contract changes.
const Topic = "contract"

// edition is one version of the contract.
type edition struct {
	Version   int       `json:"version"`
	AppliedBy string    `json:"applied_by"`
	AppliedAt time.Time `json:"applied_at"`
	Reason    string    `json:"reason,omitempty"`
	Content   string    `json:"content"`
}

// inForce is parsed as it is decoded, which Peek does once for each version.
type inForce struct {
	edition
	parsed *contract.Contract
}

// Prepare implements table.Preparer.
func (f *inForce) Prepare() (err error) {
	f.parsed, err = contract.Load(f.Content)
	return err
}

var (
	current  = table.New[inForce]("contract")
	editions = table.New[edition]("contract.version")
	none     = &contract.Contract{}
	setting  = table.AsSetting(current, inForceKey)
)

// inForceKey is that of the one record of current.
const inForceKey = ""

func init() {
	identity.CheckRole = checkGiven
	table.Declare(current, table.Spec[inForce]{
		Key: func(inForce) string { return inForceKey },
		Changed: func(tx *op.Tx, _, _ *inForce) {
			tx.EmitToAll(Topic)
			tx.EmitToAll(identity.RightsTopic(identity.Everyone)) // the calls that wait may now find more, or be refused
		},
		Export: table.Export{
			Notice: "The export's contract is now in force here.",
			Parts:  func(tx *op.Tx, _ string) iter.Seq[table.Ref] { return editions.Refs(tx, table.All) },
		},
	})
	table.Declare(editions, table.Spec[edition]{
		Key:    func(e edition) string { return editionKey(e.Version) },
		Export: table.Export{Inner: true},
	})
	table.Announce("contract", func(*op.Tx, string) (string, bool) { return "contract", true }, current)
}

// editionKey is in exports, so it is not table.Sortable.
func editionKey(version int) string { return fmt.Sprintf("%010d", version) }

// Current returns the contract in force, which may be the empty one.
func Current(tx *op.Tx) *contract.Contract {
	if f := setting.Get(tx); f != nil {
		return f.parsed
	}
	return none
}

// Actor returns a caller as a contract sees it.
func Actor(tx *op.Tx, caller op.Caller) contract.Actor {
	name := caller.Name
	return contract.Actor{Subject: caller.Subject, Roles: caller.Roles, Run: func(role string) contract.RunState {
		return runState(tx, role, name)
	}}
}

// ActorNamed is Actor for an identity that is not the caller. One that is disabled has no rights.
func ActorNamed(tx *op.Tx, name string) (contract.Actor, error) {
	i, err := identity.Lookup(tx, name)
	if i.Disabled {
		i.Tier = tiers.None
	}
	return Actor(tx, identity.CallerOf(tx, i)), err
}

// Role returns the named role of the contract in force.
func Role(tx *op.Tx, name string) (*contract.Role, error) {
	if role := Current(tx).Role(name); role != nil {
		return role, nil
	}
	return nil, op.NotFound("the contract has no role %.200q; contract.show lists them%s", name, spelling.Hint(MeantRole(tx, name)))
}

// MeantRole returns the role that a name is probably a slip for, or "". Every caller may read the contract.
func MeantRole(tx *op.Tx, typed string) string {
	return spelling.Meant(typed, slices.Values(roleNames(Current(tx))), func(string) bool { return true })
}

func roleNames(c *contract.Contract) (names []string) {
	for _, role := range c.Roles() {
		names = append(names, role.Name)
	}
	return names
}

// checkGiven refuses to give a role that the contract lacks. Without a contract, a role is only an address for mail and grants.
func checkGiven(tx *op.Tx, name string) error {
	c := Current(tx)
	if c.Role(name) != nil || len(c.Roles()) == 0 {
		return nil
	}
	known := roleNames(c)
	return op.Invalid("the contract has no role %q; it has %.400s. Choose one of those, or first add it with contract.apply", name, strings.Join(known, ", "))
}

// Refusal returns nil if the verdict allows.
func Refusal(v contract.Verdict) error {
	if v.Allowed {
		return nil
	}
	return op.Denied("%s", v.Reason())
}
