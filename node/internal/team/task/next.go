package task

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"math"
	"slices"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// ready has the pending tasks. A key is a queue, a group of its tasks, and the task's urgency.
// So each group is in the order of claiming: the highest priority first, and then the oldest.
var ready = table.NewIndex(tasks, "ready", task.readyKeys)

// Each group's name starts with one of these. Every task is either tagged or untagged.
const (
	untaggedGroup = "u"
	taggedGroup   = "t"
	subjectGroup  = "s" // the tasks with exactly the same subjects
	reversedGroup = "r" // the same under another name, so that either end of a grant's glob finds them
	authorGroup   = "a" // one author's tasks of one type; it is only in the queue of every type
)

// assigneeGroups starts the keys of the assignees' queues. It sorts after authorGroup and before the other groups,
// of which untaggedGroup is the last. So one look tells that a queue has neither assigned nor tagged tasks.
const assigneeGroups = "f"

// endOfSubject follows the first subject in a group's name.
const endOfSubject = "\x01"

func (t task) readyKeys() []string {
	if t.State != pending {
		return nil
	}
	groups := []string{untaggedGroup}
	if len(t.Subjects) > 0 {
		groups = append(t.groupsBySubjects(), taggedGroup)
	}
	urgency := table.Sortable(uint64(t.Priority) ^ math.MaxInt64) // lowest for the highest priority
	keys := append(make([]string, 0, 1+2*len(groups)), t.queue().of(t.Assignee).ofAuthor(t.AddedBy)+urgency)
	for _, q := range t.queues() {
		for _, group := range groups {
			keys = append(keys, q+group+urgency)
		}
	}
	return keys
}

// ofAuthor starts the keys of each group of an author's tasks that the queue covers.
func (q queue) ofAuthor(name string) string {
	prefix := q.anyType().key() + authorGroup + op.Author(name) + "\x00"
	if q.kind == "" {
		return prefix
	}
	return prefix + q.key()
}

// groupsBySubjects returns names that start with the task's first subject, forward and backward.
func (t task) groupsBySubjects() []string {
	subjects := t.And(op.About{}).Subjects // sorted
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

// anyPending reports whether the queue has a pending task that is assigned to nobody, which the caller may not be able to read.
func (q queue) anyPending(tx *op.Tx) bool {
	return q.anyBetween(tx, taggedGroup, table.Prefix(untaggedGroup).To)
}

// anyBetween reports whether the queue has a task in a group whose name is from the first and before the second.
func (q queue) anyBetween(tx *op.Tx, from, to string) bool {
	key := q.key()
	_, found := ready.FirstKey(tx, table.Span{From: key + from, To: key + to})
	return found
}

// next returns a queue's most urgent task that the caller may claim, or nil.
func next(tx *op.Tx, from queue) *task {
	s := search{tx: tx}
	if !from.anyBetween(tx, assigneeGroups, untaggedGroup) {
		s.look(from, untaggedGroup)
		return s.best
	}
	s.look(from.of(tx.Caller.Name), untaggedGroup, taggedGroup)
	s.look(from, untaggedGroup, taggedGroup)
	return s.best
}

// look considers a queue whose tasks are all in these groups.
//
// Walking the queue is quick unless many hidden tasks come first. Looking at each group that the caller's grants
// could cover is quick unless those are many. So it tries each in turn, with twice as many steps every time.
func (s *search) look(from queue, groups ...string) {
	s.from = from
	for steps := 8; !s.inOrder(groups, steps) && !s.byGroup(steps); {
		steps *= 2
	}
}

// search is the state of next. Its ways of looking report whether they settled it within their steps.
type search struct {
	tx   *op.Tx
	from queue

	best    *task
	urgency string
	number  uint64
}

// consider makes an entry's task the best, if it is more urgent and the caller may claim it.
// It reports false if the task is more urgent and the caller may not.
func (s *search) consider(key, id string) bool {
	urgency := key[len(key)-table.SortableBytes:]
	number, _ := ids.Parse(id)
	if s.best != nil && (urgency > s.urgency || urgency == s.urgency && number >= s.number) {
		return true
	}
	return tasks.Test(s.tx, id, func(t task) bool {
		if !mayClaim(s.tx, &t) {
			return false
		}
		s.best, s.urgency, s.number = &t, urgency, number
		return true
	})
}

func (s *search) inOrder(groups []string, steps int) (settled bool) {
	for _, group := range groups {
		for key, id := range ready.Entries(s.tx, table.Prefix(s.from.key()+group)) {
			if s.consider(key, id) {
				break
			}
			if steps--; steps == 0 {
				return false
			}
		}
	}
	return true
}

func (s *search) byGroup(steps int) (settled bool) {
	for prefix := range openGroups(s.tx, s.from) {
		for span := table.Prefix(prefix); ; {
			if steps--; steps < 0 {
				return false
			}
			key, id := firstOfGroup(s.tx, span)
			if id == "" {
				break
			}
			s.consider(key, id)
			span.From = table.Prefix(key[:len(key)-table.SortableBytes]).To
		}
	}
	return true
}

// openGroups yields prefixes that cover every group in which the caller could claim a task.
func openGroups(tx *op.Tx, from queue) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(from.ofAuthor(tx.Caller.Name)) || !yield(from.key()+untaggedGroup) {
			return
		}
		if access.KnowsEveryone(tx) {
			yield(from.key() + taggedGroup)
			return
		}
		access.GrantedEnds(tx)(func(ends access.Ends) bool { return yield(narrowerEnd(tx, from, ends)) })
	}
}

// narrowerEnd returns a prefix of every group that a grant could cover. It goes by the end that leaves fewer tasks to look at.
func narrowerEnd(tx *op.Tx, from queue, ends access.Ends) string {
	forward, backward := from.key()+subjectGroup+ends.Prefix, from.key()+reversedGroup+reversed(ends.Suffix)
	switch {
	case ends.Whole:
		return forward + endOfSubject
	case ends.Suffix != "" && ready.Count(tx, table.Prefix(backward)) < ready.Count(tx, table.Prefix(forward)):
		return backward
	}
	return forward
}

// firstOfGroup returns the span's first entry whose task is not being erased. A caller who may
// not claim that one may claim no other of its group, but for those in the caller's own groups.
func firstOfGroup(tx *op.Tx, span table.Span) (key, id string) {
	erasing := table.Erasing(tx)
	for key, id := range ready.Entries(tx, span) {
		if erasing == nil || !erasing.Covers(tasks.Ref(id).Labels(tx)...) {
			return key, id
		}
	}
	return "", ""
}
