package task

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A key of byGroup is a queue, a group of pending tasks, NUL, and the task's place in the order of claiming.
// Each task is in two groups: that of its author, and that of the tasks with exactly its subjects.
// If it has subjects, that group has two names, so that either end of a grant's glob finds it.
var byGroup = table.NewIndex(tasks, "group", task.groupKeys)

const authorGroup, subjectGroup, reversedGroup, untaggedGroup = "a", "s", "r", "u"

// endOfSubject follows the first subject in a group's name.
const endOfSubject = "\x01"

func (t task) groupKeys() (keys []string) {
	if t.State != pending {
		return nil
	}
	place, alike := "\x00"+table.Sortable(t.urgency()), t.groupsBySubjects()
	for _, q := range t.queues() {
		keys = append(keys, q+authorGroup+op.Author(t.AddedBy)+place)
		for _, group := range alike {
			keys = append(keys, q+group+place)
		}
	}
	return keys
}

// groupsBySubjects returns names that start with the task's first subject, forward and backward.
func (t task) groupsBySubjects() []string {
	subjects := t.And(op.About{}).Subjects // sorted
	if len(subjects) == 0 {
		return []string{untaggedGroup}
	}
	digest := sha256.New()
	for _, subject := range subjects {
		digest.Write([]byte(subject.Canonical() + "\x00"))
	}
	first, rest := subjects[0].Canonical(), endOfSubject+hex.EncodeToString(digest.Sum(nil)[:8])
	return []string{subjectGroup + first + rest, reversedGroup + reversed(first) + rest}
}

func reversed(text string) string {
	letters := []rune(text)
	slices.Reverse(letters)
	return string(letters)
}

// mayClaim asks for more than the right to read: a worker whose grant has ended can read the attempt that it gave up.
func mayClaim(tx *op.Tx, id string) bool {
	return tasks.Test(tx, id, func(t task) bool { return tx.Caller.SameAuthor(t.AddedBy) || access.Knows(tx, t.Subjects...) })
}

// next returns the id of a queue's most urgent task that the caller may claim, or "".
//
// Walking the queue is quick unless many hidden tasks come first. Looking at each group that the caller's grants
// could cover is quick unless those are many. So it tries each in turn, with twice as many steps every time.
func next(tx *op.Tx, queue string) string {
	for steps := 8; ; steps *= 2 {
		if id, settled := nextInOrder(tx, queue, steps); settled {
			return id
		}
		if id, settled := nextByGroup(tx, queue, steps); settled {
			return id
		}
	}
}

func nextInOrder(tx *op.Tx, queue string, steps int) (id string, settled bool) {
	for _, id := range ready.Entries(tx, table.Prefix(queue)) {
		if mayClaim(tx, id) {
			return id, true
		}
		if steps--; steps == 0 {
			return "", false
		}
	}
	return "", true
}

func nextByGroup(tx *op.Tx, queue string, steps int) (best string, settled bool) {
	var bestPlace string
	for prefix := range openGroups(tx, queue) {
		for span := table.Prefix(queue + prefix); ; {
			if steps--; steps < 0 {
				return "", false
			}
			key, id := firstOfGroup(tx, span)
			if id == "" {
				break
			}
			group, urgency, _ := strings.Cut(key[len(queue):], "\x00")
			number, _ := ids.Parse(id)
			if place := urgency + table.Sortable(number); (best == "" || place < bestPlace) && mayClaim(tx, id) {
				best, bestPlace = id, place
			}
			span.From = table.Prefix(queue + group + "\x00").To
		}
	}
	return best, true
}

// openGroups yields prefixes that cover every group in which the caller could claim a task.
func openGroups(tx *op.Tx, queue string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(authorGroup+op.Author(tx.Caller.Name)+"\x00") || !yield(untaggedGroup) {
			return
		}
		if access.KnowsEveryone(tx) {
			yield(subjectGroup)
			return
		}
		access.GrantedEnds(tx)(func(ends access.Ends) bool { return yield(narrowerEnd(tx, queue, ends)) })
	}
}

// narrowerEnd returns a prefix of every group that a grant could cover. It goes by the end that leaves fewer tasks to look at.
func narrowerEnd(tx *op.Tx, queue string, ends access.Ends) string {
	forward, backward := subjectGroup+ends.Prefix, reversedGroup+reversed(ends.Suffix)
	switch {
	case ends.Whole:
		return forward + endOfSubject
	case ends.Suffix != "" && byGroup.Count(tx, table.Prefix(queue+backward)) < byGroup.Count(tx, table.Prefix(queue+forward)):
		return backward
	}
	return forward
}

// firstOfGroup returns the span's first entry whose task is not being erased. A caller who may
// not claim that one may claim no other of its group, but for those in the caller's own group.
func firstOfGroup(tx *op.Tx, span table.Span) (key, id string) {
	erasing := table.Erasing(tx)
	for key, id := range byGroup.Entries(tx, span) {
		if erasing == nil || !erasing.Covers(tasks.Ref(id).Labels(tx)...) {
			return key, id
		}
	}
	return "", ""
}
