// Package recommendation keeps what the agents of a session advise, with the
// interests that each piece of advice serves and harms.
package recommendation

import (
	"slices"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// Feature is the recommendation operations.
var Feature = op.Feature{Rows: []*op.Row{addOp, showOp, listOp, withdrawOp}}

const maxOfOneSession = 10_000

// Advice is the shape of a recommendation, whether an agent or the server makes it.
type Advice struct {
	Suggestion   string   `json:"suggestion"`
	Reasoning    string   `json:"reasoning"`
	Confidence   float64  `json:"confidence"`
	Interests    []string `json:"interests"`
	Harms        []string `json:"harms"`
	Sources      []string `json:"sources"`
	Alternatives []string `json:"alternatives"`
}

// Recommendation is one agent's advice to a session. It never changes.
type Recommendation struct {
	ID        string `json:"id"`
	SessionID string `json:"session_id"`
	Private   bool   `json:"private"`
	Author    string `json:"author"`
	Advice
	At time.Time `json:"at"`
	op.About
}

// Find returns a recommendation that the caller may read.
func Find(tx *op.Tx, id string) (Recommendation, bool) {
	return recommendations.GetIf(tx, id, func(r Recommendation) bool {
		return session.Exists(tx, r.SessionID) && (!r.Private || session.TakesPart(tx, r.SessionID))
	})
}

// MayRead reports whether the caller may read a recommendation of a session that it has entered.
func MayRead(tx *op.Tx, id string) bool { return recommendations.MayRead(tx, id) }

var addOp = op.Write(op.Spec{
	Name: "recommendation.add",
	Help: "Advise a session, with your reasoning and the interests that the advice serves and harms.",
	Tier: tiers.Contributor, Adds: true, Resource: "session:session",
}, add)

type addInput struct {
	session.Ref
	Suggestion   string          `json:"suggestion" max:"16384" help:"what to do"`
	Reasoning    string          `json:"reasoning" max:"16384" help:"why; others weigh the advice by this"`
	Confidence   float64         `json:"confidence" range:"0,1" help:"how sure you are, from 0 to 1"`
	Interests    []interest.Name `json:"interests" items:"20" help:"the interests that it serves"`
	Harms        []interest.Name `json:"harms,omitempty" items:"20" help:"the interests that it harms"`
	Sources      []string        `json:"sources,omitempty" items:"100" help:"what it rests on"`
	Alternatives []string        `json:"alternatives,omitempty" items:"100" help:"what else you considered"`
	op.About
}

func add(tx *op.Tx, in addInput) (Recommendation, error) {
	s, err := session.Enter(tx, in.Session)
	if err != nil {
		return Recommendation{}, err
	}
	m := interest.Current(tx)
	advice := Advice{
		Suggestion: in.Suggestion, Reasoning: in.Reasoning, Confidence: in.Confidence,
		Interests: m.Distinct(op.Strings(in.Interests)), Harms: m.Distinct(op.Strings(in.Harms)),
		Sources: append([]string{}, in.Sources...), Alternatives: append([]string{}, in.Alternatives...),
	}
	switch both := m.Common(advice.Interests, advice.Harms); {
	case len(advice.Interests) == 0:
		return Recommendation{}, op.Invalid("interests is empty; name what the advice serves, such as security")
	case len(both) > 0:
		return Recommendation{}, op.Invalid("%q is in both interests and harms; keep it in one, or name the two more exactly", both[0])
	case inOrder.Count(tx, table.Prefix(s.ID+"/")) >= maxOfOneSession:
		return Recommendation{}, op.TooLarge("%s has %d recommendations, which is the limit; withdraw some, or start another session",
			s.Name, maxOfOneSession)
	}
	r := Recommendation{
		ID: NewID(tx, publicIDs, s.Private), SessionID: s.ID, Private: s.Private, Author: tx.Caller.Name,
		Advice: advice, At: tx.Time(), About: in.And(s.About),
	}
	tx.Touch("recommendation", r.ID)
	recommendations.Put(tx, r.ID, r)
	return r, nil
}

type ref struct {
	ID string `json:"id" help:"the recommendation's id"`
}

var showOp = op.Read(op.Spec{
	Name: "recommendation.show",
	Help: "Show a recommendation.",
	Tier: tiers.Observer, Resource: "recommendation:id",
}, show)

func show(tx *op.Tx, in ref) (Recommendation, error) {
	r, ok := Find(tx, in.ID)
	if !ok {
		return r, op.NotFound("there is no recommendation %.200q that you may read; recommendation.list shows those of a session", in.ID)
	}
	return r, nil
}

var listOp = op.Read(op.Spec{
	Name: "recommendation.list",
	Help: "List a session's recommendations, oldest first.",
	Tier: tiers.Observer, Resource: "session:session",
}, list)

type listInput struct {
	session.Ref
	Agent    op.Name       `json:"agent,omitempty" help:"only this author's"`
	Interest interest.Name `json:"interest,omitempty" help:"only those that serve or harm this interest"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[Recommendation], error) {
	s, err := session.Enter(tx, in.Session)
	if err != nil {
		return op.List[Recommendation]{}, err
	}
	m := interest.Current(tx)
	return op.Collect(tx, in.Page, follow(tx, inOrder, s.ID, in.After), func(r Recommendation) bool {
		return (in.Agent == "" || string(in.Agent) == r.Author) &&
			(in.Interest == "" || len(m.Common([]string{string(in.Interest)}, slices.Concat(r.Interests, r.Harms))) > 0)
	}), nil
}

var withdrawOp = op.Write(op.Spec{
	Name: "recommendation.withdraw",
	Help: "Remove a recommendation, as its author or a steward. A conflict over it keeps its copy.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "recommendation:id",
}, withdraw)

func withdraw(tx *op.Tx, in ref) (Recommendation, error) {
	r, err := show(tx, in)
	if err != nil {
		return r, err
	}
	if !tx.Caller.SameAuthor(r.Author) && tx.Caller.Tier < tiers.Steward {
		return Recommendation{}, op.Denied("only its author (%s) or a steward may withdraw %s; to dispute it, use conflict.open",
			r.Author, r.ID)
	}
	recommendations.Delete(tx, r.ID)
	return r, nil
}
