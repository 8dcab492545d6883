package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/keeper"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/team/lease"
	"folkmoot/tiers"
)

var recordOp = op.Write(op.Spec{
	Name: "turn.record",
	Help: "As the runner of a turn, report its progress and renew its lease, and the agent's tasks and locks. An answer with no tool call, or a summary, ends it.",
	Tier: tiers.Observer, Resource: "agent:agent",
}, record)

func record(tx *op.Tx, in talk.Report) (talk.Held, error) {
	a, holds, err := held(tx, in.ClaimRef)
	if !holds || in.Seq <= a.Turn.Seq {
		return talk.Held{Held: holds}, err
	}
	if a.stopIfDisabled(tx) {
		return talk.Held{}, nil
	}
	t := a.Turn
	if in.Seq != t.Seq+1 {
		return talk.Held{}, op.Invalid("report %d came after report %d; send them one at a time, in order", in.Seq, t.Seq)
	}
	t.Seq = in.Seq
	// An answer has a record when it begins and ends. The pieces between come several a second, and are counted.
	continues := in.Message == nil && !in.Restart && len(in.Subjects) == 0 && (in.Text == "" || t.Streamed > 0 || t.Kind == talk.KindCompact)

	if a.tagOrFail(tx, in.About) {
		if err := a.stream(tx, in.Text); err != nil {
			return talk.Held{}, err
		}
	}
	if t.Active(tx) && in.Restart {
		a.breakOff(tx)
		a.say(tx, talk.Message{Role: talk.Note, Content: "that answer broke off, and is asked for again"})
	}
	if t.Active(tx) && in.Message != nil {
		if err := a.accept(tx, *in.Message); err != nil {
			return talk.Held{}, err
		}
	}
	switch {
	case !t.Active(tx): // the report has ended the turn
		if a.Parent == "" { // one that was spawned by another has done its errand
			a.keepWork(tx)
		}
	case in.Error != "":
		a.fail(tx, in.Error)
	case a.historyFull() && t.Kind == talk.KindPrompt:
		a.fail(tx, errHistoryFull.Message)
	case in.Release:
		a.handOver(tx, "the runner stopped")
		a.keepWork(tx)
	default:
		t.renew(tx)
		lease.RenewAll(tx.AsServer(), a.Identity, t.Until)
		a.become(tx, t.state())
	}
	a.save(tx)
	out := talk.Held{Held: t.Active(tx)}
	if continues && out.Held {
		tx.CarriesOn("runner", tx.Caller.Name)
	}
	if out.Held && in.Message != nil {
		out.OpenMail = (*openMail.Of(tx.Member()))(tx.AsServer(), a.Identity)
	}
	return out, nil
}

// keepWork lets the agent's tasks and locks outlast its wait for a person's next prompt, or for another runner.
func (a *agent) keepWork(tx *op.Tx) {
	lease.RenewAll(tx.AsServer(), a.Identity, tx.Now().Add(keeper.MaxSilence))
}

var openMail op.PerMember[func(tx *op.Tx, identity string) []string]

// SetOpenMail lets a member tell runners of their agents' mail. Call it before the member serves.
func SetOpenMail(m *op.Member, ids func(tx *op.Tx, identity string) []string) { *openMail.Of(m) = ids }

// stream adds to the chat more of an answer that is still being written.
func (a *agent) stream(tx *op.Tx, text string) error {
	t := a.Turn
	switch {
	case text == "" || t.Kind == talk.KindCompact:
		return nil
	case t.Streamed+len(text) > talk.MaxMessageBytes:
		return errLongMessage
	case t.Streamed == 0:
		a.write(tx, talk.Assistant+": ")
	}
	a.write(tx, text)
	t.Streamed += len(text)
	return nil
}

var errLongMessage = op.TooLarge("a message has at most %d MiB, with its tool calls and reasoning; cut it short", talk.MaxMessageBytes>>20)

// accept takes one message from the runner. It ends the turn if that is the last.
func (a *agent) accept(tx *op.Tx, m talk.Message) error {
	t := a.Turn
	if m.Size() > talk.MaxMessageBytes {
		return errLongMessage
	}
	m.From, m.Inherited = "", false
	a.InputTokens, a.OutputTokens = a.InputTokens+m.Usage.InputTokens, a.OutputTokens+m.Usage.OutputTokens

	answers := slices.IndexFunc(t.Open, func(call talk.ToolCall) bool { return call.ID == m.ToolCallID })
	switch {
	case m.Role == talk.Summary && t.Kind == talk.KindCompact:
		if a.outcome(tx).Role == talk.Error { // or the compaction would seem to have failed
			a.OutcomeAt = nil
		}
		a.HistoryFrom = a.log(tx, m)
		a.write(tx, talk.Note+": the conversation so far was summarized for the model\n")
		a.finish(tx)
	case m.Role == talk.Assistant && t.Kind != talk.KindCompact && len(t.Open) == 0:
		return a.step(tx, m)
	case m.Role == talk.Tool && answers >= 0:
		t.Open = slices.Delete(t.Open, answers, answers+1)
		a.log(tx, m)
	default:
		return op.Invalid("a message with the role %.50q does not fit here: "+
			"each tool call needs one result, and a compaction only its summary", m.Role)
	}
	return nil
}

// toolName keeps what a model calls a tool from spoiling the one line of a state.
var toolName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// step takes what the model said, whose start the chat may have already.
func (a *agent) step(tx *op.Tx, m talk.Message) error {
	t := a.Turn
	if len(m.ToolCalls) > talk.MaxToolCalls {
		return op.TooLarge("a message has at most %d tool calls", talk.MaxToolCalls)
	}
	if err := a.stream(tx, m.Content[min(t.Streamed, len(m.Content)):]); err != nil {
		return err
	}
	switch {
	case t.Streamed == 0 && len(m.ToolCalls) == 0:
		a.write(tx, talk.Assistant+": \n")
	case t.Streamed > 0 && !strings.HasSuffix(m.Content, "\n"):
		a.write(tx, "\n")
	}
	t.Streamed, t.Steps = 0, t.Steps+1

	switch {
	case len(m.ToolCalls) == 0:
		a.OutcomeAt = new(a.log(tx, m))
		a.finish(tx)
	case t.Steps >= a.MaxSteps:
		m.ToolCalls = nil // none will run
		a.log(tx, m)
		const route = "raise max_steps in the agent's cfg, or prompt it to go on"
		a.fail(tx, fmt.Sprintf("the turn reached its limit of %d steps; %s", a.MaxSteps, route))
	default:
		t.StepAt = a.log(tx, m)
		for _, call := range m.ToolCalls {
			if !toolName.MatchString(call.Name) {
				call.Name = "unknown"
			}
			t.Open = append(t.Open, talk.ToolCall{ID: call.ID, Name: call.Name})
		}
	}
	return nil
}
