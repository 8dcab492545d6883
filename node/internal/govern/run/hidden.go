package run

import (
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
)

// An approval covers all that a run has changed, so it takes someone who can read all of that.

// maxDecidersTried bounds the search for a decider who can read all of a run's changes.
const maxDecidersTried = 20

// hidden counts the documents and keys in which the caller cannot read all that the run has changed.
// Keys past those that run.show lists count too, except for a human steward, since otherwise nobody could approve.
func (r record) hidden(tx *op.Tx) int {
	_, n, unlisted := r.readableKeys(tx)
	if !tx.Caller.IsHumanSteward() {
		n += unlisted
	}
	personal := r.role(tx).Personal()
	answersFor := func(v doc.Version) bool {
		takenOver := v.Run != "" && v.Role == r.Role && (!personal || v.UpdatedBy == r.Runner) && !worklog.Finished(tx, v.Run)
		return v.Run == r.ID || takenOver
	}
	for path, c := range worklog.ChangesUnchecked(tx, r.ID) {
		if !doc.ReadsVersions(tx, path, c.First, c.Last, answersFor) {
			n++
		}
	}
	return n
}

func (r record) mayReadAll(tx *op.Tx) error {
	if n := r.hidden(tx); n > 0 {
		return op.Denied("%s has %s that %s cannot read, and an approval covers them all; "+
			"leave it to a decider who can read them or, if there is none, to a human steward, or use gate.reject",
			r.ID, spelling.Count(n, "change"), tx.Caller.Name)
	}
	return nil
}

// needsSteward reports whether the run has deciders, and none who can read all its changes.
func (r record) needsSteward(tx *op.Tx) bool {
	tried := 0
	for holder := range identity.Holders(tx, r.role(tx).Decider) {
		theirs := tx.As(identity.CallerOf(tx, holder))
		if !contracts.Current(tx).Decides(caller(theirs), r.Role) || !holder.IsHuman() ||
			r.matter(tx).IsWorkOf(theirs.Caller) || r.checkRoles(theirs) != nil {
			continue
		}
		if r.hidden(theirs) == 0 {
			return false
		}
		if tried++; tried == maxDecidersTried {
			break
		}
	}
	return tried > 0
}
