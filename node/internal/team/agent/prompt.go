package agent

import (
	"cmp"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const maxHistoryBytes = 8 << 20 // of the log since its last summary

// request is a prompt, or a compaction, that waits for its turn.
type request struct {
	Kind string `json:"kind"`
	From string `json:"from"`
	chunk
}

var requestNumbers = table.Counter("agent.request")

type promptText struct {
	Text string `json:"text" max:"1048576" help:"the prompt"`
	op.About
}

var promptOp = op.Write(op.Spec{
	Name: "agent.prompt",
	Help: "Give an agent a prompt, which waits its turn if the agent is busy.",
	Tier: tiers.Contributor, Adds: true, OpenWorld: true, Resource: "session:session",
}, prompt)

type promptInput struct {
	Ref
	promptText
	KeepFailure bool `json:"keep_failure,omitempty" help:"if no backend can take it, record a failed turn and return its error, in place of refusing"`
}

func prompt(tx *op.Tx, in promptInput) (talk.Status, error) {
	a, err := in.control(tx)
	if err != nil {
		return talk.Status{}, err
	}
	if tx.Caller.Name == a.Identity && a.Queued > 0 {
		return talk.Status{}, op.Conflict("you have a prompt waiting already; finish this turn first")
	}
	if in.KeepFailure {
		err = a.enqueue(tx, talk.KindPrompt, in.promptText)
	} else {
		err = a.submit(tx, talk.KindPrompt, in.promptText)
	}
	return a.status(tx), err
}

// submit is enqueue, but refuses what could only fail.
func (a *agent) submit(tx *op.Tx, kind string, p promptText) error {
	if _, err := a.backendFor(tx, kind); err != nil && a.Turn == nil {
		return err
	}
	return a.enqueue(tx, kind, p)
}

// backendFor returns the backend that would take a turn of that kind now.
func (a agent) backendFor(tx *op.Tx, kind string) (backend string, err error) {
	if kind == talk.KindPrompt && a.historyFull() {
		return "", errHistoryFull
	}
	if a.isDisabled(tx) {
		return "", op.Precondition("%s, or an identity that it descends from, is disabled or has expired; a human steward can enable it", a.owner())
	}
	return chooseBackend(tx, a.Backend)
}

var errHistoryFull = op.TooLarge("the conversation has passed %d MiB; send compact to the agent's ctl, or go on with a new agent",
	maxHistoryBytes>>20)

func (a agent) historyFull() bool { return a.LogBytes-a.HistoryFrom > maxHistoryBytes }

func (a *agent) enqueue(tx *op.Tx, kind string, p promptText) error {
	switch {
	case a.Queued >= talk.MaxQueued: // first, since the file tree asks with an empty prompt
		return op.TooLarge("%s has %d prompts waiting, which is the limit; wait until it is idle, or stop it", a.Name, talk.MaxQueued)
	case kind != talk.KindCompact && strings.TrimSpace(strings.TrimPrefix(p.Text, "\uFEFF")) == "":
		return op.Invalid("the prompt is empty; say what the agent is to do")
	}
	if err := a.addLabels(tx, p.About, op.AuthorLabel(tx.Caller.Name)); err != nil {
		return err
	}
	requests.Put(tx, a.ID+"/"+table.Sortable(requestNumbers.Next(tx)), request{kind, tx.Caller.Name, a.chunk(p.Text)})
	a.Queued++
	a.advance(tx)
	a.save(tx)
	return nil
}

// advance begins the next turn that can run, if there is none in progress. A
// prompt enters the chat only now, so that it never lands inside an answer.
func (a *agent) advance(tx *op.Tx) {
	if a.Turn != nil {
		return
	}
	for key, r := a.nextRequest(tx); key != ""; key, r = a.nextRequest(tx) {
		requests.DeleteMoved(tx, key) // into the log
		a.Queued--
		a.become(tx, talk.Queued)
		a.LastTurn = ""
		backend, err := a.backendFor(tx, r.Kind)
		if r.Kind != talk.KindCompact {
			a.OutcomeAt = nil
			a.say(tx, talk.Message{Role: talk.User, Content: r.Text, From: r.From})
		}
		if err == nil {
			a.Turn = &turn{Kind: r.Kind, Backend: backend, Key: key}
			a.callRunners(tx)
			return
		}
		a.recordError(tx, err.Error())
	}
	a.become(tx, talk.Idle)
}

// nextRequest returns the oldest request that waits, or an empty key.
func (a agent) nextRequest(tx *op.Tx) (string, request) {
	for key, r := range requests.ScanUnchecked(tx, table.Prefix(a.ID+"/")) {
		return key, r
	}
	return "", request{}
}

func (a *agent) recordError(tx *op.Tx, reason string) {
	a.LastTurn = talk.Failed
	a.OutcomeAt = new(a.say(tx, talk.Message{Role: talk.Error, Content: cmp.Or(reason, "the turn failed")}))
}
