package access

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const emergencyLasts = time.Hour

// emergency is the note that a person let themselves in. It outlasts its grant, and waits for a steward to see it.
type emergency struct {
	ID             string    `json:"id"`
	By             string    `json:"by"`
	At             time.Time `json:"at"`
	Reason         string    `json:"reason"`
	Grant          string    `json:"grant"`
	AcknowledgedBy string    `json:"acknowledged_by,omitempty"`
	AcknowledgedAt time.Time `json:"acknowledged_at,omitzero"`
	Note           string    `json:"note,omitempty" help:"what the steward made of it"`
	op.About
}

var emergencies = table.New[emergency]("access.emergency")

// An emergency has no Author, so that erasing a person's history does not hide that they let themselves in.
var emergencySpec = table.Spec[emergency]{
	Kind:     "emergencies",
	IDs:      table.IDs{Prefix: "emergency_", Counter: "emergency"},
	Key:      func(e emergency) string { return e.ID },
	Audience: func(e emergency) []string { return []string{e.By} },
	Mend:     anonymize,
	Ended:    func(e emergency) time.Time { return e.AcknowledgedAt },
	Decision: table.Decision[emergency]{
		Kind: "emergency",
		Open: func(e emergency) bool { return e.AcknowledgedBy == "" },
		Item: func(tx *op.Tx, e emergency) (table.QueueItem, bool) {
			title := fmt.Sprintf("emergency access: %.200s", e.Reason)
			return table.QueueItem{ID: e.ID, Title: title, From: e.By, About: e.About}, governs(tx.Caller) && e.By != tx.Caller.Name
		},
	},
}

// anonymize keeps an emergency that no steward has seen in their queue, although its subject is erased.
// The reason goes too, since it speaks of that person.
func anonymize(tx *op.Tx, id string, e emergency, erased table.Erasure) bool {
	if e.AcknowledgedBy != "" {
		return false
	}
	e.About, e.Reason = e.Retagged(erased.Selection), op.Erased
	emergencies.Put(tx, id, e)
	return true
}

func init() {
	table.Declare(emergencies, emergencySpec)
	table.Announce("access", func(tx *op.Tx, id string) (string, bool) { return id, governs(tx.Caller) }, emergencies)
}

var emergencyOp = op.Write(op.Spec{
	Name: "access.emergency",
	Help: "As a person, let yourself read what is about one subject for an hour. The stewards are asked to acknowledge it.",
	Tier: tiers.Observer, Human: true, Adds: true, WhenFull: true, Resource: "emergency",
}, breakIn)

type emergencyInput struct {
	Subject op.Subject `json:"subject" help:"the one person whose data you need"`
	Reason  string     `json:"reason" max:"4096" help:"why it cannot wait for a grant"`
}

func breakIn(tx *op.Tx, in emergencyInput) (Grant, error) {
	if IsGlob(in.Subject) {
		return Grant{}, op.Invalid("an emergency is about one person, so its subject has no * or ?; a human steward can give more with access.grant")
	}
	if in.Subject.Canonical() == op.Erased {
		return Grant{}, op.Invalid("%s stands for everyone who has been erased; a human steward can allow it with access.grant", op.Erased)
	}
	id := emergencies.NextID(tx)
	g, err := give(tx, Grant{To: tx.Caller.Name, Subject: in.Subject, Reason: in.Reason, Emergency: id}, emergencyLasts)
	if err != nil {
		return g, err
	}
	about := op.About{Subjects: []op.Subject{in.Subject}}
	emergencies.Put(tx, id, emergency{ID: id, By: tx.Caller.Name, At: tx.Time(), Reason: in.Reason, Grant: g.ID, About: about})
	tx.About("emergency", id)
	return g, nil
}

var acknowledgeOp = op.Write(op.Spec{
	Name: "access.acknowledge",
	Help: "Record that you have seen another's emergency access. To end it early, revoke its grant.",
	Tier: tiers.Steward, Human: true, WhenFull: true, Resource: "emergency:id",
}, acknowledge)

type acknowledgeInput struct {
	ID   string `json:"id" max:"128" help:"the emergency's id, from queue.list"`
	Note string `json:"note,omitempty" max:"4096" help:"what you made of it"`
	op.Guard
}

func acknowledge(tx *op.Tx, in acknowledgeInput) (emergency, error) {
	e, found := emergencies.Get(tx, in.ID)
	switch {
	case !found:
		return e, op.NotFound("there is no emergency %.80q; queue.list shows those that wait", in.ID)
	case e.By == tx.Caller.Name:
		return e, op.Denied("%s is your own, so another human steward must acknowledge it", e.ID)
	case e.AcknowledgedBy != "":
		return e, op.Conflict("%s was already acknowledged by %s", e.ID, e.AcknowledgedBy)
	}
	if err := in.Admit(tx, e.matter()); err != nil {
		return e, err
	}
	e.AcknowledgedBy, e.AcknowledgedAt, e.Note = tx.Caller.Name, tx.Time(), in.Note
	emergencies.Put(tx, e.ID, e)
	tx.Explain(in.Note)
	return e, nil
}

func (e emergency) matter() op.Matter {
	return op.Matter{ID: e.ID, Seen: op.Seen{"reason": e.Reason, "acknowledgement": e.AcknowledgedBy}}
}

var emergenciesOp = op.Read(op.Spec{
	Name: "access.emergencies",
	Help: "List the times that people let themselves in, oldest first.",
	Tier: tiers.Steward, Human: true, Resource: "emergency",
}, listEmergencies)

type emergenciesInput struct {
	ID      string     `json:"id,omitempty" max:"128" help:"only this one"`
	Subject op.Subject `json:"subject,omitempty" help:"only those about this person"`
	op.Page
}

type shownEmergency struct {
	emergency
	EndsAt time.Time `json:"ends_at,omitzero" help:"when its grant ends, unless it has"`
	Seen   string    `json:"seen" help:"for if_seen"`
}

func listEmergencies(tx *op.Tx, in emergenciesInput) (op.List[shownEmergency], error) {
	ids := emergencySpec.IDs
	if err := ids.CheckCursor(in.After); err != nil {
		return op.List[shownEmergency]{}, err
	}
	candidates := emergencies.Scan(tx, table.All.After(in.After))
	if in.ID != "" || in.Subject != "" {
		after, _ := ids.Parse(in.After)
		candidates = emergencies.Follow(tx, func(yield func(string, string) bool) {
			for _, id := range in.chosen(tx) {
				if n, _ := ids.Parse(id); n > after && !yield(id, id) {
					return
				}
			}
		})
	}
	return op.CollectAs(tx, in.Page, candidates, func(e emergency) (shownEmergency, bool) {
		return shownEmergency{e, tx.WallOrZero(grants.Expires(tx, e.Grant)), e.matter().Seen.Token()}, in.ID == "" || in.ID == e.ID
	}), nil
}

// chosen returns the ids of the subject's emergencies, in order, or else the one that was asked for.
func (in emergenciesInput) chosen(tx *op.Tx) (ids []string) {
	if in.Subject == "" {
		return []string{in.ID}
	}
	for ref := range table.Labelled(tx, op.SubjectLabel(string(in.Subject))) {
		if ref == emergencies.Ref(ref.Key) {
			ids = append(ids, ref.Key)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return ids
}
