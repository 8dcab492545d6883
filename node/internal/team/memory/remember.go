package memory

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

const maxTagBytes = 256

var rememberOp = op.PlannedAhead(op.Spec{
	Name: "memory.remember",
	Help: "Keep something that you learned, for good and for the team.",
	Tier: tiers.Contributor, Adds: true, Resource: "memory",
}, planTwins, remember)

type rememberInput struct {
	Text       string    `json:"text" help:"what to remember, so that it makes sense alone"`
	Tags       []string  `json:"tags,omitempty" items:"100" help:"words to filter by"`
	Session    string    `json:"session,omitempty" max:"256" help:"the session that it comes from"`
	Thread     string    `json:"thread,omitempty" max:"256" help:"names a sequence that it is part of, such as a conversation"`
	Speaker    string    `json:"speaker,omitempty" max:"256" help:"who said it"`
	At         time.Time `json:"at,omitzero" help:"when it happened (default now)"`
	Private    bool      `json:"private,omitempty" help:"keep it to yourself"`
	Supersedes string    `json:"supersedes,omitempty" max:"256" help:"the id of a memory that this corrects"`
	Embedding  []float32 `json:"embedding,omitempty" items:"16384" help:"a vector of your own making"`
	TTL        op.TTL    `json:"ttl,omitempty" help:"how long to keep it (default for good)"`
	op.About
}

type remembered struct {
	ID     string `json:"id"`
	Twins  []twin `json:"twins" help:"the memories that it nearly repeats, the closest first"`
	Notice string `json:"notice,omitempty"`
}

func remember(tx *op.Tx, in rememberInput, planned *live.Arrival) (remembered, error) {
	m, err := in.memory(tx)
	if err != nil {
		return remembered{}, err
	}
	var out remembered
	if id, repeated := byInput.Lookup(tx, m.inputDigest()); repeated {
		out, err = repeat(tx, id)
	} else {
		out, err = create(tx, m)
	}
	if err != nil {
		return out, err
	}
	planned.Key = out.ID
	if out.Twins = describeTwins(tx, planned); len(out.Twins) > 0 && out.Notice == "" {
		out.Notice = "it is remembered, and nearly repeats " + out.Twins[0].ID
	}
	return out, nil
}

// memory returns what would be stored, but for its id.
func (in rememberInput) memory(tx *op.Tx) (memory, error) {
	now := tx.Time()
	m := memory{content: content{
		Text: in.Text, Agent: tx.Caller.Name, At: cmp.Or(in.At.UTC(), now), RememberedAt: now, Tags: in.Tags, Thread: in.Thread,
		Speaker: in.Speaker, Private: in.Private, Supersedes: in.Supersedes, Embedding: in.Embedding, About: in.About,
	}}
	switch {
	case slices.ContainsFunc(in.Tags, func(tag string) bool { return len(tag) > maxTagBytes }):
		return m, op.TooLarge("a tag has at most %d bytes; put longer words in the text", maxTagBytes)
	case m.At.Year() < 1 || m.At.Year() > 9999:
		return m, op.Invalid("at must be in the years 1 to 9999")
	}
	if _, err := vectorOf(in.Embedding); err != nil {
		return m, err
	}
	if in.TTL != 0 {
		m.ExpiresAt = tx.Wall(tx.Now().Add(time.Duration(in.TTL)))
	}
	if in.Session != "" {
		s, err := session.Enter(tx, in.Session)
		if err != nil {
			return m, err
		}
		m.SessionID, m.MembersOnly, m.About = s.ID, s.Private, m.And(s.About)
	}
	return m, nil
}

func create(tx *op.Tx, m memory) (remembered, error) {
	m.ID = memories.NextID(tx)
	out := remembered{ID: m.ID}
	if m.Supersedes != "" {
		old, err := supersede(tx, m)
		if err != nil {
			return out, err
		}
		m.Earlier, out.Notice = old.Earlier+1, noticeOfReaders(old, m)
	}
	tx.About("memory", m.ID)
	memories.PutUntil(tx, m.ID, m, tx.Instant(m.ExpiresAt))
	return out, nil
}

// noticeOfReaders warns of a correction whose writer may have forgotten to close it as the old memory was.
func noticeOfReaders(old, m memory) string {
	lostSession := old.MembersOnly && m.SessionID != old.SessionID
	if m.Private || !old.Private && !old.isAboutMoreThan(m) && !lostSession {
		return ""
	}
	return fmt.Sprintf("more may read this than could read %s, since it is not private or tagged as that was; "+
		"memory.forget takes it back", old.ID)
}

// repeat answers an input that has been remembered before.
func repeat(tx *op.Tx, id string) (remembered, error) {
	tx.About("memory", id)
	m, found := memories.Get(tx, id)
	if !found {
		return remembered{}, table.ErrErasing
	}
	out := remembered{ID: id}
	switch current := newHistory(tx).currentOf(id); current {
	case id:
	case "": // What replaced it has gone, so it would otherwise stay out of recall for ever.
		reinstate(tx, m)
	default:
		out.Notice = fmt.Sprintf("you remembered this before, and %s has superseded it; to make it current again, supersede that",
			nameable(tx, current))
	}
	return out, nil
}
