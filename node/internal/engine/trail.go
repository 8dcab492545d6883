package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"folkmoot/node/internal/custody/audit"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/identity"
)

// maxResourceBytes bounds a name in the trail, so that records stay small whatever a caller sends.
const maxResourceBytes = 512

// audit notes a finished call, if the policy covers it: a record for each resource.
func (r *run) audit(tx *op.Tx, failure *op.Error) {
	row, resources, outcome := tx.Call.Row, tx.Trace.Resources, audit.OK
	if failure != nil {
		outcome = string(failure.Kind)
	}
	// A handler names what it touched. A native one that was refused first never ran.
	if row.Native != nil && resources == nil || row.Redis != nil && (audit.IsRefusal(outcome) || r.policy.Audit == identity.AuditAll) {
		if resources = append(resources, tx.Call.Resources()...); resources == nil {
			resources = []string{""}
		}
	}
	if resources == nil {
		return
	}
	slices.Sort(resources)
	resources, labels := slices.Compact(resources), tx.Inherited()
	for _, resource := range resources {
		rec := audit.Record{
			AtMillis: tx.Time().UnixMilli(), Actor: tx.Caller.Name, Op: cmp.Or(tx.Trace.Op, row.Name),
			Resource: printable(resource), Labels: labels, Outcome: outcome, Door: tx.Caller.Door,
		}
		r.recordBytes += rec.Size()
		r.records = append(r.records, record{Record: rec, anonymous: tx.Caller.Anonymous, stored: row.Writes && failure == nil})
	}
}

// printable clips a resource, and escapes it if it is binary, as a Redis key may be.
func printable(resource string) string {
	if len(resource) > maxResourceBytes {
		end := maxResourceBytes
		for end > maxResourceBytes-utf8.UTFMax && !utf8.RuneStart(resource[end]) {
			end--
		}
		resource = resource[:end] + "…"
	}
	if utf8.ValidString(resource) && !strings.ContainsFunc(resource, unicode.IsControl) {
		return resource
	}
	quoted := strconv.Quote(resource)
	return quoted[1 : len(quoted)-1]
}

// admitted returns the records to keep.
func (r *run) admitted() []audit.Record {
	var kept []audit.Record
	for _, rec := range r.records {
		if !rec.anonymous || rec.stored || r.engine.recorder.allowance.Admit(rec.Record) {
			kept = append(kept, rec.Record)
		}
	}
	return kept
}
