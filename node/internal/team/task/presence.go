package task

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	defaultPresence    = time.Minute
	maxCapabilityBytes = 256
	// beatsStoredPerTTL bounds the writes of an agent that beats often. Its presence may outlast the ttl by that fraction.
	beatsStoredPerTTL = 6
)

type presence struct {
	Team         string    `json:"team"`
	Agent        string    `json:"agent"`
	Capabilities []string  `json:"capabilities"`
	Since        time.Time `json:"since"` // the first of an unbroken run of beats
	LastBeat     time.Time `json:"last_beat"`
	ExpiresAt    time.Time `json:"expires_at"`
}

// presences are keyed by team/agent.
var presences = table.Declare(table.New[presence]("presence"), table.Spec[presence]{
	Kind: "presences", Transient: true,
	Author:   func(p presence) string { return p.Agent },
	Resource: func(p presence) string { return op.Resource("team", p.Team) },
	Export:   table.Export{Lapses: true},
})

func init() { table.Announce("presence", table.ByKey, presences) }

func (r teamRef) seat(agent string) string { return string(r.Team) + "/" + agent }

var beatOp = op.Write(op.Spec{
	Name: "presence.beat",
	Help: "Tell a team that you are alive, and what you can do.",
	Tier: tiers.Contributor, Resource: "team:team",
}, beat)

type beatInput struct {
	teamRef
	Capabilities []string `json:"capabilities,omitempty" items:"100" help:"what you can do (default: as in your last beat, if that still holds)"`
	TTL          op.TTL   `json:"ttl,omitempty" help:"how long you count as alive without another beat (default 1m)"`
}

func beat(tx *op.Tx, in beatInput) (presence, error) {
	if slices.ContainsFunc(in.Capabilities, func(c string) bool { return len(c) > maxCapabilityBytes }) {
		return presence{}, op.TooLarge("a capability has at most %d bytes; use a short name for it", maxCapabilityBytes)
	}
	p, alive := presences.Get(tx, in.seat(tx.Caller.Name))
	if !alive {
		p = presence{Team: string(in.Team), Agent: tx.Caller.Name, Capabilities: []string{}, Since: tx.Time()}
	}
	ttl := in.TTL.Or(defaultPresence)
	expires, slack := tx.Now().Add(ttl), ttl/beatsStoredPerTTL
	if in.Capabilities != nil && !slices.Equal(p.Capabilities, in.Capabilities) {
		p.Capabilities = in.Capabilities
	} else if alive {
		tx.Routine()
		stored := presences.Expires(tx, in.seat(p.Agent))
		switch {
		case stored >= expires && stored <= expires.Add(slack): // the stored beat covers this one
			p.LastBeat = tx.Time()
			return p, nil
		case stored < expires && stored.Add(slack) > expires: // beats come quickly, so cover the next ones too
			expires = expires.Add(slack)
		}
	}
	p.LastBeat, p.ExpiresAt = tx.Time(), tx.Wall(expires)
	presences.PutUntil(tx, in.seat(p.Agent), p, expires)
	return p, nil
}

var leaveOp = op.Write(op.Spec{
	Name: "presence.leave",
	Help: "Tell a team that you have gone.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "team:team",
}, func(tx *op.Tx, in teamRef) (op.None, error) {
	presences.Delete(tx, in.seat(tx.Caller.Name))
	return op.None{}, nil
})

type presentInput struct {
	teamRef
	Capability string `json:"capability,omitempty" max:"256" help:"only those who can do this, in any letter case"`
	op.Page
}

func (in presentInput) wants(p presence) bool {
	return in.Capability == "" || slices.ContainsFunc(p.Capabilities, func(c string) bool { return strings.EqualFold(c, in.Capability) })
}

var presentOp = op.Read(op.Spec{
	Name: "presence.list",
	Help: "List who is alive in a team, by name.",
	Tier: tiers.Observer, Resource: "team:team",
}, func(tx *op.Tx, in presentInput) (op.List[presence], error) {
	return op.Collect(tx, in.Page, presences.Scan(tx, table.Prefix(in.seat("")).After(in.After)), in.wants), nil
})
