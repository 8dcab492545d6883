package pattern

import (
	"encoding/json"

	"folkmoot/node/internal/op"
)

// Mirror stages, as the caller, a pattern that was written somewhere else, and
// may lack its reasoning. It is the next version of the pattern earlier if that
// is the caller's, undecided and not held. Otherwise it is new, under the id wanted if that
// is free. It is not ok if pattern.stage would refuse the content.
func Mirror(tx *op.Tx, earlier, wanted string, origin json.RawMessage, content Content) (id string, expires op.Instant, ok bool) {
	probe := content
	if probe.Reasoning == "" {
		probe.Reasoning = "a validator will supply it"
	}
	if stageOp.Check(tx, probe) != nil {
		return "", 0, false
	}

	p, found := patterns.Visit(tx, earlier)
	if found && p.Status.undecided() && tx.Caller.SameAuthor(p.DiscoveredBy) && !patterns.Ref(earlier).Held(tx) {
		id = p.ID
	} else if new(op.Name).UnmarshalText([]byte(wanted)) == nil {
		id = freeID(tx, wanted)
	} else {
		id = freeID(tx, "")
	}
	p = authored(id, tx.Caller.Name, content)
	p.Origin = origin
	stageNew(tx, p, defaultTTL)
	tx.Touch("pattern", id)
	return id, patterns.Expires(tx, id), true
}

// Withdraw marks a staged pattern as taken back by the caller. It can still be promoted until it expires.
func Withdraw(tx *op.Tx, id string) {
	if p, found := patterns.Get(tx, id); found && p.Status == Staged {
		p.Status, p.WithdrawnBy = Withdrawn, tx.Caller.Name
		patterns.Update(tx, id, p)
		tx.Touch("pattern", id)
	}
}
