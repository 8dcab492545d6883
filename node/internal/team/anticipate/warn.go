package anticipate

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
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

// stepsPerRecord is what it costs to read a record, where a step is a look at an index.
const stepsPerRecord = 10

// term is something that will expire.
type term struct {
	id               string
	expires          time.Time
	length, notice   time.Duration
	about            op.About
	suggestion, what string
}

// source is a list of terms. Its terms function yields those after an id, and whether each concerns the session.
type source struct {
	kind, holder string
	terms        func(after string) iter.Seq2[term, bool]
}

// cursorPrefix sorts as sources does.
func (s source) cursorPrefix() string { return warningCursor + s.kind + " " + s.holder + " " }

// warnings yields those that follow a cursor, until the page's work runs out. The participants must be sorted.
func (f *forecast) warnings(participants []string, after string) iter.Seq2[string, item] {
	return func(yield func(string, item) bool) {
		for _, s := range sources(f.tx, participants) {
			prefix := s.cursorPrefix()
			afterID, resumes := strings.CutPrefix(after, prefix)
			if !resumes {
				if afterID = ""; prefix < after {
					continue
				}
			}
			for t, concerns := range s.terms(afterID) {
				left := t.expires.Sub(f.tx.Time())
				if concerns && left <= max(t.length/4, t.notice) && !yield(prefix+t.id, t.warning(s.kind, left)) {
					return
				}
				if f.steps += stepsPerRecord; f.steps > maxSteps {
					f.stoppedAt = prefix + t.id
					return
				}
			}
		}
	}
}

func (t term) warning(kind string, left time.Duration) item {
	return item{Kind: kind, Concerns: []string{t.id}, Patterns: []string{}, ExpiresAt: t.expires, About: t.about, Advice: recommendation.Advice{
		Suggestion: t.suggestion, Reasoning: fmt.Sprintf("%s in %s.", t.what, left.Round(time.Second)), Confidence: 1,
		Sources: []string{t.id}, Interests: []string{}, Harms: []string{}, Alternatives: []string{},
	}}
}

// sources are each participant's locks, the staged patterns, and each participant's tasks.
func sources(tx *op.Tx, participants []string) []source {
	var locks, tasks []source
	for _, name := range participants {
		locks, tasks = append(locks, locksOf(tx, name)), append(tasks, tasksOf(tx, name))
	}
	return slices.Concat(locks, []source{stagedPatterns(tx, participants)}, tasks)
}

func stagedPatterns(tx *op.Tx, participants []string) source {
	takesPart := func(name string) bool {
		_, found := slices.BinarySearch(participants, name)
		return found
	}
	return source{"pattern", "", func(after string) iter.Seq2[term, bool] {
		return func(yield func(term, bool) bool) {
			for _, p := range pattern.Waiting(tx, after) {
				t := term{
					p.ID, p.ExpiresAt, p.ExpiresAt.Sub(p.StagedAt), patternNotice, p.About,
					fmt.Sprintf("Have a validator promote or reject %s", p.ID),
					fmt.Sprintf("Version %d of %s (%s), staged by %s, expires unreviewed", p.Version, p.ID, p.Name, p.ChangedBy),
				}
				if !yield(t, takesPart(p.ChangedBy) || p.Revises == 0 && slices.ContainsFunc(p.Contributors, takesPart)) {
					return
				}
			}
		}
	}}
}

func locksOf(tx *op.Tx, holder string) source {
	return source{"lock", holder, func(after string) iter.Seq2[term, bool] {
		return func(yield func(term, bool) bool) {
			lock.LeasedTo(tx, holder, after)(func(l lock.Claim) bool {
				return yield(leaseTerm(tx, "lock", "release", l.ID, l.Lease, l.About), true)
			})
		}
	}}
}

func tasksOf(tx *op.Tx, holder string) source {
	return source{"task", holder, func(after string) iter.Seq2[term, bool] {
		return func(yield func(term, bool) bool) {
			task.LeasedTo(tx, holder, after)(func(t task.Claim) bool {
				return yield(leaseTerm(tx, "task", "finish", t.ID, t.Lease, t.About), true)
			})
		}
	}}
}

func leaseTerm(tx *op.Tx, kind, end, id string, l table.Lease, about op.About) term {
	return term{
		id, tx.Wall(l.Until), l.Length, leaseNotice, about,
		fmt.Sprintf("Have %s renew or %s %s", l.Holder, end, id), fmt.Sprintf("The lease of %s on the %s %s lapses", l.Holder, kind, id),
	}
}
