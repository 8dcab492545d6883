package contracts

import (
	"maps"
	"slices"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

const maxRolesCompared = 50

// holderOf is any contributor with that one role, inside a run if the role needs one.
func holderOf(role *contract.Role) contract.Actor {
	return contract.Actor{Subject: tiers.Subject{Name: role.Name, Tier: tiers.Contributor, Human: role.Human}, Roles: []string{role.Name}}
}

var matrixOp = op.Read(op.Spec{
	Name: "contract.matrix",
	Help: "List the closed resources, memories, sessions and teams that some roles name, with what each of those roles may do to each.",
	Tier: tiers.Observer, Resource: "contract",
}, matrix)

type matrixInput struct {
	Roles []string `json:"roles,omitempty" items:"50" help:"the roles to compare (default all, if there are at most 50)"`
	op.Page
}

type rights struct {
	Resource   string                       `json:"resource"`
	AppendOnly bool                         `json:"append_only"`
	Decider    string                       `json:"decider" help:"empty where human stewards decide"`
	Allowed    map[string][]contract.Action `json:"allowed" help:"by role, what contract.check would allow"`
}

func matrix(tx *op.Tx, in matrixInput) (op.List[rights], error) {
	c := Current(tx)
	roles, err := in.roles(tx)
	if err != nil {
		return op.List[rights]{}, err
	}
	named := map[string]contract.Resource{}
	for _, role := range roles {
		for _, r := range slices.Concat(role.Writes, role.Appends, role.Reads) {
			named[r.String()] = r
		}
	}
	return op.Collect(tx, in.Page, func(yield func(string, rights) bool) {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			if name <= in.After {
				continue
			}
			if row, listed := rightsTo(c, named[name], roles); listed && !yield(name, row) {
				return
			}
		}
	}, nil), nil
}

func (in matrixInput) roles(tx *op.Tx) (roles []*contract.Role, err error) {
	if len(in.Roles) == 0 {
		if roles = Current(tx).Roles(); len(roles) > maxRolesCompared {
			return nil, op.TooLarge("the contract has %d roles; name at most %d of them in roles", len(roles), maxRolesCompared)
		}
	}
	for _, name := range in.Roles {
		role, err := Role(tx, name)
		if err != nil {
			return nil, err
		}
		roles = append(roles, role)
	}
	return roles, nil
}

func rightsTo(c *contract.Contract, r contract.Resource, roles []*contract.Role) (row rights, listed bool) {
	row = rights{Resource: r.String(), Allowed: map[string][]contract.Action{}}
	var scope contract.Scope
	scoped := "" // a name with {self} differs from role to role
	for _, role := range roles {
		target, allowed := r.Example(role.Name), []contract.Action{}
		if target.Name != scoped {
			scope, scoped = c.Scope(target).Among(roles), target.Name
		}
		if r.Kind().ReadOnly() {
			if scope.Check(holderOf(role), contract.Read, target).Role != "" {
				allowed = append(allowed, contract.Read)
			}
			row.Allowed[role.Name] = allowed
			continue
		}
		for _, action := range []contract.Action{contract.Write, contract.Append, contract.Propose, contract.Read, contract.Decide} {
			v := scope.Check(holderOf(role), action, target)
			if v.Owner == "" {
				return row, false
			}
			if row.AppendOnly, row.Decider = v.KeptWhole, c.Role(v.Owner).Decider; v.Allowed {
				allowed = append(allowed, action)
			}
		}
		row.Allowed[role.Name] = allowed
	}
	return row, true
}

var writersOp = op.Read(op.Spec{
	Name: "contract.writers",
	Help: "List the roles that write or append to a document, its sections, or a key.",
	Tier: tiers.Observer, Resource: "contract",
}, writers)

type writersInput struct {
	Resource string `json:"resource" help:"a path, or key: and a Redis key"`
	op.Page
}

type writer struct {
	Role     string          `json:"role"`
	Action   contract.Action `json:"action" help:"write or append"`
	Resource string          `json:"resource" help:"as the contract has it"`
	Decider  string          `json:"decider" help:"empty where human stewards decide"`
}

func writers(tx *op.Tx, in writersInput) (op.List[writer], error) {
	target, err := contract.ParseTarget(in.Resource)
	if err != nil {
		return op.List[writer]{}, op.Invalid("resource: %v", err)
	}
	after, err := strconv.ParseUint("0"+in.After, 10, 31)
	if err != nil {
		return op.List[writer]{}, op.Invalid("after must be the next of an earlier page")
	}
	return op.Collect(tx, in.Page, func(yield func(string, writer) bool) {
		for i, c := range Current(tx).Scope(target).Claims() {
			if i >= int(after) && !yield(strconv.Itoa(i+1), writer{c.Role.Name, c.Action, c.Resource.String(), c.Role.Decider}) {
				return
			}
		}
	}, nil), nil
}
