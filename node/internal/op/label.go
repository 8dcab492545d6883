package op

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Label says whom or what a record concerns. Labels are indexed, so all that
// concerns one person or session can be found without knowing any feature.
type Label string

const subjectKind, authorKind, keyKind = "subject:", "author:", "key:"

// SubjectLabel marks what is about a person.
func SubjectLabel(subject string) Label { return Label(subjectKind + subject) }

// AuthorLabel marks what an identity wrote.
func AuthorLabel(name string) Label { return Label(authorKind + name) }

// SessionLabel marks what belongs to a session.
func SessionLabel(id string) Label { return Label("session:" + id) }

// PatternLabel marks what belongs to a pattern.
func PatternLabel(id string) Label { return Label("pattern:" + id) }

// MaxPrefixBytes bounds a prefix of keys that selects them.
const MaxPrefixBytes = 256

// KeyLabel marks what is derived from a key. As a selector it covers every key that starts with the name.
// It keeps as much of the name as a selector can give.
func KeyLabel(name string) Label {
	for i, r := range name {
		if r == utf8.RuneError || unicode.IsControl(r) || i >= MaxPrefixBytes {
			return Label(keyKind + name[:i])
		}
	}
	return Label(keyKind + name)
}

// Key reverses KeyLabel.
func (l Label) Key() (name string, ok bool) { return strings.CutPrefix(string(l), keyKind) }

// Subject reverses SubjectLabel.
func (l Label) Subject() (Subject, bool) {
	subject, ok := strings.CutPrefix(string(l), subjectKind)
	return Subject(subject), ok
}

// Name returns the label without its kind.
func (l Label) Name() string {
	_, name, _ := strings.Cut(string(l), ":")
	return name
}

// IsSubject reports whether SubjectLabel made the label.
func (l Label) IsSubject() bool { return strings.HasPrefix(string(l), subjectKind) }

// Canonical returns the one spelling of labels that mean the same. Only a subject's has several.
func (l Label) Canonical() Label {
	if subject, ok := l.Subject(); ok {
		return SubjectLabel(subject.Canonical())
	}
	return l
}

// Compare orders labels by their Canonical forms. Use it, and not ==, to ask whether two mean the same.
func (l Label) Compare(other Label) int {
	a, isSubject := l.Subject()
	if b, isToo := other.Subject(); isSubject && isToo {
		return a.Compare(b)
	}
	return strings.Compare(string(l), string(other))
}

// Root returns, for a spawned identity's label, that of the identity it descends from, which covers it.
// Any other label is its own root.
func (l Label) Root() Label {
	if name, ok := strings.CutPrefix(string(l), authorKind); ok && Author(name) != name {
		return AuthorLabel(Author(name))
	}
	return l
}

// CoveredPrefix returns how the other labels that this one covers begin, if there can be any.
func (l Label) CoveredPrefix() (prefix string, ok bool) {
	if strings.HasPrefix(string(l), authorKind) {
		return string(l) + spawnedMark, true
	}
	_, ok = l.Key()
	return string(l), ok
}

// maxSubjects is the limit in About's tag.
const maxSubjects = 100

// About is embedded in the input, and the record, of a write that stores content.
type About struct {
	Subjects []Subject `json:"subjects,omitempty" items:"100" help:"the people that this is about"`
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
	slices.SortStableFunc(subjects, Subject.Compare)
	return About{slices.CompactFunc(subjects, func(a, b Subject) bool { return a.Compare(b) == 0 })}
}

// Retagged returns the subjects with Erased in the place of those selected. What is kept of
// an erased person's record needs it, or it would open to those who lacked only their grant.
func (a About) Retagged(erased Selection) About {
	rest := a.Without(erased)
	if len(rest.Subjects) == len(a.Subjects) {
		return a
	}
	return rest.And(About{[]Subject{Erased}})
}

// Without returns the subjects that are not selected.
func (a About) Without(erased Selection) About {
	selected := func(s Subject) bool { return erased.Covers(SubjectLabel(string(s))) }
	return About{slices.DeleteFunc(slices.Clone(a.Subjects), selected)}
}
