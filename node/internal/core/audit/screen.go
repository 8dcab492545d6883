package audit

import (
	"strconv"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// hidden stands for the name of a document or key that the reader may not read.
const hidden = "[hidden]"

// screen returns what takes out of a record, before any filter sees it, what is being erased,
// and the name and subjects of a document or key that the contract keeps from the caller.
func screen(tx *op.Tx) func(link) link {
	pending := redactor.Pending(tx)
	c, who := contracts.Current(tx), contracts.Actor(tx, tx.Caller)
	readsAll := who.Human || len(c.Roles()) == 0 // a human steward reads everything
	governsKeys := len(c.KeyPrefixes()) > 0
	reads := func(t contract.Target) bool { return c.Scope(t).CheckWhole(who, contract.Read).Allowed }
	shows := func(kind, name string) bool {
		cut := strings.HasSuffix(name, "…") // the rest may be what a rule names
		switch kind {
		case "doc":
			path, err := contract.CleanPath(name)
			return err == nil && !cut && reads(contract.Target{Name: path})
		case "key":
			binary, err := strconv.Unquote(`"` + name + `"`)
			return (!cut || !governsKeys) && reads(contract.Target{Key: true, Name: name}) && (err != nil || reads(contract.Target{Key: true, Name: binary}))
		}
		return true
	}
	return func(l link) link {
		l, _ = l.redacted(pending)
		if kind, name, named := strings.Cut(l.About.first(), ":"); named && !readsAll && !shows(kind, name) {
			l.About = text{Words: []string{op.Resource(kind, hidden)}}
		}
		return l
	}
}
