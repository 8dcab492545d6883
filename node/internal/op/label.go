package op

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// Label says whom or what a record concerns. Labels are indexed, so all that
// concerns one person or session can be found without knowing any feature.
type Label string

// SubjectLabel marks what is about a person.
func SubjectLabel(subject string) Label { return Label("subject:" + subject) }

// AuthorLabel marks what an identity wrote.
func AuthorLabel(name string) Label { return Label("author:" + name) }

// SessionLabel marks what belongs to a session.
func SessionLabel(id string) Label { return Label("session:" + id) }

// PatternLabel marks what belongs to a pattern.
func PatternLabel(id string) Label { return Label("pattern:" + id) }

// About is embedded in the input, and the record, of a write that stores content.
type About struct {
	Subjects []Subject `json:"subjects,omitempty" help:"the people that this is about"`
}

// With returns the subjects' labels, and the others given.
func (a About) With(labels ...Label) []Label {
	for _, subject := range a.Subjects {
		labels = append(labels, SubjectLabel(string(subject)))
	}
	return labels
}

// And adds the subjects of what this is part of.
func (a About) And(whole About) About {
	subjects := slices.Concat(a.Subjects, whole.Subjects)
	slices.Sort(subjects)
	return About{slices.Compact(subjects)}
}

// inheritSubjects lets the audit trail show whose data a list has disclosed.
func (tx *Tx) inheritSubjects(item any) {
	if about, ok := item.(interface{ With(...Label) []Label }); ok {
		tx.Inherit(about.With()...)
	}
}

// labelIndex has a key for each label of each record: label, NUL, space, NUL, key.
// It expires with the record. A table's records keep their number of labels in their tag.
var labelIndex = NewSpace("label")

func (s Space) labelKey(label Label, key string) string {
	return string(label) + "\x00" + s.prefix + key
}

func (s Space) label(tx *Tx, key string, labels []Label, expires Instant) {
	for _, label := range labels {
		labelIndex.Put(tx, s.labelKey(label, key), nil, 0, expires)
	}
	tx.Inherit(labels...)
}

func (s Space) unlabel(tx *Tx, key string) {
	if r, ok := s.Get(tx, key); ok && r.Tag > 0 {
		for _, label := range load[json.RawMessage](tx, r).Labels {
			labelIndex.Delete(tx, s.labelKey(label, key))
		}
	}
}

// Ref points to a record of any table.
type Ref struct{ Table, Key string }

// Records yields every record that carries the label.
func (l Label) Records(tx *Tx) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		prefix := string(l) + "\x00"
		for r := range labelIndex.Ascend(tx, Prefix(prefix)) {
			table, key, _ := strings.Cut(r.Name[len(prefix):], "\x00")
			if !yield(Ref{Table: table, Key: key}) {
				return
			}
		}
	}
}

// Delete removes the record and its labels.
func (r Ref) Delete(tx *Tx) { Table[json.RawMessage]{Space{r.Table + "\x00"}}.Delete(tx, r.Key) }
