package ft

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/table"
)

// FT.DROPINDEX DD deletes with the caller's own rights, and answers when it has finished, so no timer can do
// the work. The call takes one step in a batch, and then waits, with its place, for a timer to wake it in the next.
const (
	keysPerStep, bytesPerStep = 1000, 4 << 20
	nextStepTopic             = "ft:drop"
)

var nextStep = table.NewStepper("ft.drop", func(tx *op.Tx, _ string) (more bool) {
	tx.EmitToAll(nextStepTopic)
	return false
})

// dropIndex takes an index, and perhaps DD. In a later step, the first key that is left follows those.
func dropIndex(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	d, err := findOwn(tx, args[0])
	if err != nil {
		return nil, err
	}
	if len(args) > 1 {
		if len(args) > 3 || command.Option(args[1]) != "dd" {
			return nil, errUnknownArgument(command.Option(args[len(args)-1]))
		}
		var from string
		if len(args) == 3 {
			from = string(args[2])
		}
		switch left, more, err := d.deleteDocuments(tx, from); {
		case err != nil:
			return nil, err
		case more && tx.Nested:
			return nil, op.TooLarge("in a transaction or a script, DD goes through at most %d keys; send FT.DROPINDEX by itself", live.MaxUnindexed)
		case more:
			nextStep.Set(tx, "", tx.Now())
			tx.Wait(op.Wait{Topics: []string{nextStepTopic}, For: op.Forever, Args: [][]byte{[]byte(d.Name), args[1], []byte(left)}})
			return reply.OK, nil
		}
	}
	definitions.Delete(tx, d.address())
	return reply.OK, nil
}

// deleteDocuments takes one step, and returns the name at which the next starts.
func (d definition) deleteDocuments(tx *op.Tx, from string) (left string, more bool, err error) {
	db, prefixes := keyspace.Selected(tx), d.schema.outerPrefixes()
	mayRead := db.Readable(prefixes)
	del, budget, bytes := op.Call{Row: tx.Member().Catalog.Row("del"), DB: d.DB}, keysPerStep, 0
	if tx.Nested {
		budget = live.MaxUnindexed
	}
scan:
	for _, prefix := range prefixes {
		for k := range db.Keys(table.Span{From: max(prefix, from), To: table.Prefix(prefix).To}) {
			if left, more = k.Name(), budget == 0 || bytes > bytesPerStep && !tx.Nested; more {
				break scan
			}
			budget--
			if k.Type() == d.schema.holds && (mayRead == nil || mayRead(db.Path(left), k.Ownership())) {
				before := tx.MovedBytes()
				if _, fit := d.schema.documentOf(contentOf(&k), &keyData{}); fit {
					del.Args = append(del.Args, []byte(left))
				}
				bytes += tx.MovedBytes() - before
			}
		}
	}
	if len(del.Args) > 0 {
		_, err = tx.Invoke(&del)
	}
	return left, more, err
}

// DropWithDatabase removes the indexes of a database that is being flushed, as Redis does. Those that the caller may not drop stay.
func DropWithDatabase(tx *op.Tx, number int) {
	for _, d := range inDatabase(tx, number) {
		if d.mayChange(tx) {
			definitions.Delete(tx, d.address())
		}
	}
}
