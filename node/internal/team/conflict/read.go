package conflict

import (
	"fmt"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

var showOp = op.Read(op.Spec{
	Name: "conflict.show",
	Help: "Show a conflict: its sides, options, evidence and resolution.",
	Tier: tiers.Observer, Resource: "conflict:id",
}, show)

type detail struct {
	conflict
	MayTake       []string `json:"may_take,omitempty" help:"the options and sides that you may give to conflict.resolve"`
	MayApplyRules bool     `json:"may_apply_rules,omitempty" help:"whether you may resolve it with no option"`
	Seen          string   `json:"seen" help:"its version, for if_seen"`
}

func show(tx *op.Tx, in ref) (detail, error) {
	c, err := find(tx, in.ID)
	if err != nil {
		return detail{}, err
	}
	c = c.weighed(tx)
	out := detail{conflict: c.shown(tx), Seen: c.matter(tx.Caller).Seen.Token()}
	out.MayTake, out.MayApplyRules = c.choices(tx)
	return out, nil
}

var listOp = op.Read(op.Spec{
	Name: "conflict.list",
	Help: "List conflicts, oldest first.",
	Tier: tiers.Observer, Resource: "conflict",
}, list)

type listInput struct {
	State   state  `json:"state,omitempty" choices:"open,escalated,synthesized,batna,decided" help:"only those in this state"`
	Session string `json:"session,omitempty" help:"only those over this session's recommendations"`
	op.Page
}

type summary struct {
	ID string `json:"id"`
	resolution
	Context   string    `json:"context"`
	Between   []string  `json:"between"`
	Interests []string  `json:"interests"`
	OpenedBy  string    `json:"opened_by"`
	OpenedAt  time.Time `json:"opened_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	op.About
}

func list(tx *op.Tx, in listInput) (op.List[summary], error) {
	var s session.Session
	if in.Session != "" {
		var err error
		if s, err = session.Enter(tx, in.Session); err != nil {
			return op.List[summary]{}, err
		}
	}
	return op.CollectAs(tx, in.Page, inOrder.Scan(tx, table.All.After(in.After)), func(c conflict) (summary, bool) {
		wanted := c.visible(tx) && (in.State == "" || in.State == c.State) && (s.ID == "" || slices.Contains(c.SessionIDs, s.ID))
		return summary{c.ID, c.resolution.shown(tx), c.Context, c.Between, c.Interests, c.OpenedBy, c.OpenedAt, c.ExpiresAt, c.About}, wanted
	}), nil
}

func queueItem(tx *op.Tx, c conflict) (table.QueueItem, bool) {
	title := fmt.Sprintf("Resolve %s (%s, %s)", Listed(c.Between), c.Context, c.State)
	theirs := c.visible(tx) && c.awaits(tx.Caller)
	return table.QueueItem{ID: c.ID, Title: title, From: c.OpenedBy, ExpiresAt: c.ExpiresAt, About: c.About}, theirs
}
