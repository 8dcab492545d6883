// Package event tells callers what has changed, so that they can read it again.
package event

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the event operation. Other features declare its feeds.
var Feature = op.Feature{
	Rows:      []*op.Row{listOp},
	Observers: []func(*op.Member) op.Observer{recents.Observer},
}

var listOp = op.Read(op.Spec{
	Name: "event.list",
	Help: "List, in order, what has changed among the things that you may read, or wait for a change.",
	Tier: tiers.Observer, Resource: "event", Here: true,
}, list)

type listInput struct {
	After string      `json:"after,omitempty" max:"64" help:"the next of an earlier result, or an event's id (default now)"`
	Kinds []string    `json:"kinds,omitempty" items:"100" help:"only these kinds, such as pattern, task or doc (default all)"`
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait if there is none yet"`
	Limit int         `json:"limit,omitempty" range:"1,1000" help:"the most items to return (default 100)"`
}

type event struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Name string `json:"name" help:"the id, name or path of what to read again"`
}

type page struct {
	Items []event `json:"items"`
	Next  string  `json:"next" help:"resumes on any member, with no gap or repeat"`
	Reset bool    `json:"reset" help:"events may have been missed: read everything again, and go on from next"`
}

func list(tx *op.Tx, in listInput) (page, error) {
	if tx.InBatch() {
		return page{}, op.Invalid("event.list cannot run inside a transaction or script; send it by itself")
	}
	kinds, err := chosenKinds(in.Kinds)
	after := endOf(tx.Seq())
	if err == nil && in.After != "" {
		after, err = parseCursor(in.After)
	}
	if err != nil {
		return page{}, err
	}

	changes, next, complete := recents.Of(tx.Member()).between(after, tx.Seq(), kinds)
	out := page{Items: []event{}, Next: next.String(), Reset: !complete}
	for _, c := range changes {
		if !slices.Contains(kinds, c.Feed.Kind) {
			continue
		}
		if name, visible := c.Name(tx); visible {
			out.Items = append(out.Items, event{c.at.String(), c.Feed.Kind, name})
			if identity.IsWatched(tx.Caller) {
				tx.Show(c.Subjects(tx, func(subject op.Subject) bool { return access.Knows(tx, subject) })...)
			}
		}
		if len(out.Items) == (op.Page{Limit: in.Limit}).Size() {
			out.Next = c.at.String()
			break
		}
	}
	if complete && len(out.Items) == 0 {
		await(tx, in, kinds, out.Next)
	}
	return out, nil
}

// await has the call run again from next, so that it looks at each change once.
func await(tx *op.Tx, in listInput, kinds []string, next string) {
	topics := []string{topic("identity"), topic("policy")} // either can end the caller's access, and so its wait
	for _, kind := range kinds {
		topics = append(topics, topic(kind))
	}
	patience := time.Duration(in.Wait)
	again := map[string]any{"after": next, "kinds": kinds, "wait": patience.Seconds(), "limit": op.Page{Limit: in.Limit}.Size()}
	tx.Wait(op.Wait{For: patience, Topics: topics, Args: op.NewCall(tx.Call.Row, again).Args})
}

func chosenKinds(asked []string) (kinds []string, err error) {
	known := table.FeedKinds()
	if len(asked) == 0 {
		return known, nil
	}
	for _, kind := range asked {
		if kind = strings.ToLower(strings.TrimSpace(kind)); !slices.Contains(known, kind) {
			return nil, op.Invalid("there is no kind of event %.40q; use %s", kind, strings.Join(known, ", "))
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}
