package agent

import (
	"fmt"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
)

const (
	maxLosses = 3 // of runners, in one turn
	// patience is how often a turn that nobody has claimed checks that its backend is still offered.
	patience = time.Minute
)

// turn is the work on one request, from when it is first in its agent's queue.
type turn struct {
	Kind     string     `json:"kind"`
	Backend  string     `json:"backend"`
	Key      string     `json:"key"` // of its request
	Steps    int        `json:"steps"`
	Losses   int        `json:"losses"`
	Deadline op.Instant `json:"deadline"` // set at the first claim

	// Open are the tool calls with no result yet, which the message at StepAt made.
	Open   []talk.ToolCall `json:"open"`
	StepAt int             `json:"step_at"`
	// Streamed is how much of an unfinished answer the chat has.
	Streamed int `json:"streamed"`

	lease // zero while it waits for a runner
}

type lease struct {
	Runner string        `json:"runner"`
	Fence  uint64        `json:"fence"`
	Length time.Duration `json:"length"`
	Seq    uint64        `json:"seq"` // of the last report
}

// ready has backend/request number/agent id for each turn that waits for a runner.
var ready = table.NewSpace("agent.ready")

func (a agent) readyKey() string {
	_, number, _ := strings.Cut(a.Turn.Key, "/")
	return a.Turn.Backend + "/" + number + "/" + a.ID
}

func readyTopic(backend string) string { return "turn/" + backend }

// offer lets a runner claim the turn.
func (a *agent) offer(tx *op.Tx) {
	ready.Put(tx, a.readyKey(), nil, 0, op.Never)
	unclaimed.Set(tx, a.ID, tx.Now().Add(patience))
	a.become(tx, talk.Queued)
	tx.Emit(readyTopic(a.Turn.Backend), nil)
}

// renew starts the lease afresh. It never outlasts the turn's deadline.
func (a agent) renew(tx *op.Tx) {
	leases.Set(tx, a.ID, min(tx.Now().Add(a.Turn.Length), a.Turn.Deadline))
}

// withdraw takes the turn from its runner, or from those that might claim it.
func (a agent) withdraw(tx *op.Tx) {
	ready.Delete(tx, a.readyKey())
	unclaimed.Cancel(tx, a.ID)
	leases.Cancel(tx, a.ID)
	identity.Recall(tx, a.Identity)
	tx.EmitToAll(stateTopic(a.ID))
}

const unknownOutcome = "The outcome of this call is unknown, because the turn was interrupted while it ran. It was not repeated. Check whether it took effect before you try it again."

// interrupt withdraws the turn, and leaves a conversation that any runner can go on from.
func (a *agent) interrupt(tx *op.Tx) {
	t := a.Turn
	a.withdraw(tx)
	if t.Streamed > 0 {
		a.write(tx, "\n")
	}
	for _, call := range t.Open {
		a.log(tx, talk.Message{Role: talk.Tool, ToolCallID: call.ID, Content: unknownOutcome, Failed: true})
	}
	t.Open, t.Streamed, t.lease = nil, 0, lease{}
}

// finish ends the turn, and begins the next.
func (a *agent) finish(tx *op.Tx) {
	a.interrupt(tx)
	a.Turn = nil
	a.advance(tx)
}

func (a *agent) fail(tx *op.Tx, reason string) {
	a.interrupt(tx)
	a.complain(tx, reason)
	a.Turn = nil
	a.advance(tx)
}

// handOver leaves the rest of the turn to another runner.
func (a *agent) handOver(tx *op.Tx, why string) {
	a.interrupt(tx)
	a.say(tx, talk.Message{Role: talk.Note, Content: why + "; the turn waits for another"})
	a.offer(tx)
}

// duringTurn makes the work of a timer that concerns an agent with a turn in progress.
func duringTurn(fire func(*op.Tx, *agent)) func(*op.Tx, string) {
	return func(tx *op.Tx, id string) {
		if a, ok := agents.Look(tx, id); ok && a.Turn != nil {
			fire(tx, &a)
			a.save(tx)
		}
	}
}

func lapse(tx *op.Tx, a *agent) {
	switch a.Turn.Losses++; {
	case tx.Now() >= a.Turn.Deadline:
		a.fail(tx, fmt.Sprintf("the turn passed its time limit; raise timeout (now %s) in the agent's cfg, or ask for less", a.Timeout))
	case a.Turn.Losses >= maxLosses:
		a.fail(tx, fmt.Sprintf("%d runners were lost during this turn; see their logs, and prompt again", maxLosses))
	default:
		a.handOver(tx, "the runner was lost")
	}
}

func checkOffered(tx *op.Tx, a *agent) {
	if _, err := chooseBackend(tx, a.Turn.Backend); err != nil {
		a.fail(tx, err.Error())
	} else {
		unclaimed.Set(tx, a.ID, tx.Now().Add(patience))
	}
}
