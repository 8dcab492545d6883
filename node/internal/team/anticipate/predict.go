package anticipate

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/conflict"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/node/internal/team/recommendation"
)

const (
	// maxRivals keeps a thousand against a thousand from being a million predictions.
	maxRivals = 10
	// A page ends early after this much work.
	maxSteps    = 20_000
	maxSearches = 500
)

// forecast is one page's search for warnings and conflicts.
type forecast struct {
	tx        *op.Tx
	sessionID string
	matcher   interest.Matcher
	library   *conflict.Library
	rivals    map[string][]string // by the id of what harms them
	steps     int
	stoppedAt string // a cursor, if the work ran out
}

func newForecast(tx *op.Tx, sessionID string) *forecast {
	return &forecast{tx: tx, sessionID: sessionID, matcher: interest.Current(tx), library: conflict.NewLibrary(tx), rivals: map[string][]string{}}
}

// predictions has cursors made of the harmful recommendation's position and its rival's id.
func (f *forecast) predictions(after string) iter.Seq2[string, item] {
	var from string
	if rest, ok := strings.CutPrefix(after, predictionCursor); ok && rest != "" {
		position, _, _ := strings.Cut(rest, " ")
		from = position[:max(len(position)-1, 0)] // just before it, since it may have rivals left
	}
	return func(yield func(string, item) bool) {
		for position, r := range recommendation.Harmful(f.tx, f.sessionID, from) {
			prefix := predictionCursor + position + " "
			if prefix+"~" <= after {
				continue
			}
			for _, id := range f.rivalsOf(r) {
				if prefix+id <= after {
					continue
				}
				rival, found := recommendation.Find(f.tx, id)
				toldAlready := found && rival.Position() < position && slices.Contains(f.rivalsOf(rival), r.ID)
				if found && !toldAlready && !yield(prefix+id, f.predict(r, rival)) {
					return
				}
			}
			if f.steps++; f.steps > maxSteps || f.library.Searches() > maxSearches {
				f.stoppedAt = prefix + "~"
				return
			}
		}
	}
}

// rivalsOf returns, sorted, the ids of others' recommendations that r harms and has met in no conflict.
func (f *forecast) rivalsOf(r recommendation.Recommendation) []string {
	ids, known := f.rivals[r.ID]
	if known {
		return ids
	}
	f.steps += len(r.Harms)
	for id := range recommendation.HarmedBy(f.tx, f.matcher, r) {
		if f.steps++; !slices.Contains(ids, id) && recommendation.MayRead(f.tx, id) && !conflict.Between(f.tx, r.ID, id) {
			ids = append(ids, id)
		}
		if len(ids) == maxRivals {
			break
		}
	}
	slices.Sort(ids)
	f.rivals[r.ID] = ids
	return ids
}

func (f *forecast) predict(a, b recommendation.Recommendation) item {
	var contested, reasons []string
	for _, pair := range [][2]recommendation.Recommendation{{a, b}, {b, a}} {
		harming, serving := pair[0], pair[1]
		if harmed := f.matcher.Common(serving.Interests, harming.Harms); len(harmed) > 0 {
			contested = append(contested, harmed...)
			reasons = append(reasons, fmt.Sprintf("%s by %s harms %s, which %s by %s serves.", harming.ID, harming.Author, conflict.Listed(harmed), serving.ID, serving.Author))
		}
	}
	all := f.matcher.Distinct(slices.Concat(a.Interests, b.Interests))
	offers := f.offers(all, contested, a.Interests)
	best := conflict.Offer{
		Suggestion: fmt.Sprintf("Open a conflict between %s and %s, and look for an option that serves %s", a.ID, b.ID, conflict.Listed(all)),
		Reasoning:  "The library has nothing that serves both.",
		Confidence: pattern.Record{}.Score(), Serves: all, Patterns: []string{},
	}
	if len(offers) > 0 {
		best, offers = offers[0], offers[1:]
	}
	it := item{Kind: "conflict", Concerns: []string{a.ID, b.ID}, Patterns: best.Patterns, About: a.And(b.About).And(best.About), Advice: recommendation.Advice{
		Suggestion: best.Suggestion, Reasoning: strings.Join(append(reasons, best.Reasoning), " "), Confidence: best.Confidence,
		Interests: best.Serves, Harms: []string{}, Sources: append([]string{a.ID, b.ID}, best.Patterns...), Alternatives: []string{},
	}}
	for _, other := range offers {
		it.Alternatives, it.About = append(it.Alternatives, other.Suggestion), it.And(other.About)
	}
	return it
}

// offers are those that conflict.open would make, or failing any, the patterns that
// serve what is contested and one interest of the side that harms it.
func (f *forecast) offers(all, contested, ofHarmful []string) []conflict.Offer {
	offers := f.library.Offers(all, nil)
	for i := 0; len(offers) == 0 && i < len(ofHarmful); i++ {
		offers = f.library.Singles(f.matcher.Distinct(append([]string{ofHarmful[i]}, contested...)), nil)
	}
	slices.SortStableFunc(offers, func(a, b conflict.Offer) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return offers
}
