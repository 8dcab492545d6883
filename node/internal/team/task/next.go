package task

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A key of byGroup is a queue, a group of pending tasks, NUL, and the task's place in the order of claiming.
// Each task is in two groups: that of its author, and that of the tasks with exactly its subjects.
var byGroup = table.NewIndex(tasks, "group", task.groupKeys)

const authorGroup, subjectGroup, untaggedGroup = "a", "s", "u"

func (t task) groupKeys() (keys []string) {
	if t.State != pending {
		return nil
	}
	place, alike := "\x00"+table.Sortable(t.urgency()), t.groupBySubjects()
	for _, q := range t.queues() {
		keys = append(keys, q+authorGroup+op.Author(t.AddedBy)+place, q+alike+place)
	}
	return keys
}

// groupBySubjects starts with the task's first subject, so that a grant's prefix finds the group.
func (t task) groupBySubjects() string {
	subjects := t.And(op.About{}).Subjects // sorted
	if len(subjects) == 0 {
		return untaggedGroup
	}
	digest := sha256.New()
	for _, subject := range subjects {
		digest.Write([]byte(subject.Canonical() + "\x00"))
	}
	return subjectGroup + subjects[0].Canonical() + "\x01" + hex.EncodeToString(digest.Sum(nil)[:8])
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
	for prefix := range openGroups(tx) {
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
func openGroups(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(authorGroup+op.Author(tx.Caller.Name)+"\x00") || !yield(untaggedGroup) {
			return
		}
		if access.KnowsEveryone(tx) {
			yield(subjectGroup)
			return
		}
		access.GrantedPrefixes(tx)(func(prefix string) bool { return yield(subjectGroup + prefix) })
	}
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
