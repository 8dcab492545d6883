package audit

import (
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// screen returns what takes out of a record, before any filter sees it, what is being erased. For an agent it also takes the
// detail, each subject that it has no need to know, and the name of what is about one or of what the contract keeps from it.
func screen(tx *op.Tx) func(Record) Record {
	pending := redactor.Pending(tx)
	if tx.Caller.Human || tx.Caller.Only == op.OnlyAudit || tx.Caller.Door == op.DoorServer { // these may export the whole trail
		return func(r Record) Record { r, _ = pending.apply(tx, r); return r }
	}
	contractShows, known := contractScreen(tx), map[op.Subject]bool{}
	unknown := func(l op.Label) bool {
		subject, isSubject := l.Subject()
		if _, asked := known[subject]; isSubject && !asked {
			known[subject] = access.Knows(tx, subject)
		}
		return isSubject && !known[subject]
	}
	return func(r Record) Record {
		r, _ = pending.apply(tx, r)
		kind, name, named := strings.Cut(r.Resource, ":")
		switch {
		case named && !contractShows(kind, name):
			r.Resource, r.Labels = op.Resource(kind, op.Hidden), nil
		case named && slices.ContainsFunc(r.concerns(tx), unknown):
			r.Resource = op.Resource(kind, op.Hidden)
		}
		r.Labels = slices.DeleteFunc(r.Labels, func(l op.Label) bool { return unknown(l) || strings.HasPrefix(string(l), detailKind) })
		return r
	}
}

// contractScreen returns a test of whether the contract lets the caller read all of a resource.
func contractScreen(tx *op.Tx) func(kind, name string) bool {
	c, who := contracts.Current(tx), contracts.Actor(tx, tx.Caller)
	if len(c.Roles()) == 0 {
		return func(string, string) bool { return true }
	}
	governsKeys := len(c.KeyPrefixes()) > 0
	reads := func(t contract.Target) bool { return c.Scope(t).CheckWhole(who, contract.Read).Allowed }
	return func(kind, name string) bool {
		cut := strings.HasSuffix(name, "…") // the rest may be what a rule names
		switch kind {
		case "doc":
			path, err := contract.CleanPath(name)
			return err == nil && !cut && reads(contract.Target{Name: path})
		case "memory", "session", "team":
			whole, _, _ := strings.Cut(name, "/")
			return access.CheckSurface(tx, op.Resource(kind, whole)) == nil
		case "key":
			binary, err := strconv.Unquote(`"` + name + `"`)
			return (!cut || !governsKeys) && reads(contract.Target{Kind: contract.Key, Name: name}) && (err != nil || reads(contract.Target{Kind: contract.Key, Name: binary}))
		}
		return true
	}
}
