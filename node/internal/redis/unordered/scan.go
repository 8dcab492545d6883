package unordered

import (
	"fmt"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/cursor"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// onePage is the size up to which clients expect a whole collection at once, whatever COUNT says.
const onePage = 128

// Scan returns the handler of HSCAN or SSCAN. Its command must be declared Here.
func Scan(holds keyspace.Type) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		// Redis reads the cursor before it opens the key, and the options only if the key exists.
		if _, err := cursor.ParseRequest(args[1:2]); err != nil {
			return nil, err
		}
		c := keyspace.Selected(tx).ReadCollection(args[0], holds)
		if !c.Exists() {
			return cursor.Cursor(0).Reply(nil), nil
		}
		request, err := cursor.ParseRequest(args[1:])
		if request.Type != nil {
			err = command.ErrSyntax
		}
		if err != nil {
			return nil, err
		}
		if c.Count(table.All) <= onePage {
			request.Count = onePage
		}

		var items reply.Array
		scope := fmt.Sprintf("%d %s %s", tx.Call.DB, holds, args[0])
		next := cursor.Page(tx, request, scope, c.Ascend, func(e keyspace.Element) string {
			if request.Match(e.Name) {
				if items = append(items, reply.Text(e.Name)); holds == keyspace.Hash {
					items = append(items, reply.Bulk(c.Value(e)))
				}
			}
			return e.Name
		})
		return next.Reply(items), nil
	}
}
