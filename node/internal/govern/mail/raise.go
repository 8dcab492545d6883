package mail

import (
	"encoding/json"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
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
	Answer string `json:"answer,omitempty" max:"16384" help:"what was done or decided"`
	op.About
}

func (b board) answer(tx *op.Tx, in answerInput) (Flag, error) {
	f, err := b.find(tx, in.ID)
	switch {
	case err != nil:
		return Flag{}, err
	case b.impartial && tx.Caller.SameAuthor(f.From):
		return Flag{}, op.Denied("you raised %s, so it must be %s by someone else: %s", f.ID, b.closed, answerers(tx, f.To))
	case !answersFor(tx, f.To):
		return Flag{}, op.Denied("%s can be %s only by %s; ask with mail.send", f.ID, b.closed, answerers(tx, f.To))
	case f.State != open:
		return Flag{}, op.Conflict("%s was already %s by %s; %s.show has the answer", f.ID, f.State, f.AnsweredBy, b.name)
	}
	if err := b.Ref(f.ID).CheckWidening(tx, in.About); err != nil {
		return Flag{}, err
	}
	f.State, f.Answer, f.AnsweredBy, f.AnsweredAt, f.About = b.closed, in.Answer, tx.Caller.Name, tx.Time(), f.And(in.About)
	b.Put(tx, f.ID, f)
	return f, nil
}

func governs(caller op.Caller) bool { return caller.Human && caller.Tier >= tiers.Steward }

// answersFor lets human stewards stand in for a role that the contract has dropped.
func answersFor(tx *op.Tx, role string) bool {
	c := contracts.Current(tx)
	return c.Holds(contracts.Actor(tx, tx.Caller), role) || c.Role(role) == nil && governs(tx.Caller)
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
	return f.From == tx.Caller.Name || governs(tx.Caller) || answersFor(tx, f.To)
}
