package audit

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Fate is what erasures have decided for a label.
type Fate int

// The fates.
const (
	Stays Fate = iota
	// Goes leaves, in a record that is also about someone else, all that does not name what was erased.
	Goes
	// GoesWithShared leaves only the other people's labels in such a record.
	GoesWithShared
)

// Redaction gives the fate of a label in a record of some wall time. A nil one takes out nothing.
type Redaction func(l op.Label, atMillis int64) Fate

// apply returns the record with op.Erased in the place of each text that is to go.
// Other people's labels always stay. So does all of a record under hold, but for what names the erased data.
func (redaction Redaction) apply(tx *op.Tx, r Record) (_ Record, changed bool) {
	if redaction == nil {
		return r, false
	}
	held := false
	if holds := table.Restricted(tx).Held; len(holds) > 0 {
		held = holds.Covers(r.concerns(tx)...)
	}
	worst, names := Stays, []string(nil)
	erased := func(l op.Label) bool {
		fate := redaction(l, r.AtMillis)
		if fate != Stays {
			worst, names = max(worst, fate), append(names, op.Subject(l.Name()).Canonical())
		}
		return fate != Stays
	}

	// What only a human can do stays on record, or a steward could erase their own tracks.
	if !held && !needsHuman(tx, r.Op) && erased(op.AuthorLabel(r.Actor)) {
		r.Actor = op.Erased
	}
	if slices.ContainsFunc(r.resourceLabels(tx), erased) {
		r.Resource = op.Erased
	}
	r.Labels = slices.Clone(r.Labels)
	for i, l := range r.Labels {
		if erased(l) {
			r.Labels[i] = op.Erased
		}
	}
	if worst == Stays {
		return r, false
	}

	spared := held || worst == Goes && slices.ContainsFunc(r.Labels, op.Label.IsSubject)
	goes := func(l op.Label) bool {
		text := op.Subject(l.Name()).Canonical()
		return !spared || slices.ContainsFunc(names, func(name string) bool { return mentions(text, name) })
	}
	if goes(op.Label(r.Resource)) {
		r.Resource = op.Erased
	}
	for i, l := range r.Labels {
		if !l.IsSubject() && goes(l) {
			r.Labels[i] = op.Erased
		}
	}
	return r, true
}

func needsHuman(tx *op.Tx, operation string) bool {
	row := tx.Member().Catalog.Row(operation)
	return row != nil && row.Human
}

// mentions reports whether a text has a name, other than inside a longer word or number.
func mentions(text, name string) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; name != ""; from++ {
		i := strings.Index(text[from:], name)
		if i < 0 {
			break
		}
		from += i
		if !inWord(utf8.DecodeLastRuneInString(text[:from])) && !inWord(utf8.DecodeRuneInString(text[from+len(name):])) {
			return true
		}
	}
	return false
}
