package op

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Seen is what a caller is shown of a record before they decide on it, in parts with one-word names.
// It must hold only what that caller may read, since a short value can be guessed from its digest.
type Seen map[string]any

// Token returns the version of what is seen, for a read's field seen.
//
// It looks like "options.1a2b-state.3c4d-" and a digest of the whole. Only the whole says whether
// anything has changed. The short digests let a refusal, or the console's script, name the parts that have.
func (s Seen) Token() string {
	var token strings.Builder
	whole := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s)) {
		sum := sha256.Sum256(Encode(s[name]))
		whole.Write(sum[:])
		fmt.Fprintf(&token, "%s.%x-", name, sum[:2])
	}
	return fmt.Sprintf("%s%x", &token, whole.Sum(nil)[:16])
}

// changedParts names the parts of a token that an earlier one does not share.
func changedParts(earlier, token string) (names []string) {
	for part := range strings.SplitSeq(token, "-") {
		if name, _, named := strings.Cut(part, "."); named && !strings.Contains("-"+earlier, "-"+part+"-") {
			names = append(names, name)
		}
	}
	return names
}

// Matter is something that a caller decides on, as it stands.
type Matter struct {
	ID   string
	Seen Seen
	// Status, if set, completes "It is now" in a refusal, as in "rejected, by val".
	Status string

	// Authors may not decide on it, and are told IfOwn.
	Authors []string
	IfOwn   string
}

// IsWorkOf reports whether the caller is one of its authors, or an agent that one has spawned.
func (m Matter) IsWorkOf(caller Caller) bool {
	return slices.ContainsFunc(m.Authors, caller.SameAuthor)
}

// Guard goes in the input of each write that decides on something that its caller has read.
type Guard struct {
	IfSeen string `json:"if_seen,omitempty" max:"512" help:"only if it has not changed since a read gave this as seen"`
}

// Admit refuses a decision on the caller's own work, or on something that has changed since they saw it.
func (g Guard) Admit(tx *Tx, m Matter) error {
	if m.IsWorkOf(tx.Caller) {
		return Denied("%s", m.IfOwn)
	}
	if g.IfSeen == "" {
		return nil
	}
	token := m.Seen.Token()
	if token == g.IfSeen {
		return nil
	}
	var parts, status string
	if names := changedParts(g.IfSeen, token); names != nil {
		parts = " (its " + strings.Join(names, ", ") + ")"
	}
	if m.Status != "" {
		status = "it is now " + m.Status + "; "
	}
	return Conflict("%s has changed since you saw it%s, so nothing was done; %sread it again before you decide", m.ID, parts, status)
}
