package keyrule

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// No subject is stored with a key. It is read from the key's name, so a rule takes effect on existing keys at once.
// The same goes for what is derived from a key and has its label, such as a proposal.
func init() {
	table.DeclareKeyNaming(func(tx *op.Tx) table.KeyNaming { return Current(tx) })
	table.AddGuard(table.Guard{Check: guardDerived, Idle: KnowsEveryKey, Basis: func(tx *op.Tx) any { return Current(tx) }})
}

// KnowsEveryKey reports whether need to know keeps no key from the caller.
func KnowsEveryKey(tx *op.Tx) bool {
	return len(Current(tx).WithSubject) == 0 || access.KnowsEveryone(tx)
}

func guardDerived(tx *op.Tx, h table.Header) table.Refusal {
	rules := Current(tx)
	if len(rules.WithSubject) == 0 {
		return nil
	}
	for name := range h.KeyNames() {
		if !access.Knows(tx, rules.About(name).Subjects...) && !access.Involved(tx, h) {
			return access.RefusalOfRecord
		}
	}
	return nil
}

// malformed stands for a part of a name that is too long to be a subject, or is not text. Such a key stays closed.
const malformed op.Subject = "[malformed]"

// SubjectOf returns whom a rule that covers a key says that it is about, or "".
func SubjectOf(rule tiers.KeyRule, key string) (subject op.Subject) {
	if rule.Subject == "" {
		return ""
	}
	text := rule.SubjectIn(key)
	if text != "" && (!utf8.ValidString(text) || subject.UnmarshalText([]byte(text)) != nil) {
		return malformed
	}
	return subject
}

// About returns whom a key is about.
func (r *Rules) About(key string) (about op.About) {
	if len(r.WithSubject) == 0 {
		return about
	}
	add := func(rule tiers.KeyRule) {
		if subject := SubjectOf(rule, key); subject != "" {
			about.Subjects = append(about.Subjects, subject)
		}
	}
	for rule := range r.Covering(key) {
		add(rule)
	}
	for _, rule := range r.Borrowed {
		if strings.HasPrefix(key, rule.Prefix) {
			add(rule)
		}
	}
	return about
}

// NamesAbout implements table.KeyNaming.
func (r *Rules) NamesAbout(subject op.Subject, sorted func(table.Span) iter.Seq[string]) iter.Seq[string] {
	return func(yield func(string) bool) {
		r.search(sought{subject, true}, sorted, func(name string, found op.Subject) bool {
			return found.Compare(subject) != 0 || yield(name)
		})
	}
}

// SubjectsStarting implements table.KeyNaming.
func (r *Rules) SubjectsStarting(start op.Subject, sorted func(table.Span) iter.Seq[string]) iter.Seq[op.Subject] {
	return func(yield func(op.Subject) bool) {
		r.search(sought{start, false}, sorted, func(_ string, found op.Subject) bool {
			return found == "" || !strings.HasPrefix(found.Canonical(), start.Canonical()) || yield(found)
		})
	}
}

// sought is a whole subject, or how some begin.
type sought struct {
	text  op.Subject
	whole bool
}

// search visits each name that may be about what is sought, with its subject. A subject has many spellings, so its keys
// are not in one span. The search passes, in one step, all the names that begin in a way that no spelling does.
func (r *Rules) search(s sought, sorted func(table.Span) iter.Seq[string], visit func(name string, found op.Subject) bool) {
	for _, rule := range r.WithSubject {
		for span, more := table.Prefix(rule.Prefix), true; more; {
			more = false
			for name := range sorted(span) {
				if start, ok := s.hopelessStart(rule, name); ok {
					span.From, more = table.Prefix(start).To, true
					break
				}
				if !visit(name, SubjectOf(rule, name)) {
					return
				}
			}
		}
	}
}

// hopelessStart returns the shortest beginning of a name with which no key that is sought can begin, if there is one.
func (s sought) hopelessStart(rule tiers.KeyRule, name string) (string, bool) {
	start, end, ok := rule.SubjectStart(name)
	if !ok || s.text.Compare(malformed) == 0 {
		return "", false
	}
	terminator, _ := utf8.DecodeRuneInString(end)
	wanted := baseLetters(string(s.text))
	for i, r := range name[start:] {
		if r == utf8.RuneError || wanted == "" && r == terminator {
			break
		}
		letters := baseLetters(string(r))
		if !s.whole && strings.HasPrefix(letters, wanted) { // one character may be several letters, as ß is
			break
		}
		if wanted, ok = strings.CutPrefix(wanted, letters); !ok {
			return name[:start+i+utf8.RuneLen(r)], true
		}
	}
	return "", false
}

// baseLetters leaves out a text's case, accents and spaces. All spellings of a subject have the same
// base letters. Unlike the canonical form, they can be worked out one character at a time.
func baseLetters(text string) string {
	letters := []rune(norm.NFD.String(op.Subject(text).Canonical()))
	return string(slices.DeleteFunc(letters, func(r rune) bool {
		return norm.NFD.PropertiesString(string(r)).CCC() != 0 || op.Subject(r).Canonical() == ""
	}))
}
