package contracts

import (
	"cmp"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

var checkOp = op.Read(op.Spec{
	Name: "contract.check",
	Help: "Say whether the contract allows an action, and why.",
	Tier: tiers.Observer, Resource: "contract",
}, check)

type checkInput struct {
	Action   contract.Action `json:"action" choices:"read,write,append,propose,decide" help:"what is to be done"`
	Resource string          `json:"resource" max:"4096" help:"a path, a path with #Section, or key:, memory:, session: or team: and a name"`
	Role     string          `json:"role,omitempty" help:"ask for a holder of this role (default for you)"`
	Name     op.Name         `json:"name,omitempty" help:"that holder's name, for {self} (default yours if you hold the role, or else the one in the resource)"`
}

type checked struct {
	Allowed  bool     `json:"allowed" help:"for a document with no section named, whether all of it is"`
	Reason   string   `json:"reason"`
	Sections []string `json:"sections,omitempty" help:"those that are allowed, where the whole document is not"`
}

func check(tx *op.Tx, in checkInput) (out checked, err error) {
	target, err := contract.ParseTarget(in.Resource)
	if err != nil {
		return out, op.Invalid("resource: %v", err)
	}
	c, who, named := Current(tx), Actor(tx, tx.Caller), ""
	if in.Role != "" {
		role, err := Role(tx, in.Role)
		if err != nil {
			return out, err
		}
		name := string(in.Name)
		if name == "" && c.Holds(who, role.Name) {
			name = who.Name
		} else if name == "" {
			named = c.HolderNamedBy(role.Name, target)
		}
		who = holderOf(role)
		who.Name = cmp.Or(name, named, role.Name)
	} else if in.Name != "" {
		return out, op.Invalid("name is that of a holder of role; give role too")
	}
	if out.Allowed, out.Reason, out.Sections = c.Explain(who, in.Action, target); out.Allowed && named != "" {
		out.Reason += "; that is for the holder named " + named
	}
	return out, nil
}
