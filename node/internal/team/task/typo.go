package task

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
)

// maxLooks bounds each search for a name that was meant, since a claim makes it in the leader's loop.
const maxLooks = 200

// TeamTypo says which team was probably meant, if this one has no task and another is spelled nearly like it.
// A team counts only by the tasks that the caller may read, so the answer tells nothing of the rest.
func TeamTypo(tx *op.Tx, team string) string {
	inUse := func(name string) bool { return anyReadable(tx, listed, table.Only(queue{team: name}.listKey(""))) }
	if team == "" || inUse(team) {
		return ""
	}
	meant := spelling.Meant(team, teamsLike(tx, team), inUse)
	if meant == "" {
		return ""
	}
	return "the team " + team + " has no tasks" + spelling.Hint(meant)
}

// teamsLike yields some teams. Those with the same initial come first, in case there are too many to yield them all.
func teamsLike(tx *op.Tx, team string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, prefix := range []string{strings.ToLower(team[:1]), strings.ToUpper(team[:1]), ""} {
			looks := 0
			for name := range teamsWithTasks(tx, prefix) {
				if !yield(name) {
					return
				}
				if looks++; looks == maxLooks {
					break
				}
			}
		}
	}
}

// typo is TeamTypo for a queue with nothing to claim, whose type may be the slip.
func (q queue) typo(tx *op.Tx) string {
	if notice := TeamTypo(tx, q.team); notice != "" || q.kind == "" {
		return notice
	}
	meant := spelling.Meant(q.kind, pendingTypes(tx, q.team), func(kind string) bool {
		return anyReadable(tx, ready, table.Prefix(queue{team: q.team, kind: kind}.key()))
	})
	if meant == "" || anyReadable(tx, listed, table.Only(q.listKey(completed))) {
		return ""
	}
	return fmt.Sprintf("no pending task has the type %q%s", q.kind, spelling.Hint(strconv.Quote(meant)))
}

// pendingTypes reads the types out of the keys that queue.key starts.
func pendingTypes(tx *op.Tx, team string) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest := table.Prefix(team + "/")
		for range maxLooks {
			key, found := ready.FirstKey(tx, rest)
			if !found {
				return
			}
			digits, text, _ := strings.Cut(key[len(team)+1:], ":")
			length, _ := strconv.Atoi(digits)
			if length > 0 && !yield(text[:length]) {
				return
			}
			rest.From = table.Prefix(queue{team: team, kind: text[:length]}.key()).To
		}
	}
}

// anyReadable reports whether the caller may read one of the last few tasks in a span.
func anyReadable(tx *op.Tx, x table.Index[task], span table.Span) bool {
	looks := 0
	for _, id := range x.EntriesBackward(tx, span) {
		if tasks.MayRead(tx, id) {
			return true
		}
		if looks++; looks == maxLooks {
			break
		}
	}
	return false
}
