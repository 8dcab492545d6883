package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// rig is what every story is played on.
type rig struct {
	cluster
	out  *printer
	team []*actor
}

// part is an identity that a story needs.
type part struct {
	actor                  **actor
	name, kind, tier, door string
	role                   string
}

// fail records the demo's first failure. From then on nothing is called or printed, so a scene need not check each step.
func (r *rig) fail(err error) { r.out.err = cmp.Or(r.out.err, err) }

// play runs the scenes, and returns the first failure.
func (r *rig) play(ctx context.Context, s story) error {
	r.assemble(ctx, s.parts)
	for _, scene := range s.scenes {
		scene(ctx)
	}
	r.showTrail(ctx)
	if s.ending != nil {
		s.ending(ctx)
	}
	return r.out.err
}

// read makes a call, unless the demo has failed.
func (r *rig) read(ctx context.Context, who *actor, operation string, input fields, output any) {
	if r.out.err == nil {
		r.fail(who.call(ctx, operation, input, output))
	}
}

// write is read with a request_id, which makes the call safe to send again.
func (r *rig) write(ctx context.Context, who *actor, operation string, input fields, output any) {
	input["request_id"] = rand.Text()
	r.read(ctx, who, operation, input, output)
}

// showRefusal makes a write that the server must refuse.
func (r *rig) showRefusal(ctx context.Context, who *actor, operation string, input fields, kind op.Kind) {
	if r.out.err != nil {
		return
	}
	input["request_id"] = rand.Text()
	err := who.call(ctx, operation, input, new(struct{}))
	if op.KindOf(err) != kind {
		r.fail(errors.Join(fmt.Errorf("%s by %s was not refused as %s", operation, who.name, kind), err))
		return
	}
	r.out.step(who, operation, "REFUSED (%s): %s", kind, op.AsError(err).Message)
}

// everyone returns the team and the admin.
func (r *rig) everyone() []*actor { return append(slices.Clip(r.team), r.admin) }

func (r *rig) close() error {
	for _, a := range r.team {
		a.disconnect()
	}
	return r.stopAll()
}

// assemble seats the team around the members.
func (r *rig) assemble(ctx context.Context, parts []part) {
	r.showMembers(ctx, "The server")

	var rows [][]string
	for i, part := range parts {
		var added struct {
			Name, Kind, Tier, Token string
			Roles                   []string
		}
		identity := fields{"name": part.name, "kind": part.kind, "tier": part.tier, "roles": strings.Fields(part.role)}
		r.read(ctx, r.admin, "identity.add", identity, &added)
		a := &actor{name: added.Name, token: added.Token, door: part.door, member: r.members[i%len(r.members)], tls: r.admin.tls}
		*part.actor, r.team = a, append(r.team, a)
		rows = append(rows, []string{added.Name, added.Kind, strings.Join(append([]string{added.Tier}, added.Roles...), ", as "), a.door, a.member.Name()})
	}
	r.out.heading("The team")
	r.out.table([]string{"NAME", "KIND", "TIER", "DOOR", "MEMBER"}, rows)
}

func (r *rig) showMembers(ctx context.Context, title string) {
	s, _, err := r.settle(ctx)
	r.fail(err)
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
}

// stopLeader stops the leader, if there are other members, and moves its callers to one of them, as their clients would.
func (r *rig) stopLeader(ctx context.Context) {
	if len(r.members) == 1 || r.out.err != nil {
		return
	}
	_, leader, err := r.settle(ctx)
	if err == nil {
		err = r.stop(leader)
	}
	if err != nil {
		r.fail(err)
		return
	}
	var moved []string
	for _, a := range r.everyone() {
		if a.member == leader {
			a.disconnect()
			a.member = r.members[0]
			moved = append(moved, a.name)
		}
	}
	r.showMembers(ctx, "Midway, the demo stops the leader, "+leader.Name())
	if len(moved) > 0 {
		r.out.paragraph("Moved to %s, with the same tokens: %s.", r.members[0].Name(), strings.Join(moved, ", "))
	}
}
