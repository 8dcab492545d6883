package run

import (
	"slices"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

var showOp = op.Read(op.Spec{
	Name: "run.show",
	Help: "Show a run: its inputs, what it has changed and still owes, and its gates. You see only what you may read.",
	Tier: tiers.Observer, Resource: "run:id",
}, show)

type shown struct {
	Run
	Inputs   []input    `json:"inputs"`
	Changes  []change   `json:"changes" help:"the documents that it has changed, with versions for doc.diff"`
	Keys     []string   `json:"keys" help:"the first of the Redis keys that it has changed, while it is open"`
	MoreKeys int        `json:"more_keys,omitempty" help:"for a decider: how many keys it has changed past those"`
	Values   []keyValue `json:"values,omitempty" help:"for a decider: what the first of those keys hold now"`
	Hidden   int        `json:"hidden,omitempty" help:"for a decider: in how many documents and keys you cannot read all its changes; then you cannot approve"`
	SentBack *Gate      `json:"sent_back,omitempty" help:"the last rejection, until a gate is approved"`
	Owed     []string   `json:"owed" help:"what it must write, and has not"`
	Gates    []Gate     `json:"gates"`
	Seen     string     `json:"seen" help:"its version, for if_seen"`
}

func (s shown) seen() op.Seen {
	return op.Seen{"state": s.State, "gates": s.Gates, "documents": s.Changes, "keys": []any{s.Keys, s.MoreKeys, s.Values}, "access": s.Hidden}
}

type change struct {
	Path     string `json:"path"`
	From     int    `json:"from" help:"the version before the run, and before any unfinished run whose text it took over; 0 if it is new"`
	To       int    `json:"to" help:"the version at the latest request, or the run's last if that is later"`
	SentBack int    `json:"sent_back,omitempty" help:"the version when the run was last sent back, if it had changed the document by then"`
}

func show(tx *op.Tx, in runRef) (shown, error) {
	r, err := find(tx, in.ID)
	if err != nil {
		return shown{}, err
	}
	out := r.shown(tx)
	out.Seen = out.seen().Token()
	return out, nil
}

func (r record) shown(tx *op.Tx) shown {
	out := shown{Run: r.outline(tx), Inputs: []input{}, Changes: r.changes(tx), Keys: []string{}, Owed: []string{}, Gates: []Gate{}}
	for _, i := range r.Inputs {
		if reads(tx, i.target()) && doc.VersionSeen(tx, caller(tx), i.Path, i.Version) == i.Version {
			out.Inputs = append(out.Inputs, i)
		}
	}
	keys, _, unlisted := r.readableKeys(tx)
	out.Keys = append(out.Keys, keys...)
	if r.involves(tx) {
		out.SentBack = r.SentBack
	}
	if r.involves(tx) && tx.Caller.Human && r.State == open {
		out.Hidden, out.MoreKeys, out.Values = r.hidden(tx), unlisted, r.values(tx, keys)
	}
	if r.State != finished {
		out.Owed = readable(tx, r.owed(tx))
	}
	for _, name := range r.role(tx).Gates {
		g := r.gate(tx, name)
		if !r.involves(tx) {
			g.Reason = ""
		}
		out.Gates = append(out.Gates, g)
	}
	return out
}

// outline leaves out, for those who are not involved, what could tell of the documents.
func (r record) outline(tx *op.Tx) Run {
	if !r.involves(tx) {
		r.Reason, r.About = "", op.About{}
	}
	return r.Run
}

// latestGate returns the gate of the last request, if there has been one.
func (r record) latestGate() string {
	for gate, q := range r.Requests {
		if q.Request == r.Asked {
			return gate
		}
	}
	return ""
}

func (r record) changes(tx *op.Tx) []change {
	changes, latestGate := []change{}, r.latestGate()
	for path, c := range worklog.ChangesUnchecked(tx, r.ID) {
		seen := func(upTo int) int { return doc.VersionSeen(tx, caller(tx), path, upTo) }
		if seen(c.Last) >= c.First {
			shown := change{Path: path, From: seen(c.First - 1), To: seen(max(c.Last, c.Covered[latestGate]))}
			if r.SentBack != nil && seen(c.SentBack) > shown.From {
				shown.SentBack = seen(c.SentBack)
			}
			changes = append(changes, shown)
		}
	}
	return changes
}

func reads(tx *op.Tx, t contract.Target) bool {
	return contracts.Current(tx).Check(caller(tx), contract.Read, t).Allowed
}

func readable(tx *op.Tx, resources []string) []string {
	return slices.DeleteFunc(resources, func(resource string) bool {
		t, err := contract.ParseTarget(resource)
		return err != nil || !reads(tx, t)
	})
}

var listOp = op.Read(op.Spec{
	Name: "run.list",
	Help: "List runs, oldest first.",
	Tier: tiers.Observer, Resource: "run",
}, list)

type listInput struct {
	Role  string `json:"role,omitempty" max:"128" help:"only those in this role"`
	State string `json:"state,omitempty" choices:"open,finished,abandoned,lapsed" help:"only those in this state"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[Run], error) {
	if err := ids.CheckCursor(in.After); err != nil {
		return op.List[Run]{}, err
	}
	return op.CollectAs(tx, in.Page, runs.Scan(tx, table.All.After(in.After)), func(r record) (Run, bool) {
		return r.underContract(tx).outline(tx), (in.Role == "" || in.Role == r.Role) && (in.State == "" || in.State == r.State)
	}), nil
}
