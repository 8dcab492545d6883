package anticipate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/lock"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/node/internal/team/recommendation"
	"folkmoot/node/internal/team/task"
)

// A warning comes in the last quarter of a term, or this long before its end if that is sooner.
const (
	patternNotice = time.Hour
	leaseNotice   = 30 * time.Second
)

func (w item) cursor() string { return warningCursor + w.Kind + "/" + w.Concerns[0] }

// warnings are in the order of their cursors.
func warnings(tx *op.Tx, participants []string) (found []item) {
	warn := func(kind, id string, expires time.Time, term, notice time.Duration, about op.About, suggestion, what string) {
		left := expires.Sub(tx.Time())
		if left > max(term/4, notice) {
			return
		}
		found = append(found, item{Kind: kind, Concerns: []string{id}, Patterns: []string{}, ExpiresAt: expires, About: about, Advice: recommendation.Advice{
			Suggestion: suggestion, Reasoning: fmt.Sprintf("%s in %s.", what, left.Round(time.Second)), Confidence: 1,
			Sources: []string{id}, Interests: []string{}, Harms: []string{}, Alternatives: []string{},
		}})
	}
	takesPart := func(name string) bool {
		_, found := slices.BinarySearch(participants, name)
		return found
	}

	for _, p := range pattern.Waiting(tx, "") {
		if takesPart(p.ChangedBy) || p.Revises == 0 && slices.ContainsFunc(p.Contributors, takesPart) {
			warn("pattern", p.ID, p.ExpiresAt, p.ExpiresAt.Sub(p.StagedAt), patternNotice, p.About,
				fmt.Sprintf("Have a validator promote or reject %s", p.ID),
				fmt.Sprintf("Version %d of %s (%s), staged by %s, expires unreviewed", p.Version, p.ID, p.Name, p.ChangedBy))
		}
	}
	for _, name := range participants {
		for l := range task.LeasedTo(tx, name) {
			warn("task", l.ID, tx.Wall(l.Until), l.Length, leaseNotice, l.About,
				fmt.Sprintf("Have %s renew or finish %s", name, l.ID), fmt.Sprintf("The lease of %s on the task %s lapses", name, l.ID))
		}
		for l := range lock.LeasedTo(tx, name) {
			warn("lock", l.ID, tx.Wall(l.Until), l.Length, leaseNotice, l.About,
				fmt.Sprintf("Have %s renew or release %s", name, l.ID), fmt.Sprintf("The lease of %s on the lock %s lapses", name, l.ID))
		}
	}
	slices.SortFunc(found, func(a, b item) int { return strings.Compare(a.cursor(), b.cursor()) })
	return found
}
