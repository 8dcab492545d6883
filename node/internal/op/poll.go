package op

import (
	"reflect"
	"slices"

	"folkmoot/node/internal/op/reply"
)

// Routine says that the call has only kept its caller alive: all that it stored, and all
// that its result tells, is the caller's own. The audit trail may then count it as a poll.
func (tx *Tx) Routine() { tx.Trace.routine = true }

// CarriesOn is Routine for a call that only continues what an earlier audit record shows, subjects included.
// So its own record names just the given resource, and a count of it can bring no erased name back.
func (tx *Tx) CarriesOn(kind, name string) {
	tx.About(kind, name)
	tx.labels, tx.scanned, tx.Trace.Shown = nil, nil, nil
	tx.Routine()
}

// IsPoll reports whether a call that has succeeded, with this answer, found nothing and changed nothing of anyone's.
// The audit trail counts the repeats of such a call, unless it also has a subject among its labels.
func (tx *Tx) IsPoll(answer reply.Reply, changed bool) bool {
	row := tx.Call.Row
	if tx.Nested || row.Human || row.Finish != nil || tx.Trace.Detail != "" || tx.Caller.Door == DoorServer && !tx.Trace.routine {
		return false
	}
	foundNothing := tx.Trace.emptyResult || reply.IsEmpty(answer)
	return (tx.Trace.routine || foundNothing && !changed) && !tx.Call.mayNameSubject()
}

// mayNameSubject is true of a search too, since its words may be a person's name.
func (c *Call) mayNameSubject() bool {
	if c.Row.Native == nil {
		return false
	}
	fields, _ := splitObject(c.input())
	return slices.ContainsFunc([]string{"subject", "subjects", "query"}, func(name string) bool { return fields.get(name) != nil })
}

// isEmptyResult reports whether the result that out points to has room for a list or a record, and has none.
// Its other fields must be zero, but for a cursor and a notice.
func isEmptyResult(fields []Field, out any) (empty bool) {
	for i := range fields {
		switch v := reflect.ValueOf(out).Elem().FieldByIndex(fields[i].index); {
		case v.Kind() == reflect.Slice && v.Len() == 0, v.Kind() == reflect.Pointer && v.IsNil():
			empty = true
		case !v.IsZero() && fields[i].Name != "next" && fields[i].Name != "notice":
			return false
		}
	}
	return empty
}
