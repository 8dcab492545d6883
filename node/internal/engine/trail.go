package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
)

const (
	// maxResourceBytes bounds a name in the trail, so that records stay small whatever a caller sends.
	maxResourceBytes = 512
	// maxDetailBytes has room for the longest reason, and what changed.
	maxDetailBytes = 8 << 10
	// maxCallRecordBytes bounds the records of one call, those of a script's commands included.
	maxCallRecordBytes = 16 << 20
	// A failure changed nothing, so only this many of its resources are named.
	maxFailedResources = 16
	// Past this many resources, a call's labels are on its first record alone.
	maxLabelledResources = 8
)

var errTooManyRecords = op.PastCap("this touches too many audited keys at once; use at most 50,000 in one command, transaction or script")

// audit notes a finished call, if the policy covers it: a record for each resource.
// A call that succeeded must be undone if this fails.
func (r *run) audit(tx *op.Tx, answer reply.Reply, failure *op.Error) error {
	rec := audit.Record{Actor: tx.Caller.Name, Op: cmp.Or(tx.Trace.Op, tx.Call.Row.Name), Outcome: audit.OK, Door: tx.Caller.Door}
	if failure != nil {
		rec.Outcome = string(failure.Kind)
	}
	resources := r.resources(tx, rec.Outcome)
	if resources == nil {
		return nil
	}
	if failure != nil {
		tx.Inherit(tx.Call.Subjects(tx.Trace.Resources != nil)...)
	}
	for _, resource := range resources {
		tx.Inherit(table.ResourceLabels(tx, resource)...)
	}
	rec.AtMillis = tx.Time().UnixMilli()
	inherited := tx.Inherited()
	inherited = r.withKeySubjects(tx, inherited, inherited...)
	if failure == nil && tx.Trace.Detail != "" {
		inherited = append(inherited, audit.DetailLabel(printable(tx.Trace.Detail, maxDetailBytes)))
	}
	// A call whose nested calls have records of their own is no poll.
	poll := failure == nil && r.recordBytes == r.callStart.recordBytes && !slices.ContainsFunc(tx.Trace.Shown, op.Label.IsSubject) &&
		tx.IsPoll(answer, r.effectBytes() != r.callStart.effectBytes)
	records, bytes := r.records, r.recordBytes
	for i, resource := range resources {
		if i > 0 && len(resources) > maxLabelledResources {
			inherited = nil
		}
		rec.Resource, rec.Labels = printable(resource, maxResourceBytes), r.withKeySubjects(tx, inherited, op.Label(resource))
		if bytes += rec.Size(); bytes-r.callStart.recordBytes > maxCallRecordBytes && (failure == nil || tx.Nested) {
			return errTooManyRecords
		}
		poll = poll && !slices.ContainsFunc(rec.Labels, op.Label.IsSubject)
		records = append(records, record{Record: rec, anonymous: tx.Caller.Anonymous, stored: tx.Call.Row.Writes && failure == nil})
	}
	for i := len(r.records); poll && i < len(records); i++ {
		records[i].poll = true
	}
	r.records, r.recordBytes = records, bytes
	return nil
}

// withKeySubjects returns the labels, with the subjects of the keys among named. A key's resource is written as its label is.
func (r *run) withKeySubjects(tx *op.Tx, labels []op.Label, named ...op.Label) []op.Label {
	if r.Damage != nil { // the key rules may be what cannot be read
		return labels
	}
	if subjects := table.KeySubjects(tx, named...); subjects != nil {
		return op.Select(append(subjects, labels...)...)
	}
	return labels
}

// resources returns what to record of a call, each once, or nil if the policy does not cover it.
func (r *run) resources(tx *op.Tx, outcome string) []string {
	row, touched, named := tx.Call.Row, tx.Trace.Resources, []string(nil)
	// A handler names what it touched. A native one that was refused first never ran.
	covered := row.Native != nil && touched == nil || row.Syntax != nil && (audit.IsRefusal(outcome) || r.policy.Audit == identity.AuditAll)
	if covered {
		named = tx.Call.Resources()
	}
	if outcome != audit.OK { // keep the last that it touched, since it failed on those
		touched, named = touched[max(len(touched)-maxFailedResources, 0):], named[:min(len(named), maxFailedResources)]
	}
	all := append(named, touched...)
	if covered && len(all) == 0 {
		return []string{""}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// printable clips a text, and escapes it if it is binary, as a Redis key may be.
func printable(text string, limit int) string {
	if len(text) > limit {
		end := limit
		for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + "…"
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// admitted returns the records to keep, and the polls. Repeated polls are not kept, since they are counted.
// Anonymous callers' records are rate limited, except for writes that took effect.
func (r *run) admitted() (kept []audit.Record, polled polls) {
	recorder := r.engine.recorder
	kept = slices.Grow(kept, len(r.records))
	for _, rec := range r.records {
		poll := rec.poll && rec.Outcome == audit.OK
		switch {
		case poll && polled.repeat(&recorder.polls, rec.Record):
		case rec.anonymous && !rec.stored && !recorder.allowance.Admit(rec.Record):
		case poll:
			rec.Count = 1
			polled.begin(rec.Record)
			fallthrough
		default:
			kept = append(kept, rec.Record)
		}
	}
	return kept, polled
}

// noteSeen keeps the roster current on this member, ahead of the records' commit.
func (e *Engine) noteSeen(records []audit.Record) {
	for i := range records {
		if audit.SightsActor(records, i) {
			identity.NoteSeen(e.member, records[i].Actor, records[i].AtMillis)
		}
	}
}
