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
	// offerCheckInterval is how often a turn that nobody has claimed checks that its backend is still offered.
	offerCheckInterval = time.Minute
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

	// The lease is zero while the turn waits for a runner.
	table.Lease `json:"-" cbor:"lease"`
	// Seq is the number of the last report under the lease.
	Seq uint64 `json:"seq"`
	// CheckAt is when a turn that still waits for a runner next checks that its backend is offered.
	CheckAt op.Instant `json:"-" cbor:"check_at,omitempty"`
}

func (a agent) lease() table.Lease {
	if a.Turn == nil {
		return table.Lease{}
	}
	return a.Turn.Lease
}

func (a agent) awaitsRunner() bool { return a.Turn != nil && a.Turn.Holder == "" }

func (a agent) nextOfferCheck() op.Instant {
	if !a.awaitsRunner() {
		return op.Never
	}
	return a.Turn.CheckAt
}

// readyKeys put the turns that wait for a runner in order of backend, and then of request number.
func (a agent) readyKeys() []string {
	if !a.awaitsRunner() {
		return nil
	}
	_, number, _ := strings.Cut(a.Turn.Key, "/")
	return []string{a.Turn.Backend + "/" + number}
}

func readyTopic(backend string) string { return "turn/" + backend }

// callRunners lets a runner claim the turn.
func (a *agent) callRunners(tx *op.Tx) {
	a.Turn.CheckAt = tx.Now().Add(offerCheckInterval)
	a.become(tx, talk.Queued)
	tx.Emit(readyTopic(a.Turn.Backend), nil)
}

// renew starts the lease afresh. It never outlasts the turn's deadline.
func (t *turn) renew(tx *op.Tx) {
	t.Renew(tx, 0)
	t.Until = min(t.Until, t.Deadline)
}

const unknownOutcome = "The outcome of this call is unknown, because the turn was interrupted while it ran. " +
	"It was not repeated. Check whether it took effect before you try it again."

// interrupt takes the turn from its runner, and leaves a conversation that any runner can go on from.
func (a *agent) interrupt(tx *op.Tx) {
	t := a.Turn
	identity.Recall(tx, a.Identity)
	tx.EmitToAll(stateTopic(a.ID))
	a.breakOff(tx)
	for _, call := range t.Open {
		a.log(tx, talk.Message{Role: talk.Tool, ToolCallID: call.ID, Content: unknownOutcome, Failed: true})
	}
	t.Open = nil
	t.Lease, t.Seq = table.Lease{}, 0
}

// breakOff ends the chat's line of an answer that will not be finished.
func (a *agent) breakOff(tx *op.Tx) {
	if a.Turn.Streamed > 0 {
		a.write(tx, "\n")
	}
	a.Turn.Streamed = 0
}

// finish ends the turn, and begins the next.
func (a *agent) finish(tx *op.Tx) {
	a.interrupt(tx)
	a.Turn = nil
	a.advance(tx)
}

func (a *agent) fail(tx *op.Tx, reason string) {
	a.interrupt(tx)
	a.recordError(tx, reason)
	a.Turn = nil
	a.advance(tx)
}

// handOver leaves the rest of the turn to another runner.
func (a *agent) handOver(tx *op.Tx, why string) {
	a.interrupt(tx)
	a.say(tx, talk.Message{Role: talk.Note, Content: why + "; the turn waits for another"})
	a.callRunners(tx)
}

// turnTimedOut runs when a turn's lease lapses, or it is time to check that its backend is still offered.
func turnTimedOut(tx *op.Tx, a *agent) {
	if a.awaitsRunner() {
		a.checkOffered(tx)
	} else {
		a.lapse(tx)
	}
	a.save(tx)
}

func (a *agent) lapse(tx *op.Tx) {
	switch a.Turn.Losses++; {
	case tx.Now() >= a.Turn.Deadline:
		a.fail(tx, fmt.Sprintf("the turn passed its time limit; raise timeout (now %s) in the agent's cfg, or ask for less", a.Timeout))
	case a.Turn.Losses >= maxLosses:
		a.fail(tx, fmt.Sprintf("%d runners were lost during this turn; see their logs, and prompt again", maxLosses))
	default:
		a.handOver(tx, "the runner was lost")
	}
}

func (a *agent) checkOffered(tx *op.Tx) {
	if _, err := chooseBackend(tx, a.Turn.Backend); err != nil {
		a.fail(tx, err.Error())
	} else {
		a.Turn.CheckAt = tx.Now().Add(offerCheckInterval)
	}
}
