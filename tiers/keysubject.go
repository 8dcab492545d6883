package tiers

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// subjectMark is where, in a key rule's template, a key's name has its subject.
const subjectMark = "{subject}"

var placeholder = regexp.MustCompile(`\{\w+\}`)

// CheckSubject returns what is wrong with the rule's template, if it has one.
func (r KeyRule) CheckSubject() error {
	template := r.Subject
	if template == "" {
		return nil
	}
	for _, name := range placeholder.FindAllString(template, -1) {
		if name != subjectMark {
			return fmt.Errorf("%s means nothing in it; write {subject} for the person, and * for any other part", name)
		}
	}
	switch marks := strings.Count(template, subjectMark); {
	case marks != 1:
		return fmt.Errorf("it must have {subject} once, as in {subject}:*, and has it %d times", marks)
	case strings.Contains(strings.Replace(template, subjectMark, "*", 1), "**"):
		return errors.New("nothing tells where one part ends and the next begins; put the text that separates them between, as in {subject}:*")
	case strings.ContainsAny(template, "?[]"):
		return errors.New("its only wildcard is *, so ?, [ and ] are not allowed")
	case strings.TrimSpace(template) != template || strings.ContainsFunc(template, unicode.IsControl):
		return errors.New("it has a control character, or a space at one end")
	case r.Prefix != "" && strings.HasPrefix(template, r.Prefix) && !strings.HasPrefix(template, subjectMark):
		return fmt.Errorf("it describes what follows the prefix, so leave out the %q at its start", r.Prefix)
	}
	return nil
}

// SubjectIn returns the part of a key's name that the template marks as its subject, or "" if the name does not fit.
// The rule must cover the key. Each * and {subject} ends where the text after it first appears.
func (r KeyRule) SubjectIn(key string) string {
	start, _, ok := r.SubjectStart(key)
	if !ok {
		return ""
	}
	_, after, _ := strings.Cut(r.Subject, subjectMark)
	texts := strings.Split(after, "*")
	rest, fits := strings.CutSuffix(key[start:], texts[len(texts)-1])
	subject := rest
	for i := 0; fits && i < len(texts)-1; i++ {
		var part string
		if part, rest, fits = strings.Cut(rest, texts[i]); i == 0 {
			subject = part
		}
	}
	if !fits {
		return ""
	}
	return subject
}

// SubjectStart returns where the subject would begin in a key's name, and the text that would end it.
// That depends on nothing in the name past the start.
func (r KeyRule) SubjectStart(key string) (start int, end string, ok bool) {
	before, after, marked := strings.Cut(r.Subject, subjectMark)
	texts := strings.Split(before, "*")
	rest, ok := strings.CutPrefix(key[len(r.Prefix):], texts[0])
	for i := 1; ok && i < len(texts); i++ {
		_, rest, ok = strings.Cut(rest, texts[i])
	}
	end, _, _ = strings.Cut(after, "*")
	return len(key) - len(rest), end, ok && marked
}
