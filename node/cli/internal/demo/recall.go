package demo

import (
	"context"
	"fmt"

	"folkmoot/node/internal/op"
)

// remember keeps what an agent has learned, for whoever comes after the review.
func (r *review) remember(ctx context.Context, who *actor, lesson string) {
	var kept struct{ ID string }
	r.write(ctx, who, "memory.remember", fields{"text": lesson, "session": sessionName}, &kept)
	r.out.step(who, "memory.remember", "%s, for good", kept.ID)
}

// recall brings in an agent that took no part in the review, and knows no key or id.
func (r *review) recall(ctx context.Context) {
	r.out.heading("Later, a new agent asks what the team knows")
	var added struct{ Name, Tier, Token string }
	r.read(ctx, r.admin, "identity.add", fields{"name": "new_agent", "tier": "contributor"}, &added)
	r.out.step(r.admin, "identity.add", "%s, a %s", added.Name, added.Tier)
	newcomer := &actor{name: added.Name, token: added.Token, door: op.DoorHTTP, member: r.members[len(r.members)-1], tls: r.admin.tls}
	r.team = append(r.team, newcomer)

	var found op.List[struct{ Kind, ID, Text, Agent, Status, Why string }]
	r.read(ctx, newcomer, "memory.recall", fields{"query": question, "limit": 3}, &found)
	if len(found.Items) == 0 {
		r.fail(fmt.Errorf("%s recalled nothing of the review", newcomer.name))
	}
	r.out.step(newcomer, "memory.recall", "%q", question)
	for _, item := range found.Items {
		r.out.end()
		r.out.wrap("    ", fmt.Sprintf("%s %s %s, from %s: %s", item.Status, item.Kind, item.ID, item.Agent, item.Why))
		r.out.quote(item.Text)
	}
	r.out.end()
}
