package export

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

const (
	// maxNamed bounds the records that a refusal names, of each sort.
	maxNamed = 10
	// maxAudited bounds the subjects that one step's audit record is found under.
	maxAudited = 2000
)

// findings are what a step's records come to.
type findings struct {
	Tally
	Left        []lines.Ref `json:"left,omitempty"` // the wholes that are in use
	NamedInUse  []string    `json:"named_in_use,omitempty"`
	NamedErased []string    `json:"named_erased,omitempty"`
	Room        room        `json:"room"`
}

// admission takes one step's records, to judge or to store.
type admission struct {
	*manifest
	step
	findings
	sofar    progress
	stores   bool
	erased   func(op.Label) bool
	left     map[table.Ref]bool
	subjects map[op.Label]bool
	taken    int            // records
	fresh    []lines.Record // those that a check would have stored
}

// admit works as the server, whom no key rule or contract stops, under the caller's number.
func admit(caller *op.Tx, s step, sofar progress, records []byte, stores bool) (*admission, error) {
	if table.Erasing(caller) != nil {
		return nil, table.ErrErasing
	}
	tx := caller.AsServer()
	tx.Caller.Number = caller.Caller.Number
	a := &admission{
		manifest: newManifest(tx), step: s, sofar: sofar, stores: stores,
		erased: erase.Since(tx, s.LastErasure), left: map[table.Ref]bool{}, subjects: map[op.Label]bool{},
	}
	if err := a.reserveIDs(); err != nil {
		return nil, err
	}
	for line := range bytes.Lines(records) {
		a.taken++
		var r lines.Record
		err := op.DecodeStrictly(line, &r)
		if err == nil {
			err = a.take(r)
		}
		if err != nil {
			return nil, refusalOf(r, err)
		}
	}
	return a, nil
}

func refusalOf(r lines.Record, err error) error {
	kind := op.KindInvalid
	if refusal, ok := errors.AsType[*op.Error](err); ok {
		kind = refusal.Kind
	} else {
		err = fmt.Errorf("%w; if a newer version wrote the export, upgrade first", err)
	}
	return &op.Error{Kind: kind, Message: fmt.Sprintf("%s cannot be imported: %.500v", describe(r.Ref), err)}
}

func describe(ref lines.Ref) string {
	if ref.Table == "" {
		return "a line"
	}
	return fmt.Sprintf("%.40s %.100q", ref.Table, string(ref.Key))
}

// reserveIDs comes before any record, so that no id that the export has or mentions is given out meanwhile, or later.
func (a *admission) reserveIDs() error {
	known := counters()
	for counter, n := range a.Counters {
		if !slices.Contains(known, counter) || n > table.MaxSerial {
			return op.Invalid("the export's counter %.40q is unknown or too high; if a newer version wrote it, upgrade first", counter)
		}
		if a.stores {
			counter.SkipTo(a.tx, n)
		}
	}
	return nil
}

func (a *admission) take(r lines.Record) error {
	c := a.of(r.Table)
	switch {
	case c == nil:
		return errors.New("this version has no such table")
	case len(r.Value) == 0 || string(r.Value) == "null":
		return errors.New("it has no value")
	}
	match, labels, err := c.Inspect(a.tx, string(r.Key), r.Value)
	if err != nil {
		return err
	}
	labels = append(labels, r.Labels...)
	expires, whole := a.tx.Instant(r.ExpiresAt), inStore(r.Of)
	overdue := !r.ExpiresAt.IsZero() && expires <= a.tx.Now()
	switch {
	case a.wasLeft(whole):
		a.leave(r.Ref)
	case match == table.Same:
		a.Present++
	case c.Lapses, overdue && !table.Restricted(a.tx).Held.Covers(labels...):
		a.Expired++
	case match == table.InUse:
		a.NamedInUse = named(a.NamedInUse, describe(r.Ref)) // but not its parts, which would crowd out the rest
		a.leave(r.Ref)
	case a.stores && !a.stands(whole):
		a.Orphaned++
	default:
		a.count(c, r.Ref, labels)
		if overdue {
			expires = a.tx.Now() + 1
		}
		if a.stores {
			return c.Restore(a.tx, string(r.Key), r.Value, expires)
		}
		a.fresh = append(a.fresh, r)
	}
	return nil
}

func (a *admission) wasLeft(whole table.Ref) bool {
	if whole == (table.Ref{}) || a.left[whole] || a.sofar.InUse == 0 {
		return a.left[whole]
	}
	_, marked := leftOut.Get(a.tx, a.sofar.mark(a.tx, whole))
	return marked
}

func (a *admission) leave(ref lines.Ref) {
	a.InUse++
	if a.Wholes[ref.Table] && !a.left[inStore(ref)] {
		a.left[inStore(ref)], a.Left = true, append(a.Left, ref)
	}
}

func (a *admission) count(c *table.Exporter, ref lines.Ref, labels []op.Label) {
	a.Imported++
	a.notice(c.Notice)
	if slices.ContainsFunc(labels, a.erased) {
		a.Erased++
		a.NamedErased = named(a.NamedErased, describe(ref))
	}
	for _, label := range labels {
		if label.IsSubject() && len(a.subjects) < maxAudited {
			a.subjects[label] = true
		}
	}
}

func named(names []string, more ...string) []string {
	for _, name := range more {
		if len(names) < maxNamed && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// refusal is why the findings stop an import, or nil.
func (f findings) refusal(o Options) error {
	var causes []string
	if f.InUse > 0 && !o.SkipExisting {
		causes = append(causes, fmt.Sprintf("ids or names that this cluster uses for something else stand in the way of %d of the records (%s); "+
			"import into a new cluster, or leave those out with --skip-existing", f.InUse, strings.Join(f.NamedInUse, ", ")))
	}
	if f.Erased > 0 && !o.WithErased {
		causes = append(causes, fmt.Sprintf("this cluster has erased what %d of the records concern (%s); "+
			"use an export from after that erasure, or bring them back with --with-erased", f.Erased, strings.Join(f.NamedErased, ", ")))
	}
	if causes == nil {
		return f.Room.refusal()
	}
	return op.Conflict("%s", strings.Join(causes, "; and "))
}

func check(tx *op.Tx, s step, records []byte) (findings, error) {
	sofar, _ := s.progress(tx)
	a, err := admit(tx, s, sofar, records, false)
	if err != nil {
		return findings{}, err
	}
	a.Room = a.measure()
	return a.findings, nil
}

// apply judges each record again, since the cluster has gone on since the check.
func apply(tx *op.Tx, s step, records []byte) (progress, error) {
	p, until := s.progress(tx)
	if p.Done || p.Next != s.From || s.DryRun {
		return p, nil
	}
	before := tx.StoredBytes()
	a, err := admit(tx, s, p, records, true)
	if err == nil {
		err = a.refusal(s.Options)
	}
	if policy, _ := identity.CurrentPolicy(tx); err == nil && tx.StoredBytes() > before {
		err = quota.Refusal(tx.StoredBytes(), policy.Quota, quota.FreeDisk(tx))
	}
	if err != nil {
		return p, err
	}
	for _, ref := range a.Left {
		leftOut.Put(tx, p.mark(tx, inStore(ref)), nil, 0, until)
	}
	for label := range a.subjects {
		tx.Inherit(label)
	}
	if a.Erased > 0 {
		tx.Touch("import", "with-erased")
	}
	p.Next, p.Done = p.Next+a.taken, s.Last
	p.add(a.Tally)
	imports.PutUntil(tx, s.File, p, until)
	return p, nil
}
