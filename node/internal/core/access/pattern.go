package access

import (
	"iter"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A grant's subject is a glob: * stands for any run of characters, and ? for any one. Every other character is itself.
const (
	wildcards    = "*?"
	everySubject = "*"
)

// IsGlob reports whether a grant of this would cover more than one person.
func IsGlob(pattern op.Subject) bool { return strings.ContainsAny(string(pattern), wildcards) }

// covers is matches, but for the mark of an erased subject. That is no name, so it suits no glob but that of everyone.
func covers(pattern, subject string) bool {
	return matches(pattern, subject) && (subject != op.Erased || pattern == subject || pattern == everySubject)
}

func literalPrefix(pattern string) string {
	if i := strings.IndexAny(pattern, wildcards); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

// matches goes back only to the last *, so its time is at most the product of the two lengths.
func matches(pattern, subject string) bool {
	width := func(at int) int {
		_, n := utf8.DecodeRuneInString(subject[at:])
		return n
	}
	pi, si, star, resume := 0, 0, -1, 0
	for si < len(subject) {
		switch {
		case pi < len(pattern) && pattern[pi] == '*':
			star, resume, pi = pi, si, pi+1
		case pi < len(pattern) && pattern[pi] == '?':
			pi, si = pi+1, si+width(si)
		case pi < len(pattern) && pattern[pi] == subject[si]:
			pi, si = pi+1, si+1
		case star >= 0:
			resume += width(resume)
			pi, si = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[pi:], "*") == ""
}

// grantKey is a grant's key in byHolder: its holder, its pattern's literal prefix and its pattern, with NUL between them.
func grantKey(holder, pattern string) string {
	return holder + "\x00" + literalPrefix(pattern) + "\x00" + pattern
}

func splitKey(key string) (holder, prefix, pattern string) {
	holder, key, _ = strings.Cut(key, "\x00")
	prefix, pattern, _ = strings.Cut(key, "\x00")
	return holder, prefix, pattern
}

// grantedInStore reports whether a holder has a grant for a canonical subject.
//
// Only a grant whose literal prefix starts the subject can match, and those sort at or before the subject. So it walks
// backward from there. At a prefix that parts from the subject, it jumps to what the two have in common.
// Its time thus does not grow with the grants for other people.
func grantedInStore(tx *op.Tx, holder, subject string) bool {
	for start, jumped := subject, true; jumped; {
		jumped = false
		for key := range byHolder.EntriesBackward(tx, table.Span{From: holder + "\x00", To: holder + "\x00" + start + "\x01"}) {
			_, prefix, pattern := splitKey(key)
			if jumped = !strings.HasPrefix(start, prefix); jumped {
				start = commonPrefix(start, prefix)
				break
			}
			if covers(pattern, subject) {
				return true
			}
		}
	}
	return false
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// Ends is how the canonical subjects that a grant covers begin and end.
type Ends struct {
	Prefix, Suffix string
	Whole          bool // the grant has no wildcard, so that each is all of its one subject
}

// GrantedEnds yields the Ends of each of the caller's grants. It lets a feature look only where the caller may see something.
func GrantedEnds(tx *op.Tx) iter.Seq[Ends] {
	return func(yield func(Ends) bool) {
		for _, holder := range holders(tx, tx.Caller) {
			for key := range byHolder.Entries(tx, table.Prefix(holder+"\x00")) {
				_, prefix, pattern := splitKey(key)
				if !yield(Ends{prefix, pattern[strings.LastIndexAny(pattern, wildcards)+1:], prefix == pattern}) {
					return
				}
			}
		}
	}
}
