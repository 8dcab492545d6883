package spelling

import (
	"iter"
	"strings"
	"unicode"
)

// Meant returns the candidate that typed is most probably a slip for, or "". It passes over those
// that fail mayName, which it asks only of the few that are near enough.
func Meant(typed string, candidates iter.Seq[string], mayName func(string) bool) (meant string) {
	lower := strings.ToLower(typed)
	allowed := min(2, (len(typed)+3)/5) // slips: one from two letters, and two from seven
	for name := range candidates {
		if name == typed || max(len(name)-len(typed), len(typed)-len(name)) > allowed {
			continue
		}
		if n := slips(lower, strings.ToLower(name)); n <= allowed && mayName(name) {
			meant, allowed = name, n-1
		}
	}
	return meant
}

// slips is Distance, but two letters that have changed places are one slip.
// Names that differ only in their numbers, as worker1 and worker2 do, are far apart.
func slips(a, b string) int {
	switch {
	case a == b:
		return 0
	case withoutDigits(a) == withoutDigits(b):
		return len(a) + len(b)
	}
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[:i] == b[:i] && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
			return 1
		}
	}
	return Distance(a, b)
}

func withoutDigits(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsDigit), "")
}

// Hint offers what Meant returned, as a sentence to follow a message. It is empty if that is.
func Hint(meant string) string {
	if meant == "" {
		return ""
	}
	return ". Did you mean " + meant + "?"
}
