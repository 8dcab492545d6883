package mail

import (
	"encoding/json"
	"fmt"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// maxOpen counts what one identity has raised to one role.
const maxOpen = 100

type raiseInput struct {
	To       op.Name         `json:"to" help:"a role of the contract"`
	Text     string          `json:"text" max:"16384" help:"what that role should know or settle"`
	Evidence json.RawMessage `json:"evidence,omitempty" max:"65536" help:"what supports it: text, a list or any JSON"`
	op.About
}

func (b board) raise(tx *op.Tx, in raiseInput) (Flag, error) {
	role, err := contracts.Role(tx, string(in.To))
	if err != nil {
		return Flag{}, err
	}
	if b.index.Count(tx, table.Only(pairKey(tx.Caller.Name, role.Name))) >= maxOpen {
		return Flag{}, op.TooLarge("%s has %d open %ss from you; wait until some are %s", role.Name, maxOpen, b.name, b.closed)
	}
	f := Flag{
		ID: b.NextID(tx), From: tx.Caller.Name, To: role.Name, Text: in.Text, Evidence: in.Evidence,
		At: tx.Time(), State: open, About: in.About,
	}
	tx.About(b.name, f.ID)
	b.Put(tx, f.ID, f)
	return f, nil
}

type answerInput struct {
	ID     string `json:"id" help:"its id"`
	Answer string `json:"answer,omitempty" max:"16384" help:"what was done or decided; an escalation needs one"`
	op.About
	op.Guard
}

// matter is a flag or an escalation as the one who answers judges it. Its text never changes.
func (b board) matter(tx *op.Tx, f Flag) op.Matter {
	m := op.Matter{ID: f.ID, Seen: op.Seen{"state": f.State}, Status: f.State}
	if f.AnsweredBy != "" {
		m.Status += ", by " + f.AnsweredBy
	}
	if b.impartial {
		m.Authors = []string{f.From}
		m.IfOwn = fmt.Sprintf("you raised %s, so it must be %s by someone else: %s", f.ID, b.closed, answerers(tx, f.To))
	}
	return m
}

func (b board) answer(tx *op.Tx, in answerInput) (Flag, error) {
	f, err := b.find(tx, in.ID)
	if err == nil {
		err = in.Admit(tx, b.matter(tx, f))
	}
	switch {
	case err != nil:
		return Flag{}, err
	case !answersFor(tx, f.To):
		return Flag{}, op.Denied("%s can be %s only by %s; ask with mail.send", f.ID, b.closed, answerers(tx, f.To))
	case f.State != open:
		return Flag{}, op.Conflict("%s was already %s by %s; %s.show has the answer", f.ID, f.State, f.AnsweredBy, b.name)
	case b.needsAnswer && strings.TrimSpace(in.Answer) == "":
		return Flag{}, op.Invalid("%s is %s for good, so it needs an answer: say what you decided", f.ID, b.closed)
	}
	if err := b.Ref(f.ID).CheckWidening(tx, in.About); err != nil {
		return Flag{}, err
	}
	f.State, f.Answer, f.AnsweredBy, f.AnsweredAt, f.About = b.closed, in.Answer, tx.Caller.Name, tx.Time(), f.And(in.About)
	b.Put(tx, f.ID, f)
	return f, nil
}

// answersFor lets human stewards stand in for a role that the contract has dropped.
func answersFor(tx *op.Tx, role string) bool {
	c := contracts.Current(tx)
	return c.Holds(contracts.Actor(tx, tx.Caller), role) || c.Role(role) == nil && tx.Caller.IsHumanSteward()
}

func answerers(tx *op.Tx, role string) string {
	if contracts.Current(tx).Role(role) == nil {
		return "a human steward, since the contract no longer has " + role
	}
	return "a holder of " + role
}

// heldRoleKeys returns the index keys of what was raised to the roles whose rights the caller has.
func heldRoleKeys(tx *op.Tx, state string) (keys []string) {
	c, who := contracts.Current(tx), contracts.Actor(tx, tx.Caller)
	for _, role := range who.Roles {
		if c.Holds(who, role) {
			keys = append(keys, toKey(role, state))
		}
	}
	return keys
}

func (f Flag) visible(tx *op.Tx) bool {
	return f.From == tx.Caller.Name || tx.Caller.IsHumanSteward() || answersFor(tx, f.To)
}
