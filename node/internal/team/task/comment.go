package task

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	maxComments   = 1000 // on one task
	commentsShown = 20   // with the task itself
)

// comment has all its task's subjects, and may have more.
type comment struct {
	ID     string    `json:"id"`
	Task   string    `json:"task"`
	Author string    `json:"author"`
	At     time.Time `json:"at"`
	Text   string    `json:"text"`
	op.About
}

type commentRecord struct {
	comment
	Team string `json:"team"`
	// Reader is the task's author, who needs no grant, unless the comment is about someone whom the task is not.
	Reader string `json:"reader,omitempty"`
	// Outlived is set once the task has expired, and a legal hold keeps the comment.
	Outlived bool `json:"outlived,omitempty"`
}

var (
	commentIDs = table.IDs{Prefix: "comment_", Counter: "task.comment"}
	comments   = table.New[commentRecord]("task.comment")
	commentsOn = table.NewIndex(comments, "task", func(c commentRecord) []string { return []string{c.Task} })
)

func init() {
	table.Declare(comments, table.Spec[commentRecord]{
		Kind:      "task_comments",
		IDs:       commentIDs,
		Key:       func(c commentRecord) string { return c.ID },
		Parent:    tasks,
		ParentKey: func(_ string, c commentRecord) string { return c.parent() },
		Author:    func(c commentRecord) string { return c.Author },
		Audience:  func(c commentRecord) []string { return strings.Fields(c.Reader) },
		Resource:  func(c commentRecord) string { return op.Resource("team", c.Team) },
		Recall:    table.Recall[commentRecord]{Kind: "task", Show: "task.comments", Passages: commentPassages},
		Changed:   markCommented,
		Remove:    removeComment,
		Export:    table.Export{Last: true}, // after their tasks
		// Only its subjects ever change, and with this a hold keeps the comment as it was before that.
		Overwrites: func(_, _ commentRecord) bool { return false },
	})
	table.Announce("task", func(tx *op.Tx, entry string) (string, bool) {
		id, _, _ := strings.Cut(entry, "/")
		return id, tasks.MayRead(tx, id)
	}, commentsOn)
}

func (c commentRecord) parent() string {
	if c.Outlived {
		return ""
	}
	return c.Task
}

func commentPassages(_ *op.Tx, _ string, c commentRecord) []table.Passage {
	return []table.Passage{{ID: c.Task, Text: c.Text, Keywords: c.Team, Status: "comment", Agent: c.Author, At: c.At, About: c.About}}
}

// markCommented spares the tasks that have no comment a look for one.
func markCommented(tx *op.Tx, was, now *commentRecord) {
	if was != nil || now == nil {
		return
	}
	if t, found := tasks.GetUnchecked(tx, now.Task); found && !t.Commented {
		t.Commented = true
		tasks.Update(tx.AsServer(), t.ID, t)
	}
}

// removeComment leaves one that a legal hold covers, although the hold does not cover its task. It expires when the hold ends.
func removeComment(tx *op.Tx, id string, c commentRecord) {
	if c.Outlived || tasks.Has(tx, c.Task) || !comments.Ref(id).Held(tx) {
		comments.Delete(tx, id)
		return
	}
	c.Outlived = true
	comments.PutUntil(tx, id, c, tx.Now().Add(time.Millisecond))
}

// tagComments gives a task's comments the subjects that it has gained.
func tagComments(caller *op.Tx, t task) {
	tx := caller.AsServer()
	for id, c := range commentsOn.Find(tx, t.ID, "") {
		c.About = c.And(t.About)
		comments.Put(tx, id, c)
	}
}

var commentOp = op.Write(op.Spec{
	Name: "task.comment",
	Help: "Add a comment to a task.",
	Tier: tiers.Contributor, Adds: true, Resource: "task:id",
}, addComment)

type commentInput struct {
	ref
	Text string `json:"text" max:"16384" help:"what you have to say"`
	op.About
}

func addComment(tx *op.Tx, in commentInput) (comment, error) {
	t, err := find(tx, in.ID)
	if err != nil {
		return comment{}, err
	}
	if commentsOn.Count(tx, table.Only(t.ID)) >= maxComments {
		return comment{}, op.TooLarge("%s has %d comments, which is the limit; go on in a new task", t.ID, maxComments)
	}
	c := commentRecord{Team: t.Team, comment: comment{
		ID: commentIDs.Next(tx), Task: t.ID, Author: tx.Caller.Name, At: tx.Time(), Text: in.Text, About: in.And(t.About),
	}}
	if !t.lacks(in.About) {
		c.Reader = t.AddedBy
	}
	comments.Put(tx, c.ID, c)
	return c.comment, nil
}

var commentsOp = op.Read(op.Spec{
	Name: "task.comments",
	Help: "List a task's comments, oldest first.",
	Tier: tiers.Observer, Resource: "task:id",
}, listComments)

type commentsInput struct {
	ref
	op.Page
}

func listComments(tx *op.Tx, in commentsInput) (page op.List[comment], err error) {
	if err := commentIDs.CheckCursor(in.After); err != nil {
		return page, err
	}
	if _, err := find(tx, in.ID); err != nil {
		return page, err
	}
	return op.CollectAs(tx, in.Page, commentsOn.Find(tx, in.ID, in.After), func(c commentRecord) (comment, bool) { return c.comment, true }), nil
}

// withComments adds the latest comments that the caller may read, oldest first.
func withComments(tx *op.Tx, t task) task {
	if !t.Commented {
		return t
	}
	var latest []comment
	for _, id := range commentsOn.EntriesBackward(tx, table.Only(t.ID)) {
		if c, readable := comments.Visit(tx, id); readable {
			if latest = append(latest, c.comment); len(latest) == commentsShown {
				break
			}
		}
	}
	slices.Reverse(latest)
	t.Comments = latest
	return t
}
