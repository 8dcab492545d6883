// Package session groups agents around one piece of work, with values that they share.
package session

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the session operations.
var Feature = op.Feature{Rows: []*op.Row{createOp, addOp, showOp, listOp, renameOp, deleteOp, shareOp, getOp}}

const (
	maxMembers       = 1000
	maxSessionsOfOne = 10_000
)

// Session is a piece of work and those who take part in it.
type Session struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Purpose   string    `json:"purpose"`
	Private   bool      `json:"private"`
	Members   []string  `json:"members"` // those added; the creator takes part without being listed
	Admitted  []string  `json:"admitted,omitempty" help:"the members of an open session who need no grant for what is in it"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	op.About
}

// Admits reports whether the named identity may read and add to what is in the session.
func (s Session) Admits(name string) bool {
	return !s.Private || name == s.CreatedBy || slices.Contains(s.Members, name)
}

// Stewards see that a private session exists, so that they can delete it, but not what is in it.
func (s Session) visibleTo(caller op.Caller) bool {
	return s.Admits(caller.Name) || caller.Tier >= tiers.Steward
}

var (
	sessions = table.New[Session]("session") // by id
	byName   = table.NewUniqueIndex(sessions, "name", func(s Session) []string { return []string{s.Name} })
	byMember = table.NewIndex(sessions, "member", Session.everyone)
)

// Table is the Parent of what is kept in a session, and goes when the session does.
var Table table.Source = sessions

func init() {
	table.Declare(sessions, table.Spec[Session]{
		Kind:       "sessions",
		Key:        func(s Session) string { return s.ID },
		Author:     func(s Session) string { return s.CreatedBy },
		Audience:   Session.admitted,
		IsAudience: true,
		Resource:   func(s Session) string { return op.Resource("session", s.Name) },
		Labels:     func(s Session) []op.Label { return []op.Label{op.SessionLabel(s.ID)} },
		Text:       func(s Session) []string { return []string{s.Name, s.Purpose} },
		Overwrites: func(was, now Session) bool { return was.Name != now.Name || len(was.Members) > len(now.Members) },
		Mend:       disown,
		AlsoErases: contents,
		Import:     func(tx *op.Tx, s *Session) error { return checkName(tx, *s) },
	})
	table.AddRelation(idOfName)
}

func (s Session) everyone() []string { return append([]string{s.CreatedBy}, s.Members...) }

func find(tx *op.Tx, nameOrID string) (Session, error) {
	id, named := byName.Lookup(tx, nameOrID)
	if !named {
		id = nameOrID
	}
	s, ok := sessions.Get(tx, id)
	if !ok {
		const route = "session.list shows them, and session.create makes one"
		return s, op.NotFound("there is no session %.200q; %s%s", nameOrID, route, spelling.Hint(meant(tx, nameOrID)))
	}
	tx.About("session", s.Name)
	return s, nil
}

func (s Session) closedTo(caller op.Caller) error {
	return op.Denied("the session %s is private, and %s is not in it; a member can add you with session.add", s.Name, caller.Name)
}

// Find returns the session, if the caller may know that it exists. Use Enter before you show anything that is in it.
func Find(tx *op.Tx, nameOrID string) (Session, error) {
	s, err := find(tx, nameOrID)
	if err == nil && !s.visibleTo(tx.Caller) {
		return Session{}, s.closedTo(tx.Caller)
	}
	return s, err
}

// Enter returns the session, if the caller may use what is in it.
func Enter(tx *op.Tx, nameOrID string) (Session, error) {
	s, err := find(tx, nameOrID)
	if err == nil && !s.Admits(tx.Caller.Name) {
		return Session{}, s.closedTo(tx.Caller)
	}
	return s, err
}

// Exists reports whether there is a session with this id.
func Exists(tx *op.Tx, id string) bool { return sessions.Has(tx, id) }

// TakesPart reports whether the caller is the creator or a member of the session with this id.
func TakesPart(tx *op.Tx, id string) bool { return byMember.Has(tx, tx.Caller.Name, id) }

// Joined returns the ids of the sessions that the caller takes part in.
func Joined(tx *op.Tx) (ids []string) {
	for _, id := range byMember.Entries(tx, table.Only(tx.Caller.Name)) {
		ids = append(ids, id)
	}
	return ids
}

// JoinTopic has an event each time that the named identity joins a session.
func JoinTopic(name string) string { return "session.join/" + name }

func join(tx *op.Tx, s Session, agent string) error {
	if byMember.Count(tx, table.Only(agent)) >= maxSessionsOfOne {
		return op.TooLarge("%s is in %d sessions, which is the limit; delete those that are finished", agent, maxSessionsOfOne)
	}
	sessions.Put(tx, s.ID, s)
	tx.EmitToAll(JoinTopic(agent))
	return nil
}

func checkName(tx *op.Tx, s Session) error {
	if uuid.Validate(s.Name) == nil {
		return op.Invalid("a session's name cannot look like a session's id; add a word to it")
	}
	if id, taken := byName.Lookup(tx, s.Name); taken && id != s.ID {
		return op.Conflict("there is already a session named %s; choose another name", s.Name)
	}
	return nil
}

var createOp = op.Write(op.Spec{
	Name: "session.create",
	Help: "Start a session.",
	Tier: tiers.Contributor, Adds: true, Resource: "session:name",
}, create)

type createInput struct {
	Name    op.Name `json:"name" help:"a name that no other session has"`
	Purpose string  `json:"purpose,omitempty" help:"what it is for"`
	Private bool    `json:"private,omitempty" help:"keep it to you and its members"`
	op.About
}

func create(tx *op.Tx, in createInput) (Session, error) {
	return Create(tx, Session{Name: string(in.Name), Purpose: in.Purpose, Private: in.Private, About: in.About})
}

// Create starts a session of the caller's, with the name, purpose, privacy and subjects of s.
func Create(tx *op.Tx, s Session) (Session, error) {
	s.ID, s.Members, s.CreatedBy, s.CreatedAt = uuid.NewString(), []string{}, tx.Caller.Name, tx.Time()
	if err := checkName(tx, s); err != nil {
		return Session{}, err
	}
	return s, join(tx, s, s.CreatedBy)
}

// ByIDUnchecked returns a session whoever asks.
func ByIDUnchecked(tx *op.Tx, id string) (Session, bool) { return sessions.GetUnchecked(tx, id) }

// Ref names a session in an input.
type Ref struct {
	Session string `json:"session" help:"the session's name or id"`
}

var addOp = op.Write(op.Spec{
	Name: "session.add",
	Help: "Add an agent to a session. If you are its creator or were admitted, that admits the agent to what is tagged in it.",
	Tier: tiers.Contributor, Adds: true, Resource: "session:session",
}, add)

type addInput struct {
	Ref
	Agent op.Name `json:"agent" help:"who joins"`
}

type joined struct {
	Session
	Notice string `json:"notice,omitempty" help:"says that no identity has the agent's name"`
}

func add(tx *op.Tx, in addInput) (joined, error) {
	s, err := Enter(tx, in.Session)
	if err == nil {
		s, err = Add(tx, s, string(in.Agent))
	}
	return joined{s, identity.Notice(tx, string(in.Agent))}, err
}

// Add makes the named identity a member. It is admitted if the caller is.
func Add(tx *op.Tx, s Session, name string) (Session, error) {
	admits := !s.Private && s.hasAdmitted(tx.Caller) && !slices.Contains(s.Admitted, name)
	if admits {
		s.Admitted = append(s.Admitted, name)
	}
	if slices.Contains(s.Members, name) {
		if admits {
			sessions.Put(tx, s.ID, s)
		}
		return s, nil
	}
	if len(s.Members) == maxMembers {
		return Session{}, op.TooLarge("%s has %d members, which is the limit; start another session", s.Name, maxMembers)
	}
	s.Members = append(s.Members, name)
	return s, join(tx, s, name)
}

// Leave takes an identity that is ending out of its sessions.
func Leave(tx *op.Tx, name string) {
	for _, id := range byMember.Entries(tx, table.Only(name)) {
		if s, ok := sessions.GetUnchecked(tx, id); ok {
			leaves := func(member string) bool { return member == name }
			s.Members, s.Admitted = slices.DeleteFunc(s.Members, leaves), slices.DeleteFunc(s.Admitted, leaves)
			sessions.Put(tx, s.ID, s)
		}
	}
}

var showOp = op.Read(op.Spec{
	Name: "session.show",
	Help: "Show a session and its members.",
	Tier: tiers.Observer, Resource: "session:session",
}, func(tx *op.Tx, in Ref) (Session, error) { return Find(tx, in.Session) })

var listOp = op.Read(op.Spec{
	Name: "session.list",
	Help: "List the sessions, by name.",
	Tier: tiers.Observer, Resource: "session",
}, func(tx *op.Tx, page op.Page) (op.List[Session], error) {
	all := byName.Scan(tx, table.All.After(page.After))
	return op.Collect(tx, page, all, func(s Session) bool { return s.visibleTo(tx.Caller) }), nil
})
