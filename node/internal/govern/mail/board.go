package mail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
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

func stateKey(state string) string { return "all/" + state }

func (f Flag) indexKeys() []string {
	keys := []string{toKey(f.To, f.State), fromKey(f.From, f.State), stateKey(f.State)}
	if f.State == open {
		keys = append(keys, pairKey(f.From, f.To))
	}
	return keys
}

func (f Flag) answererLabel() []op.Label {
	if f.AnsweredBy == "" {
		return nil
	}
	return []op.Label{op.AuthorLabel(f.AnsweredBy)}
}

// board is the flags, or the escalations.
type board struct {
	name   string // of its table, counter, queue, feed and operations
	closed string // the state of what has been answered
	// impartial keeps the one who raised a matter from answering it.
	impartial bool

	table.Table[Flag]
	ids   table.IDs
	index table.Index[Flag]
}

// declare returns the board with its table, queue and feed.
func (b board) declare(idPrefix string) board {
	b.Table, b.ids = table.New[Flag](b.name), table.IDs{Prefix: idPrefix, Counter: table.Counter(b.name)}
	b.index = table.NewIndex(b.Table, "listed", Flag.indexKeys)
	table.Declare(b.Table, table.Spec[Flag]{
		Kind:    b.name + "s",
		IDs:     b.ids,
		Key:     func(f Flag) string { return f.ID },
		Author:  func(f Flag) string { return f.From },
		Labels:  Flag.answererLabel,
		Text:    func(f Flag) []string { return []string{f.Text, string(f.Evidence), f.Answer} },
		Changed: func(tx *op.Tx, was, now *Flag) { tx.Emit(cmp.Or(was, now).ID, nil) },
		Mend:    b.forgetAnswer,
	})
	table.AddQueue(b.name, b.waiting)
	table.Announce(b.name, func(tx *op.Tx, id string) (string, bool) {
		return id, governs(tx.Caller) || b.Test(tx, id, func(f Flag) bool { return f.visible(tx) })
	}, b.Table)
	return b
}

// forgetAnswer keeps what another raised when only the one who answered it is erased.
func (b board) forgetAnswer(tx *op.Tx, id string, f Flag, erased op.Selection) bool {
	if erased.Covers(f.With(op.AuthorLabel(f.From))...) {
		return false
	}
	f.Answer, f.AnsweredBy = "", op.Erased
	b.Put(tx, id, f)
	return true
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

func (b board) find(tx *op.Tx, id string) (Flag, error) {
	hidden := false
	f, found := b.GetIf(tx, id, func(f Flag) bool {
		hidden = !f.visible(tx)
		return !hidden
	})
	switch {
	case hidden:
		return f, op.Denied("%s was not raised by you, or to a role that you hold; %s.list shows those that were", id, b.name)
	case !found:
		return f, op.NotFound("there is no %s %.80q; %[1]s.list shows yours", b.name, id)
	}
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
	if err := b.ids.CheckCursor(page.After); err != nil {
		return op.List[Flag]{}, err
	}
	var keys []string
	for _, state := range []string{cmp.Or(state, open), cmp.Or(state, b.closed)} {
		if governs(tx.Caller) {
			keys = append(keys, stateKey(state))
		} else {
			keys = append(append(keys, fromKey(tx.Caller.Name, state)), heldRoleKeys(tx, state)...)
		}
	}
	return op.Collect(tx, page, b.index.FindAny(tx, keys, page.After), nil), nil
}

func (b board) waiting(tx *op.Tx, after string) iter.Seq[table.QueueItem] {
	return func(yield func(table.QueueItem) bool) {
		keys := heldRoleKeys(tx, open)
		if governs(tx.Caller) {
			keys = append(keys, b.droppedRoleKeys(tx)...)
		}
		for id, f := range b.index.FindAny(tx, keys, after) {
			if b.impartial && tx.Caller.SameAuthor(f.From) {
				continue
			}
			firstLine, _, _ := strings.Cut(strings.TrimSpace(f.Text), "\n")
			title := fmt.Sprintf("to %s: %.200s", f.To, strings.TrimSpace(firstLine))
			if !yield(table.QueueItem{ID: id, Title: title, From: f.From, About: f.About}) {
				return
			}
		}
	}
}

// droppedRoleKeys returns the index keys of what is open to roles that the contract no longer has.
func (b board) droppedRoleKeys(tx *op.Tx) (keys []string) {
	prefix := toKey("", open)
	for key := range b.index.Entries(tx, table.Prefix(prefix)) {
		if contracts.Current(tx).Role(key[len(prefix):]) == nil {
			keys = append(keys, key)
		}
	}
	return slices.Compact(keys)
}
