package mail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// The states.
const (
	open         = "open"
	acknowledged = "acknowledged"
	settled      = "settled"
)

// maxOpen counts what one identity has raised to one role.
const maxOpen = 100

// Flag is something raised to a role: a flag, or an escalation.
type Flag struct {
	ID         string          `json:"id"`
	From       string          `json:"from"`
	To         string          `json:"to"`
	Text       string          `json:"text"`
	Evidence   json.RawMessage `json:"evidence,omitempty"`
	At         time.Time       `json:"at"`
	State      string          `json:"state"`
	Answer     string          `json:"answer,omitempty"`
	AnsweredBy string          `json:"answered_by,omitempty" help:"who acknowledged or settled it"`
	AnsweredAt time.Time       `json:"answered_at,omitzero"`
	op.About
}

// Labels implements op.Labelled.
func (f Flag) Labels() []op.Label {
	if f.AnsweredBy == "" || f.AnsweredBy == f.From {
		return f.With(op.AuthorLabel(f.From))
	}
	return f.With(op.AuthorLabel(f.From), op.AuthorLabel(f.AnsweredBy))
}

const toRoles = "to"

func roleShelf(state, role string) string   { return shelf(toRoles, state, role) }
func raiserShelf(state, name string) string { return shelf("from", state, name) }
func wholeShelf(state string) string        { return shelf("all", state) }

func (f Flag) shelves() []string {
	shelves := []string{roleShelf(f.State, f.To), raiserShelf(f.State, f.From), wholeShelf(f.State)}
	if f.State == open {
		shelves = append(shelves, pairShelf(f.From, f.To))
	}
	return shelves
}

// board holds the flags, or the escalations.
type board struct {
	archive[Flag]
	closed string // the state of what has been answered
	// impartial keeps the one who raised a matter from answering it.
	impartial bool
}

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
	if b.count(tx, pairShelf(tx.Caller.Name, role.Name)) >= maxOpen {
		return Flag{}, op.TooLarge("%s has %d open %ss from you; wait until some are %s", role.Name, maxOpen, b.name, b.closed)
	}
	f := Flag{
		ID: b.newID(tx), From: tx.Caller.Name, To: role.Name, Text: in.Text, Evidence: in.Evidence,
		At: tx.Time(), State: open, About: in.About,
	}
	b.Put(tx, f.ID, f)
	b.shelve(tx, f.ID, f.shelves()...)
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
	b.unshelve(tx, f.ID, f.shelves()...)
	f.State, f.Answer, f.AnsweredBy, f.AnsweredAt, f.About = b.closed, in.Answer, tx.Caller.Name, tx.Time(), f.And(in.About)
	b.Put(tx, f.ID, f)
	b.shelve(tx, f.ID, f.shelves()...)
	tx.Emit(f.ID, nil)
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

// heldRoles returns the roles whose rights the caller has.
func heldRoles(tx *op.Tx) (roles []string) {
	c, who := contracts.Current(tx), contracts.Actor(tx, tx.Caller)
	for _, role := range who.Roles {
		if c.Holds(who, role) {
			roles = append(roles, role)
		}
	}
	return roles
}

func (f Flag) visible(tx *op.Tx) bool {
	return f.From == tx.Caller.Name || governs(tx.Caller) || answersFor(tx, f.To)
}

func (b board) find(tx *op.Tx, id string) (Flag, error) {
	f, found := b.Look(tx, id)
	switch {
	case !found:
		return Flag{}, op.NotFound("there is no %s %.80q; %[1]s.list shows yours", b.name, id)
	case !f.visible(tx):
		return Flag{}, op.Denied("%s was not raised by you, or to a role that you hold; %s.list shows those that were", id, b.name)
	}
	tx.Inherit(f.Labels()...)
	return f, nil
}

func (b board) show(tx *op.Tx, in showInput) (Flag, error) {
	f, err := b.find(tx, in.ID)
	if f.State == open {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{f.ID, contracts.Topic}})
	}
	return f, err
}

func (b board) list(tx *op.Tx, state string, page op.Page) (op.List[Flag], error) {
	var shelves []string
	for _, state := range []string{cmp.Or(state, open), cmp.Or(state, b.closed)} {
		if governs(tx.Caller) {
			shelves = append(shelves, wholeShelf(state))
			continue
		}
		shelves = append(shelves, raiserShelf(state, tx.Caller.Name))
		for _, role := range heldRoles(tx) {
			shelves = append(shelves, roleShelf(state, role))
		}
	}
	return b.page(tx, page, shelves...)
}

func (b board) waiting(tx *op.Tx, after string) iter.Seq[table.QueueItem] {
	return func(yield func(table.QueueItem) bool) {
		var shelves []string
		for _, role := range append(heldRoles(tx), b.droppedRoles(tx)...) {
			shelves = append(shelves, roleShelf(open, role))
		}
		for id, f := range b.browse(tx, after, shelves...) {
			if b.impartial && tx.Caller.SameAuthor(f.From) {
				continue
			}
			firstLine, _, _ := strings.Cut(strings.TrimSpace(f.Text), "\n")
			if !yield(table.QueueItem{ID: id, Title: fmt.Sprintf("to %s: %.200s", f.To, strings.TrimSpace(firstLine)), From: f.From, About: f.About}) {
				return
			}
			tx.Inherit(f.With()...)
		}
	}
}

// droppedRoles returns, for a human steward, the roles that have something open and that the contract lacks.
func (b board) droppedRoles(tx *op.Tx) (roles []string) {
	prefix := shelf(toRoles, open)
	for rest := table.Prefix(prefix); governs(tx.Caller); {
		key, found := b.first(tx, rest)
		if !found {
			break
		}
		role, _, _ := strings.Cut(key[len(prefix):], "/")
		if contracts.Current(tx).Role(role) == nil {
			roles = append(roles, role)
		}
		rest.From = table.Prefix(roleShelf(open, role)).To
	}
	return roles
}
