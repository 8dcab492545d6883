package contracts

import (
	"cmp"
	_ "embed"
	"math"
	"strconv"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

var showOp = op.Read(op.Spec{
	Name: "contract.show",
	Help: "Show your part of the contract, or a role's, as text for a prompt, and the whole as a diagram and as data.",
	Tier: tiers.Observer, Resource: "contract",
}, show)

type showInput struct {
	Role    string `json:"role,omitempty" help:"describe this role (default yours, or all if you have none)"`
	Version int    `json:"version,omitempty" range:"1,1e9" help:"an earlier version"`
}

type shown struct {
	Version  int        `json:"version" help:"0 if there is no contract"`
	Text     string     `json:"text"`
	Diagram  string     `json:"diagram" help:"the whole contract, in Mermaid"`
	Content  string     `json:"content" help:"the YAML that was applied"`
	Roles    []roleData `json:"roles"`
	Warnings []string   `json:"warnings,omitempty" help:"lines that contract.apply now refuses; roles shows how they are read"`
}

type roleData struct {
	Name     string        `json:"name"`
	Human    bool          `json:"human"`
	Parent   string        `json:"parent"`
	Decider  string        `json:"decider" help:"empty where human stewards decide"`
	Reads    []string      `json:"reads" help:"with its parent's output"`
	Writes   []string      `json:"writes"`
	Appends  []string      `json:"appends"`
	Output   string        `json:"output"`
	Requires []requirement `json:"requires"`
	Produces []string      `json:"produces"`
	Gates    []string      `json:"gates"`
	Charter  string        `json:"charter"`
}

type requirement struct {
	Path  string `json:"path"`
	Fresh string `json:"fresh,omitempty"`
}

const howToStart = "There is no contract, so the tiers decide who reads and writes. To start one, a human steward edits " +
	"what `folkmoot contract template` prints, and passes it to contract.apply.\n"

func show(tx *op.Tx, in showInput) (shown, error) {
	f, err := atVersion(tx, in.Version)
	if err != nil {
		return shown{}, err
	}
	c, who := f.parsed, Actor(tx, tx.Caller)
	out := shown{f.Version, howToStart, c.Diagram(), f.Content, []roleData{}, c.Slips()}
	if f.Version == 0 {
		return out, nil
	}
	if in.Role != "" {
		role := c.Role(in.Role)
		if role == nil {
			return shown{}, op.NotFound("version %d of the contract has no role %.200q; `folkmoot contract show --field roles` lists them", f.Version, in.Role)
		}
		if !c.Holds(who, role.Name) {
			who.Name, who.Human = "", role.Human
		}
		who.Roles = []string{role.Name}
	}
	out.Text = c.Describe(who)
	for _, r := range c.Roles() {
		out.Roles = append(out.Roles, dataOf(r))
	}
	return out, nil
}

// atVersion takes zero for the version in force.
func atVersion(tx *op.Tx, version int) (inForce, error) {
	f, _ := current.Peek(tx, "")
	if version == 0 || version == f.Version {
		return inForce{f.edition, Current(tx)}, nil
	}
	e, found := editions.Get(tx, editionKey(version))
	if !found {
		return f, op.NotFound("the contract has no version %d; contract.history lists them", version)
	}
	parsed, err := contract.Load(e.Content)
	return inForce{e, parsed}, err
}

func dataOf(r *contract.Role) roleData {
	spell := contract.SpellAll[contract.Resource]
	requires := []requirement{}
	for _, need := range r.Requires {
		requires = append(requires, requirement{need.Resource.String(), need.MaxAge()})
	}
	return roleData{
		r.Name, r.Human, r.Parent, r.Decider, spell(r.Reads), spell(r.Writes), spell(r.Appends), r.Output.String(),
		requires, spell(r.Produces), append([]string{}, r.Gates...), r.Charter,
	}
}

var historyOp = op.Read(op.Spec{
	Name: "contract.history",
	Help: "List the versions of the contract, oldest first, with who applied each and why.",
	Tier: tiers.Observer, Resource: "contract",
}, history)

type historyItem struct {
	Version   int       `json:"version"`
	AppliedBy string    `json:"applied_by"`
	AppliedAt time.Time `json:"applied_at"`
	Reason    string    `json:"reason"`
}

type historyInput struct {
	Newest bool `json:"newest,omitempty" help:"list the newest first"`
	op.Page
}

func history(tx *op.Tx, in historyInput) (op.List[historyItem], error) {
	after, err := strconv.ParseUint("0"+in.After, 10, 31)
	if err != nil {
		return op.List[historyItem]{}, op.Invalid("after must be the next of an earlier page, or a version")
	}
	keys := editions.Keys(tx, table.All.After(editionKey(int(after))))
	if in.Newest {
		keys = editions.KeysBackward(tx, table.Span{To: editionKey(cmp.Or(int(after), math.MaxInt32))})
	}
	return op.Collect(tx, in.Page, func(yield func(string, historyItem) bool) {
		for key := range keys {
			e, _ := editions.Get(tx, key)
			if !yield(strconv.Itoa(e.Version), historyItem{e.Version, e.AppliedBy, e.AppliedAt, e.Reason}) {
				return
			}
		}
	}, nil), nil
}

// Template is the contract to start from, a copy of docs/contract.yaml.
//
//go:embed template.yaml
var Template string
