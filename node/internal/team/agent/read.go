package agent

import (
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

var showOp = op.Read(op.Spec{
	Name: "agent.show",
	Help: "Show an agent's state, settings and use of tokens.",
	Tier: tiers.Observer, Resource: "session:session",
}, func(tx *op.Tx, in Ref) (talk.Shown, error) {
	a, outside, err := in.oversee(tx)
	return talk.Shown{Agent: a.shown(tx), Yours: !outside && a.controlledBy(tx.Caller) && tx.Caller.Tier >= tiers.Contributor}, err
})

var listOp = op.Read(op.Spec{
	Name: "agent.list",
	Help: "List a session's agents by name, or all that you may see, each before its descendants.",
	Tier: tiers.Observer, Resource: "session:session",
}, list)

type listInput struct {
	Session string `json:"session,omitempty" help:"only this session's"`
	Under   string `json:"under,omitempty" max:"256" help:"in place of session: the descendants of the agent with this id"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[talk.Agent], error) {
	listed := byLineage.Scan(tx, table.All.After(in.After))
	switch {
	case in.Under != "" && in.Session != "":
		return op.List[talk.Agent]{}, op.Invalid("give session or under, but not both")
	case in.Under != "":
		if !isSeen(tx, in.Under) {
			return op.List[talk.Agent]{}, op.NotFound("there is no agent with the id %q that you may see; agent.list shows them", in.Under)
		}
		top, _ := agents.Get(tx, in.Under)
		listed = byLineage.Scan(tx, table.Prefix(top.Lineage).After(max(top.Lineage, in.After)))
	case in.Session != "":
		s, err := sessionToOversee(tx, in.Session)
		if err != nil {
			return op.List[talk.Agent]{}, err
		}
		listed = byName.Scan(tx, table.Prefix(s.ID+"/").After(in.After))
	}
	var s session.Session // of the last agent, which the next often shares
	return op.CollectAs(tx, in.Page, listed, func(a agent) (talk.Agent, bool) {
		if s.ID != a.SessionID {
			s, _ = session.ByIDUnchecked(tx, a.SessionID)
		}
		a.Session = s.Name
		return a.Agent, s.ID != "" && seenBy(s, tx.Caller)
	}), nil
}

// mayReadConversation reports whether the caller may read what the agent says. Under a
// contract, that may repeat documents that the caller is not to see.
func (a agent) mayReadConversation(tx *op.Tx) bool {
	if a.controlledBy(tx.Caller) || len(contracts.Current(tx).Roles()) == 0 {
		return true
	}
	i, _ := identity.Lookup(tx, a.Identity)
	return len(i.Roles) == 0 && len(tx.Caller.Roles) == 0
}

// findToRead returns the agent, if the caller may read its conversation.
func (r Ref) findToRead(tx *op.Tx) (agent, error) {
	a, err := r.find(tx)
	if err == nil && !a.mayReadConversation(tx) {
		return agent{}, op.Denied("the contract gives you and %s different things to read, so its conversation is closed to you; "+
			"ask %s with mail.send", a.Name, a.CreatedBy)
	}
	return a, err
}

var waitOp = op.Read(op.Spec{
	Name: "agent.wait",
	Help: "Wait until an agent is idle and show its answer, or with after, until its state changes.",
	Tier: tiers.Observer, Resource: "session:session",
}, wait)

type waitInput struct {
	Ref
	After uint64      `json:"after,omitempty" help:"a version; wait for any later state"`
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait"`
}

func wait(tx *op.Tx, in waitInput) (talk.Status, error) {
	a, err := in.find(tx)
	if err != nil {
		return talk.Status{}, err
	}
	if in.After >= a.Version || in.After == 0 && a.State != talk.Idle {
		a.await(tx, stateTopic(a.ID), in.Wait, map[string]any{"after": in.After})
	}
	if !a.mayReadConversation(tx) {
		a.OutcomeAt = nil
	}
	return a.status(tx), nil
}

// await has a read wait for a topic, and then run again with the input given.
// It adds the ids of the agent and its session in place of their names, so that a rename does not end the wait.
func (a agent) await(tx *op.Tx, topic string, wait op.Patience, input map[string]any) {
	input["session"], input["agent"], input["wait"] = a.SessionID, a.ID, time.Duration(wait).String()
	tx.Wait(op.Wait{For: time.Duration(wait), Topics: []string{topic}, Args: op.NewCall(nil, input).Args})
}

func (a agent) status(tx *op.Tx) talk.Status {
	status := talk.Status{State: a.State, Version: a.Version, About: a.About}
	if a.State == talk.Idle {
		if m := a.outcome(tx); m.Role == talk.Error {
			status.Error = m.Content
		} else {
			status.Answer = m.Content
		}
	}
	return status
}

// outcome returns the last turn's answer or error, if there is one.
func (a agent) outcome(tx *op.Tx) talk.Message {
	if a.OutcomeAt == nil {
		return talk.Message{}
	}
	p, _ := logs.Get(tx, chunkKey(a.ID, *a.OutcomeAt))
	return p.message()
}

type textInput struct {
	Ref
	Offset int         `json:"offset,omitempty" range:"0,999999999999" help:"the byte to start from, such as the end of an earlier result"`
	Last   int         `json:"last,omitempty" range:"1,1048576" help:"no more than about this many bytes from the end"`
	Wait   op.Patience `json:"wait,omitempty" help:"how long to wait if there is nothing from there on"`
}

var chatOp = op.Read(op.Spec{
	Name: "agent.chat",
	Help: "Read an agent's conversation as text, about 1 MiB at a time. It grows as the model writes.",
	Tier: tiers.Observer, Resource: "session:session",
}, reader(chats, func(a agent) int { return a.ChatBytes }))

var logOp = op.Read(op.Spec{
	Name: "agent.log",
	Help: "Read an agent's full record, with its tool calls, as a line of JSON for each message.",
	Tier: tiers.Observer, Resource: "session:session",
}, reader(logs, func(a agent) int { return a.LogBytes }))

func reader(chunks table.Table[chunk], size func(agent) int) func(*op.Tx, textInput) (talk.Text, error) {
	return func(tx *op.Tx, in textInput) (talk.Text, error) {
		a, err := in.findToRead(tx)
		if err != nil {
			return talk.Text{}, err
		}
		if in.Last > 0 {
			in.Offset = max(in.Offset, size(a)-in.Last)
		}
		if in.Offset >= size(a) {
			a.await(tx, textTopic(a.ID), in.Wait, map[string]any{"offset": in.Offset})
		}
		text := readPage(tx, chunks, a.ID, in.Offset, size(a))
		text.About = a.About
		return text, nil
	}
}
