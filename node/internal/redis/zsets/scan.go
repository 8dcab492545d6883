package zsets

import (
	"fmt"
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/cursor"
	"folkmoot/node/internal/table"
)

// onePageMembers is the size up to which Redis gives a whole set at once, in score order. Clients count on that.
const onePageMembers = 128

func scan(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if _, err := cursor.ParseRequest(args[1:2]); err != nil { // the cursor is checked before the key, and options after
		return nil, err
	}
	s := Read(tx, args[0])
	if !s.Exists() {
		return cursor.Cursor(0).Reply(nil), nil
	}
	request, err := cursor.ParseRequest(args[1:])
	if err != nil {
		return nil, err
	}
	if request.Type != nil {
		return nil, command.ErrSyntax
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
	cursors, scope := cursor.Of(tx), fmt.Sprintf("zset %d %s", tx.Call.DB, args[0])
	var (
		last    string
		visited int64
	)
	for e := range s.elements.Ascend(memberElements(cursors.Resume(request.From, scope, request.Span))) {
		if visited == request.Count {
			return cursors.Save(scope, last).Reply(page), nil
		}
		last, visited = e.Name[len(byMember):], visited+1
		visit(last, math.Float64frombits(e.Tag))
	}
	return cursor.Cursor(0).Reply(page), nil
}

// memberElements returns the span of the elements that are named by those members.
func memberElements(members table.Span) table.Span {
	if members.To == "" {
		return table.Span{From: byMember + members.From, To: table.Prefix(byMember).To}
	}
	return table.Span{From: byMember + members.From, To: byMember + members.To}
}
