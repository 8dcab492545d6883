package access

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A grant's subject is a glob: * stands for any run of characters, and ? for any one. Every other character is itself.
const (
	wildcards    = "*?"
	everySubject = "*"
)

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, wildcards) }

func literalPrefix(pattern string) string {
	if i := strings.IndexAny(pattern, wildcards); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

// matches goes back only to the last *, so its time is at most the product of the two lengths.
func matches(pattern, subject string) bool {
	if !isGlob(pattern) {
		return pattern == subject
	}
	p, s := []rune(pattern), []rune(subject)
	pi, si, star, resume := 0, 0, -1, 0
	for si < len(s) {
		switch {
		case pi < len(p) && p[pi] == '*':
			star, resume, pi = pi, si, pi+1
		case pi < len(p) && (p[pi] == '?' || p[pi] == s[si]):
			pi, si = pi+1, si+1
		case star >= 0:
			resume++
			pi, si = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(p[pi:]), "*") == ""
}

// grantKey is a grant's key in byHolder: its holder, its pattern's literal prefix and its pattern, with NUL between them.
func grantKey(holder, pattern string) string {
	return holder + "\x00" + literalPrefix(pattern) + "\x00" + pattern
}

func splitKey(holder, key string) (prefix, pattern string) {
	prefix, pattern, _ = strings.Cut(key[len(holder)+1:], "\x00")
	return prefix, pattern
}

// granted reports whether a holder has a grant for a canonical subject.
//
// Only a grant whose literal prefix starts the subject can match, and those sort at or before the subject. So it walks
// backward from there. At a prefix that parts from the subject, it jumps to what the two have in common.
// Its time thus does not grow with the grants for other people.
func granted(tx *op.Tx, holder, subject string) bool {
	for start, jumped := subject, true; jumped; {
		jumped = false
		for key := range byHolder.EntriesBackward(tx, table.Span{From: holder + "\x00", To: holder + "\x00" + start + "\x01"}) {
			prefix, pattern := splitKey(holder, key)
			if jumped = !strings.HasPrefix(start, prefix); jumped {
				start = commonPrefix(start, prefix)
				break
			}
			// The mark of an erased subject is no name, so it suits no glob but that of everyone.
			if matches(pattern, subject) && (subject != op.Erased || pattern == subject || pattern == everySubject) {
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

// GrantedPrefixes yields, for each of the caller's grants, how the canonical subjects that it
// covers begin. It lets a feature look only where the caller may see something. Some may come more than once.
func GrantedPrefixes(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, holder := range holders(tx, tx.Caller) {
			for key := range byHolder.Entries(tx, table.Prefix(holder+"\x00")) {
				if prefix, _ := splitKey(holder, key); !yield(prefix) {
					return
				}
			}
		}
	}
}

// named has a record for each holder and subject that some grant names with no wildcard, and expires with the last such grant.
// It is a shortcut for the usual check, that of an identity's own grant: one lookup by hash, where granted takes a seek in a large tree.
var named = table.NewSpace("access.named")

func namedKey(holder, subject string) string { return holder + "\x00" + subject }

// noteNamed brings named up to date with a holder's grants for one canonical subject.
func noteNamed(tx *op.Tx, holder, subject string) {
	var ends []op.Instant
	for _, id := range byHolder.Entries(tx, table.Only(grantKey(holder, subject))) {
		ends = append(ends, grants.Expires(tx, id))
	}
	switch key := namedKey(holder, subject); {
	case ends == nil:
		named.Delete(tx, key)
	case slices.Contains(ends, op.Never):
		named.Put(tx, key, nil, 0, op.Never)
	default:
		named.Put(tx, key, nil, 0, slices.Max(ends))
	}
}
