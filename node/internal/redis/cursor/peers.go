package cursor

import (
	"context"
	"encoding/json"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
)

// Behind a load balancer, each page of a scan may go to another member. One that does not know a cursor asks the
// others for its position, and keeps the answer. If none has it, the cursor is kept as lost, and its scan starts again.

// maxAsking bounds the cursors that a member asks about in the background at once.
const maxAsking = 64

// Rows is the read by which one member asks another.
var Rows = []*op.Row{positionRow}

type question struct {
	ID Cursor `json:"id"`
}

// answer has bytes, since a name need not be text.
type answer struct {
	Scope []byte `json:"scope"`
	Last  []byte `json:"last"`
}

var positionRow = &op.Row{
	Spec: op.Spec{Name: "scan.position", Internal: true, Unconfirmed: true},
	Run: func(tx *op.Tx) (reply.Reply, error) {
		var q question
		if err := json.Unmarshal(tx.Call.Args[0], &q); err != nil {
			return nil, err
		}
		p, found := tables.Of(tx.Member()).spend(q.ID)
		if !found {
			return nil, op.NotFound("this member has no such cursor")
		}
		return reply.JSON(op.Encode(answer{[]byte(p.scope), []byte(p.last)})), nil
	},
}

// locate reports whether the scan can go on from the cursor now.
//
// A transaction or a script cannot wait for other members. So there the answer is false, the scan
// gives an empty page with the same cursor, and the position is here by the time that it comes again.
func (t *Table) locate(tx *op.Tx, c Cursor) (ready bool) {
	peers := tx.Member().Peers
	if c == 0 || t.knows(c) || !peers.HasPeers() {
		return true
	}
	ask := func(ctx context.Context) any {
		var a answer
		found := json.Unmarshal(peers.AskPeers(ctx, op.NewCall(positionRow, question{c})), &a) == nil
		t.keep(position{id: c, scope: string(a.Scope), last: string(a.Last), lost: !found})
		return true
	}
	if tx.Fetch(ask) != nil {
		return true
	}
	if t.asking.Add(1) > maxAsking {
		t.asking.Add(-1)
		return false
	}
	go func() {
		defer t.asking.Add(-1)
		ask(context.Background())
	}()
	return false
}
