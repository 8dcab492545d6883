package audit

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// opOutlived records that retention has removed some records of one kind.
const opOutlived = "retention.remove"

func init() {
	table.OnOutlived(func(tx *op.Tx, kind string, removed int) {
		Append(tx, []Record{{
			AtMillis: tx.Time().UnixMilli(), Actor: op.ServerName, Op: opOutlived, Resource: op.Resource("retention", kind),
			Outcome: OK, Door: op.DoorServer, Count: uint64(removed),
		}})
	})
}
