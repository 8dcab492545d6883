package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// rig is what every story is played on.
type rig struct {
	cluster
	out  *printer
	cast []*actor
}

// part is an identity that a story needs.
type part struct {
	actor                  **actor
	name, kind, tier, door string
	role                   string
}

// review is one playing of the review of a pull request.
type review struct {
	*rig

	lead, security, performance, human *actor

	cursor  string   // where the lead has got to in its signals
	reports []signal // that the lead has received
	sides   []string // of the conflict that the server has foreseen
	pattern pattern
}

func (r *rig) team() []*actor { return slices.Clip(r.cast) }

func (r *rig) close() error {
	for _, a := range r.team() {
		a.disconnect()
	}
	return r.stopAll()
}

// assemble seats the team around the members.
func (r *rig) assemble(ctx context.Context, parts []part) error {
	if err := r.showMembers(ctx, "The server"); err != nil {
		return err
	}

	var rows [][]string
	for i, part := range parts {
		var added struct {
			Name, Kind, Tier, Token string
			Roles                   []string
		}
		if err := r.admin.call(ctx, "identity.add", fields{"name": part.name, "kind": part.kind, "tier": part.tier, "roles": strings.Fields(part.role)}, &added); err != nil {
			return err
		}
		a := &actor{name: added.Name, token: added.Token, door: part.door, tls: r.admin.tls}
		a.moveTo(r.members[i%len(r.members)])
		*part.actor, r.cast = a, append(r.cast, a)
		rows = append(rows, []string{added.Name, added.Kind, strings.Join(append([]string{added.Tier}, added.Roles...), ", as "), a.door, a.member.Name()})
	}
	r.out.heading("The team")
	r.out.table([]string{"NAME", "KIND", "TIER", "DOOR", "MEMBER"}, rows)
	return nil
}

func (r *rig) showMembers(ctx context.Context, title string) error {
	s, _, err := r.settle(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(s.Members, func(a, b memberStatus) int { return strings.Compare(a.Name, b.Name) })
	var rows [][]string
	for _, m := range s.Members {
		row := []string{m.Name, "follower", "-", "-"}
		if m.Name == s.Leader {
			row[1] = "leader"
		} else if !m.Reachable {
			row[1] = "unreachable"
		}
		if running := r.named(m.Name); running != nil {
			row[2], row[3] = running.RedisAddr(), running.URL()
		}
		rows = append(rows, row)
	}
	r.out.heading(title)
	r.out.table([]string{"MEMBER", "STATE", "REDIS", "HTTP"}, rows)
	return nil
}

// stopLeader moves those who were connected to the leader to another member, as their clients would.
func (r *rig) stopLeader(ctx context.Context) error {
	_, leader, err := r.settle(ctx)
	if err != nil {
		return err
	}
	if err := r.stop(leader); err != nil {
		return err
	}
	var moved []string
	for _, a := range append(r.team(), r.admin) {
		if a.member == leader {
			a.moveTo(r.members[0])
			moved = append(moved, a.name)
		}
	}
	if err := r.showMembers(ctx, fmt.Sprintf("Midway, the demo stops the leader, %s", leader.Name())); err != nil {
		return err
	}
	if len(moved) > 0 {
		r.out.paragraph("Moved to %s, with the same tokens: %s.", r.members[0].Name(), strings.Join(moved, ", "))
	}
	return nil
}

func reviewStory(stage *rig) story {
	r := &review{rig: stage}
	return story{
		title: "a team of agents reviews a pull request", explore: "pattern list", redisCommand: "SESSION.LIST",
		parts: []part{
			{&r.security, "security_agent", "agent", "contributor", op.DoorHTTP, ""},
			{&r.performance, "performance_agent", "agent", "contributor", op.DoorRedis, ""},
			{&r.lead, "lead_reviewer", "agent", "validator", op.DoorRedis, ""},
			{&r.human, "maintainer", "human", "validator", op.DoorHTTP, ""},
		},
		scenes: []scene{r.shareChange, r.analyse, r.anticipate, r.negotiate, r.decide, r.announce},
	}
}
