package agent

import (
	"strings"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	defaultLease = 15 * time.Second
	// maxLease bounds how long an agent's token outlives its runner's right to have it.
	maxLease = 5 * time.Minute
)

var fences = table.Counter("agent.fence")

var claimOp = op.Write(op.Spec{
	Name: "turn.claim",
	Help: "As a runner, take the turn that has waited longest, under a lease, with a token for its agent.",
	Tier: tiers.Observer, Adds: true, Resource: "runner",
}, claim)

type claimInput struct {
	backendNames
	Lease op.TTL      `json:"lease,omitempty" help:"how long it stays yours after each turn.record (default 15s)"`
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait if there is none yet"`
}

func claim(tx *op.Tx, in claimInput) (talk.Claim, error) {
	if err := checkRunner(tx); err != nil {
		return talk.Claim{}, err
	}
	if time.Duration(in.Lease) > maxLease {
		return talk.Claim{}, op.Invalid("a turn's lease is at most 5m; renew it with turn.record")
	}
	var oldest, id string // the lowest request number, and its agent
	var topics []string
	for _, backend := range in.Backends {
		topics = append(topics, readyTopic(string(backend)))
		if number, candidate := firstReady(tx, string(backend)); number != "" && (oldest == "" || number < oldest) {
			oldest, id = number, candidate
		}
	}
	a, found := agents.GetUnchecked(tx, id) // the lease is what lets the runner read it
	if !found {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: topics})
		tx.Routine()
		return talk.Claim{}, nil
	}

	tx.About("agent", a.ID)
	if a.stopIfDisabled(tx) {
		return talk.Claim{}, nil
	}
	t := a.Turn
	t.Lease = table.Grant(tx, fences, in.Lease.Or(defaultLease))
	if t.Deadline == 0 {
		t.Deadline = tx.Now().Add(a.timeout())
	}
	t.renew(tx)
	a.become(tx, t.state())
	variables := a.variables(tx)
	a.save(tx)

	out := talk.Turn{Kind: t.Kind, Agent: a.shown(tx), ProfilePath: profilePath(a.Profile), Env: variables}
	out.Agent.Backend = t.Backend
	return talk.Claim{Turn: &out, Fence: t.Fence, Token: identity.Lend(tx, a.Identity)}, nil
}

// firstReady returns the request number and the agent of the oldest turn that waits for a backend and is not being erased.
func firstReady(tx *op.Tx, backend string) (number, id string) {
	for key, id := range ready.Entries(tx, table.Prefix(backend+"/")) {
		if !table.Erasing(tx).Covers(agents.Ref(id).Labels(tx)...) {
			return strings.TrimPrefix(key, backend+"/"), id
		}
	}
	return "", ""
}

func (t *turn) state() string {
	switch {
	case t.Kind == talk.KindCompact:
		return talk.Compacting
	case len(t.Open) > 0:
		return talk.Calling + t.Open[0].Name
	}
	return talk.Thinking
}

// held returns the agent, and whether the caller holds its turn under that fence.
func held(tx *op.Tx, ref talk.ClaimRef) (a agent, holds bool, err error) {
	if err := checkRunner(tx); err != nil {
		return a, false, err
	}
	if agents.MayRead(tx, ref.Agent) { // a runner that has lost the turn may not
		a, _ = agents.Get(tx, ref.Agent)
	}
	return a, a.Turn != nil && a.Turn.HeldUnder(tx, ref.Fence), nil
}

type historyInput struct {
	talk.ClaimRef
	op.Page
}

var historyOp = op.Read(op.Spec{
	Name: "turn.history",
	Help: "As the runner of a turn, list the messages to show the model.",
	Tier: tiers.Observer, Resource: "agent:agent",
}, func(tx *op.Tx, in historyInput) (list op.List[talk.Message], err error) {
	a, holds, err := held(tx, in.ClaimRef)
	if err != nil {
		return list, err
	} else if !holds {
		return list, op.Conflict("fence %d does not hold the turn; stop work on it, and use turn.claim for more", in.Fence)
	}
	return op.Collect(tx, in.Page, messages(tx, a.history().After(in.After)), nil), nil
})

type watchInput struct {
	talk.ClaimRef
	Wait op.Patience `json:"wait,omitempty" help:"how long to wait"`
}

var watchOp = op.Read(op.Spec{
	Name: "turn.watch",
	Help: "As the runner of a turn, wait until it is no longer yours, as when its agent is stopped.",
	Tier: tiers.Observer, Resource: "agent:agent",
}, func(tx *op.Tx, in watchInput) (talk.Held, error) {
	_, holds, err := held(tx, in.ClaimRef)
	if holds {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{stateTopic(in.Agent)}})
	}
	return talk.Held{Held: holds}, err
})
