package zsets

import (
	"fmt"
	"iter"
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/cursor"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// onePageMembers is the size up to which Redis gives a whole set at once, in score order. Clients count on that.
const onePageMembers = 128

func scan(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if _, err := cursor.ParseRequest(args[1:2], keyspace.SortedSet); err != nil { // before the key, and options after
		return nil, err
	}
	s := Read(tx, args[0])
	if !s.Exists() {
		return cursor.Cursor(0).Reply(nil), nil
	}
	request, err := cursor.ParseRequest(args[1:], keyspace.SortedSet)
	if err != nil {
		return nil, err
	}
	var page reply.Array
	visit := func(member string, score float64) {
		if request.Match(member) {
			page = append(page, reply.Text(member), reply.Text(reply.Double(score).String()))
		}
	}
	if s.size() <= onePageMembers {
		for member, score := range Members(s.elements) {
			visit(member, score)
		}
		return cursor.Cursor(0).Reply(page), nil
	}

	// In order of name, so that a member whose score changes is not missed.
	ascend := func(members table.Span) iter.Seq[keyspace.Element] {
		return s.elements.Ascend(keyspace.Under(byMember, members))
	}
	next := cursor.Page(tx, request, fmt.Sprintf("zset %d %s", tx.Call.DB, args[0]), ascend, func(e keyspace.Element) string {
		member := e.Name[len(byMember):]
		visit(member, math.Float64frombits(e.Tag))
		return member
	})
	return next.Reply(page), nil
}
