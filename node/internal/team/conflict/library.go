package conflict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/team/pattern"
)

const (
	offersOfEachKind = 5
	// A search for pairs starts from the best patterns of each interest, and from only so many in all.
	patternsPerSearch = 20
	maxPairStarts     = 60
)

// Library finds options among the active patterns. It remembers its searches, so it serves one call.
type Library struct {
	tx      *op.Tx
	matcher interest.Matcher
	found   map[string][]pattern.Pattern
}

// NewLibrary returns the library as the call sees it.
func NewLibrary(tx *op.Tx) *Library {
	return &Library{tx, interest.Current(tx), map[string][]pattern.Pattern{}}
}

// Searches returns how many different searches have been made, as a measure of work.
func (l *Library) Searches() int { return len(l.found) }

func (l *Library) serving(interests, except []string) []pattern.Pattern {
	key := strings.Join(sortedSet(interests), "\x00")
	if _, known := l.found[key]; !known {
		l.found[key] = pattern.Serving(l.tx, interests, patternsPerSearch)
	}
	return slices.DeleteFunc(slices.Clone(l.found[key]), func(p pattern.Pattern) bool { return slices.Contains(except, p.ID) })
}

// Offers returns the best patterns that serve all the interests, and then the best pairs that do so together.
func (l *Library) Offers(interests, except []string) []Offer {
	if len(interests) == 0 {
		return nil
	}
	return append(l.Singles(interests, except), l.Pairs(interests, except)...)
}

// Singles returns the best patterns that serve all the interests alone.
func (l *Library) Singles(interests, except []string) (offers []Offer) {
	for _, p := range l.serving(interests, except) {
		offers = append(offers, l.offer(interests, p))
	}
	return best(offers)
}

// Pairs returns the best pairs that serve all the interests together, and neither of them alone.
func (l *Library) Pairs(interests, except []string) (offers []Offer) {
	started := map[string]bool{}
	for _, name := range interests {
		if len(l.serving([]string{name}, except)) == 0 {
			return nil
		}
	}
	for _, name := range interests {
		for _, first := range l.serving([]string{name}, except) {
			if started[first.ID] || len(started) == maxPairStarts {
				continue
			}
			started[first.ID] = true
			rest := l.matcher.Without(interests, first.Interests)
			if len(rest) == 0 {
				continue
			}
			partners := slices.DeleteFunc(l.serving(rest, except), func(p pattern.Pattern) bool {
				return started[p.ID] || len(l.matcher.Without(interests, p.Interests)) == 0
			})
			for _, second := range partners[:min(len(partners), offersOfEachKind)] {
				offers = append(offers, l.offer(interests, first, second))
			}
		}
	}
	return best(offers)
}

func best(offers []Offer) []Offer {
	slices.SortStableFunc(offers, func(a, b Offer) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return offers[:min(len(offers), offersOfEachKind)]
}

// Offer is one pattern, or two together, and why they are offered.
type Offer struct {
	Suggestion, Reasoning string
	Confidence            float64 // the product of the patterns' scores
	Serves, Patterns      []string
	op.About

	digests, contributors []string
}

func (l *Library) offer(interests []string, patterns ...pattern.Pattern) Offer {
	o := Offer{Confidence: 1, Serves: interests}
	var names, reasons []string
	for _, p := range patterns {
		names = append(names, fmt.Sprintf("%s (%s)", p.Name, p.ID))
		reasons = append(reasons, fmt.Sprintf("%s serves %s, and %s.", p.ID, Listed(l.matcher.Common(interests, p.Interests)), told(p.Record)))
		o.Patterns, o.digests, o.contributors = append(o.Patterns, p.ID), append(o.digests, p.Digest), append(o.contributors, p.Contributors...)
		o.Confidence, o.About = o.Confidence*p.Record.Score(), o.And(p.About)
	}
	o.Suggestion, o.Reasoning = "Use "+strings.Join(names, " together with "), strings.Join(reasons, " ")
	o.Confidence = math.Round(o.Confidence*1000) / 1000
	return o
}

func told(r pattern.Record) string {
	if r.Successes+r.Failures == 0 {
		return "has no outcomes yet"
	}
	return fmt.Sprintf("succeeded in %d of %s reported by others", r.Successes, spelling.Count(r.Successes+r.Failures, "outcome"))
}

func (o Offer) option() option {
	return option{
		Suggestion: o.Suggestion, Reasoning: o.Reasoning, Confidence: o.Confidence, Serves: o.Serves,
		Sources: o.Patterns, Patterns: o.Patterns, Digests: o.digests, Contributors: sortedSet(o.contributors),
	}
}
