package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/op/talk"
	"folkmoot/tiers"
)

const (
	defaultGenerateWait = 90 * time.Second
	generationTTL       = time.Hour
)

var generateOp = op.Write(op.Spec{
	Name: "generate",
	Help: "Ask a model one question, with no session, history or tools, and wait for its answer.",
	Tier: tiers.Contributor, Adds: true, WaitsUnasked: true, OpenWorld: true, Resource: "generation",
}, generate)

type question struct {
	Text    string  `json:"text,omitempty" max:"1048576" help:"the prompt"`
	Backend op.Name `json:"backend,omitempty" help:"one that an operator named (default the first)"`
	Model   string  `json:"model,omitempty" max:"256" help:"the model to ask the backend for"`
	op.About
}

type generateInput struct {
	question
	ID   string      `json:"id,omitempty" help:"in place of text: go on waiting for an answer that was not ready"`
	Wait op.Patience `json:"wait,omitempty" help:"how long to wait (default 90s)"`
}

type generated struct {
	Text  string `json:"text"`
	Ready bool   `json:"ready" help:"false if the wait ended first; call again with the id"`
	ID    string `json:"id"`
	talk.Usage
	op.About
}

func generate(tx *op.Tx, in generateInput) (generated, error) {
	if in.ID != "" && in.Text != "" {
		return generated{}, op.Invalid("give text for a new answer, or id for one that was not ready, but not both")
	}
	if in.ID == "" {
		var err error
		if in.ID, err = begin(tx, in.question); err != nil {
			return generated{}, err
		}
	}
	tx.About("generation", in.ID)
	a, found := agents.Get(tx, in.ID)
	if !found || !a.isGeneration() || a.CreatedBy != tx.Caller.Name {
		return generated{}, op.NotFound("you have no generation %.100q; each is kept for an hour", in.ID)
	}
	status := a.status(tx)
	switch {
	case a.State != talk.Idle:
		wait := cmp.Or(time.Duration(in.Wait), defaultGenerateWait)
		again := op.NewCall(nil, map[string]string{"id": a.ID, "wait": wait.String()})
		tx.Wait(op.Wait{For: wait, Topics: []string{stateTopic(a.ID)}, Args: again.Args})
		return generated{ID: a.ID}, nil
	case status.Error != "":
		return generated{}, op.Precondition("%s", status.Error)
	}
	return generated{status.Answer, true, a.ID, a.Usage, a.About}, nil
}

// begin starts a generation by a call of its own, since a call that waits is
// audited, and remembered under its request_id, only once it has stopped waiting.
func begin(tx *op.Tx, q question) (id string, err error) {
	var input struct {
		question
		RequestID string `json:"request_id,omitempty"`
	}
	_ = json.Unmarshal(tx.Call.Args[0], &input) // only for its request_id; the path has checked it
	if input.question = q; input.RequestID != "" {
		input.RequestID = fmt.Sprintf("generate/%x", sha256.Sum256([]byte(input.RequestID)))
	}
	answer, err := tx.Invoke(new(op.NewCall(beginGenerationOp, input)))
	if err != nil {
		return "", err
	}
	var begun generationID
	err = json.Unmarshal(answer.AppendTo(nil, reply.Plain), &begun)
	return begun.ID, err
}

var beginGenerationOp = op.Write(op.Spec{Name: "generate.begin", Tier: tiers.Contributor, Unlisted: true}, beginGeneration)

func beginGeneration(tx *op.Tx, in question) (id generationID, err error) {
	a := newAgent(tx)
	a.Ancestors[0] = op.Author(tx.Caller.Name) // whose limit it counts against
	a.Lineage = a.Ancestors[0] + "/" + a.ID + "/"
	tx.About("generation", a.ID)
	if err := cmp.Or(a.checkRoom(tx), a.configure(tx, settingsChange{Backend: &in.Backend, Model: &in.Model})); err != nil {
		return id, err
	}
	agents.PutUntil(tx, a.ID, a, tx.Now().Add(generationTTL))
	return generationID{a.ID}, a.submit(tx, talk.KindGenerate, promptText{in.Text, in.About})
}

type generationID struct {
	ID string `json:"id"`
}
