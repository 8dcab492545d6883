package recommendation

import (
	"crypto/rand"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

var (
	recommendations = table.New[Recommendation]("recommendation") // by id

	// Each key of these starts with the session's id and a slash, and ends with a Position.
	inOrder  = table.New[entry]("recommendation.order")
	harmful  = table.New[entry]("recommendation.harmful")
	byAuthor = table.New[entry]("recommendation.author") // between them: author/
	byServed = table.New[entry]("recommendation.served") // between them: stem/author/
)

// entry has its recommendation's labels where its key holds an author's words.
type entry struct{ labels []op.Label }

func (e entry) Labels() []op.Label { return e.labels }

var keepers = []*op.Keeper{
	op.Keep(recommendations, "recommendations", op.Care[Recommendation]{
		Remove: func(tx *op.Tx, _ string, r Recommendation) { remove(tx, r) },
		Restore: func(tx *op.Tx, id string, r Recommendation, _ op.Instant) {
			ReserveID(tx, id)
			store(tx, r)
		},
	}),
	op.Keep(byServed, "", op.Care[entry]{}),
}

const idPrefix = "rec"

// privateIDLength is more digits than a counter reaches.
const privateIDLength = 16

// NewID returns prefix_1, prefix_2 and so on. What is private gets a random id,
// so that no gap in the numbers tells outsiders of it.
func NewID(tx *op.Tx, prefix string, private bool) string {
	if private {
		return prefix + "_" + strings.ToLower(rand.Text()[:privateIDLength])
	}
	return fmt.Sprint(prefix, "_", table.Counter(prefix).Next(tx))
}

// ReserveID keeps NewID from giving out an id that has been restored.
func ReserveID(tx *op.Tx, id string) {
	prefix, digits, _ := strings.Cut(id, "_")
	if number, err := strconv.ParseUint(digits, 10, 64); err == nil && IsPublicID(id) {
		table.Counter(prefix).SkipTo(tx, number)
	}
}

// IsPublicID reports whether NewID made the id for something that is not private.
func IsPublicID(id string) bool {
	_, rest, _ := strings.Cut(id, "_")
	return len(rest) < privateIDLength
}

// Position is a key that sorts by time, and then by the number in the id.
func Position(at time.Time, id string) string {
	return fmt.Sprintf("%012x%02x:%s", at.UnixMilli(), len(id), id)
}

func idAt(key string) string { return key[strings.LastIndexByte(key, ':')+1:] }

// announced goes by a key of inOrder, which names the session even of what has been withdrawn.
func announced(tx *op.Tx, key string) (id string, visible bool) {
	sessionID, _, _ := strings.Cut(key, "/")
	return idAt(key), session.MayEnter(tx, sessionID) || IsPublicID(idAt(key))
}

// Position returns the recommendation's place in its session.
func (r Recommendation) Position() string { return Position(r.At, r.ID) }

func (r Recommendation) index(each func(table table.Table[entry], key string, e entry)) {
	in, at := r.SessionID+"/", r.Position()
	each(inOrder, in+at, entry{})
	each(byAuthor, in+r.Author+"/"+at, entry{})
	if len(r.Harms) > 0 {
		each(harmful, in+at, entry{})
	}
	for _, name := range r.Interests {
		each(byServed, in+interest.Stem(name)+"/"+r.Author+"/"+at, entry{r.Labels()})
	}
}

func (r Recommendation) tally(tx *op.Tx, delta int) {
	if !r.Private {
		interest.Use(tx, slices.Concat(r.Interests, r.Harms), delta)
	}
}

func store(tx *op.Tx, r Recommendation) {
	recommendations.Put(tx, r.ID, r)
	r.index(func(table table.Table[entry], key string, e entry) { table.Put(tx, key, e) })
	r.tally(tx, 1)
}

func remove(tx *op.Tx, r Recommendation) {
	recommendations.Delete(tx, r.ID)
	r.index(func(table table.Table[entry], key string, _ entry) { table.Delete(tx, key) })
	r.tally(tx, -1)
}

const clearedPerStep = 20

var clearing = session.NewClearer("recommendation.clear", func(tx *op.Tx, sessionID string) (more bool) {
	cleared := 0
	for _, r := range follow(tx, inOrder, sessionID, "") {
		if cleared++; cleared > clearedPerStep {
			return true
		}
		remove(tx, r)
	}
	return false
})

// follow yields a session's recommendations with their positions, from after the one given.
func follow(tx *op.Tx, index table.Table[entry], sessionID, after string) iter.Seq2[string, Recommendation] {
	prefix := sessionID + "/"
	return recommendations.Follow(tx, func(yield func(position, id string) bool) {
		for key := range index.Keys(tx, table.Prefix(prefix).After(prefix+after)) {
			if !yield(key[len(prefix):], idAt(key)) {
				return
			}
		}
	})
}

// Harmful yields those of a session's recommendations that harm something, from after a position.
// The caller must have entered the session.
func Harmful(tx *op.Tx, sessionID, after string) iter.Seq2[string, Recommendation] {
	return follow(tx, harmful, sessionID, after)
}

// HarmedBy yields the ids of other authors' recommendations in r's session that serve
// what r harms, once for each such interest. It reads no record, and passes over none.
func HarmedBy(tx *op.Tx, m interest.Matcher, r Recommendation) iter.Seq[string] {
	var spans []table.Span
	for _, harm := range r.Harms {
		for _, stem := range m.Stems(harm) {
			all := table.Prefix(r.SessionID + "/" + stem + "/")
			own := table.Prefix(all.From + r.Author + "/")
			spans = append(spans, table.Span{From: all.From, To: own.From}, table.Span{From: own.To, To: all.To})
		}
	}
	return func(yield func(string) bool) {
		for _, span := range spans {
			for key := range byServed.Keys(tx, span) {
				if !yield(idAt(key)) {
					return
				}
			}
		}
	}
}

// Authors returns those who have a recommendation in a session.
func Authors(tx *op.Tx, sessionID string) (names []string) {
	prefix := sessionID + "/"
	for key := range byAuthor.Keys(tx, table.Prefix(prefix)) {
		name, _, _ := strings.Cut(key[len(prefix):], "/")
		if len(names) == 0 || names[len(names)-1] != name {
			names = append(names, name)
		}
	}
	return names
}
