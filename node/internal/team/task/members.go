package task

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

const (
	// standbyLasts is how long an agent that found nothing to claim counts as one of the team, after its wait.
	standbyLasts = time.Hour
	// standbyRenewal keeps an agent that polls from storing that with each claim.
	standbyRenewal = 10 * time.Minute
	// recentTasks is how many of a team's latest tasks, and of its latest results, say who is in it.
	recentTasks = 500
)

// standby says that an agent asked a team for work, and got none. No task shows that.
type standby struct {
	Team   string     `json:"team"`
	Agent  string     `json:"agent"`
	Labels []op.Label `json:"labels"` // what the team's name discloses
}

// standbys are keyed by team/agent.
var standbys = table.Declare(table.New[standby]("task.standby"), table.Spec[standby]{
	Author:   func(s standby) string { return s.Agent },
	Resource: func(s standby) string { return op.Resource("team", s.Team) },
	Labels:   func(s standby) []op.Label { return s.Labels },
	Export:   table.Export{Never: "it only says who has lately asked for work"},
})

// standBy notes that the caller waits for a team's work, and reports whether that was known.
// It writes as the server, since the note is no reason to refuse a claim.
func standBy(tx *op.Tx, team string, wait time.Duration) (known bool) {
	key, until := team+"/"+tx.Caller.Name, tx.Now().Add(wait+standbyLasts)
	expires := standbys.Expires(tx, key)
	if expires.Add(standbyRenewal) < until {
		s := standby{team, tx.Caller.Name, table.ResourceLabels(tx, op.Resource("team", team))}
		standbys.PutUntil(tx.AsServer(), key, s, until)
	}
	return expires != op.Never
}

// Members returns who has to do with a team, as far as the caller may know. The value says
// whether the member is there in any case: it holds a task, waits for one, or has a presence.
func Members(tx *op.Tx, team string) map[string]bool {
	members, all := map[string]bool{}, queue{team: team}
	for _, s := range []state{"", completed} {
		looks := 0
		for _, id := range listed.EntriesBackward(tx, table.Only(all.listKey(s))) {
			if looks++; looks > recentTasks {
				break
			}
			for _, name := range namedIn(tx, id) {
				members[name] = false
			}
		}
	}
	for _, id := range listed.Entries(tx, table.Only(all.listKey(running))) {
		tasks.Test(tx, id, func(t task) bool { members[t.Holder] = true; return true })
	}
	seats := table.Prefix(team + "/")
	for _, t := range []table.Untyped{presences, standbys} {
		for key := range t.Keys(tx, seats) {
			if t.MayRead(tx, key) {
				members[key[len(seats.From):]] = true
			}
		}
	}
	return members
}

// namedIn returns the identities among a task's labels, if the caller may read it. It does not decode the task.
func namedIn(tx *op.Tx, id string) (names []string) {
	if !tasks.MayRead(tx, id) {
		return nil
	}
	for _, l := range tasks.Ref(id).Labels(tx) {
		if l == op.AuthorLabel(l.Name()) {
			names = append(names, l.Name())
		}
	}
	return names
}
