package recommendation

import (
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

// The table does not declare publicIDs, since private recommendations have other ids.
var publicIDs = table.IDs{Prefix: "rec_", Counter: "rec"}

var recommendations = table.Declare(table.New[Recommendation]("recommendation"), table.Spec[Recommendation]{
	Kind:           "recommendations",
	Key:            func(r Recommendation) string { return r.ID },
	Parent:         session.Table,
	ParentKey:      func(_ string, r Recommendation) string { return r.SessionID },
	Author:         func(r Recommendation) string { return r.Author },
	SharesAudience: true,
	Ended:          func(r Recommendation) time.Time { return r.At },
	Labels:         func(r Recommendation) []op.Label { return []op.Label{op.SessionLabel(r.SessionID)} },
	Text:           func(r Recommendation) []string { return append([]string{r.Suggestion, r.Reasoning}, r.Alternatives...) },
	Changed:        func(tx *op.Tx, was, now *Recommendation) { countInterests(tx, was, -1); countInterests(tx, now, 1) },
	Export:         table.Export{Counters: []table.Counter{publicIDs.Counter}},
	Import:         func(tx *op.Tx, r *Recommendation) error { publicIDs.Reserve(tx, r.ID); return nil },
})

// Each key of these starts with the session's id and a slash.
var (
	inOrder  = table.NewIndex(recommendations, "order", Recommendation.place)
	byAuthor = table.NewIndex(recommendations, "author", func(r Recommendation) []string { return []string{r.SessionID + "/" + r.Author} })
	harmful  = table.NewIndex(recommendations, "harmful", func(r Recommendation) []string {
		if len(r.Harms) == 0 {
			return nil
		}
		return r.place()
	})
	byServed = table.NewIndex(recommendations, "served", func(r Recommendation) (keys []string) {
		for _, name := range r.Interests {
			keys = append(keys, r.SessionID+"/"+interest.Stem(name)+"/"+r.Author+"/"+r.Position())
		}
		return keys
	})
)

// namedAboutPeople has the interests that countInterests leaves out for their subjects: a stem, NUL, a position, NUL, a spelling.
var namedAboutPeople = table.NewIndex(recommendations, "tagged", func(r Recommendation) (keys []string) {
	if r.Private || len(r.Subjects) == 0 {
		return nil
	}
	for _, name := range (interest.Matcher{}).Distinct(slices.Concat(r.Interests, r.Harms)) {
		keys = append(keys, interest.Stem(name)+"\x00"+r.Position()+"\x00"+name)
	}
	return keys
})

// Usages yields, by stem, how often recommendations name each interest. It leaves out those that
// are private, and those about people that the caller may not read. A stem may come more than once.
func Usages(tx *op.Tx) iter.Seq2[string, interest.Usage] {
	return func(yield func(string, interest.Usage) bool) {
		for stem, usage := range interest.Usages(tx) {
			if !yield(stem, usage) {
				return
			}
		}
		var last string
		for key, id := range namedAboutPeople.Entries(tx, table.All) {
			if !MayRead(tx, id) {
				continue
			}
			stem, name := key[:strings.IndexByte(key, 0)], key[strings.LastIndexByte(key, 0)+1:]
			if stem != last { // only the first spelling is shown
				tx.Scanned(recommendations.Ref(id).Labels(tx))
			}
			if last = stem; !yield(stem, interest.Usage{Name: name, Count: 1}) {
				return
			}
		}
	}
}

// The feed goes by inOrder, whose entries name the session even of what has been withdrawn.
func init() {
	table.Announce("recommendation", func(tx *op.Tx, entry string) (string, bool) {
		sessionID, _, _ := strings.Cut(entry, "/")
		id := entry[strings.LastIndexByte(entry, '/')+1:]
		return id, IsPublicID(id) || session.MayEnter(tx, sessionID)
	}, inOrder)
}

// Position sorts the recommendations of a session, oldest first.
func (r Recommendation) Position() string { return Position(r.At, r.ID) }

func (r Recommendation) place() []string { return []string{r.SessionID + "/" + r.Position()} }

// countInterests keeps a tally that everyone reads, so it leaves out what is private or about a person.
func countInterests(tx *op.Tx, r *Recommendation, delta int) {
	if r != nil && !r.Private && len(r.Subjects) == 0 {
		interest.Use(tx, slices.Concat(r.Interests, r.Harms), delta)
	}
}

// follow yields a session's recommendations with their positions, from after the one given.
func follow(tx *op.Tx, index table.Index[Recommendation], sessionID, after string) iter.Seq2[string, Recommendation] {
	return func(yield func(string, Recommendation) bool) {
		prefix := sessionID + "/"
		for key, r := range index.Scan(tx, table.Prefix(prefix).After(prefix+after)) {
			if !yield(key[len(prefix):], r) {
				return
			}
		}
	}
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
			for _, id := range byServed.Entries(tx, span) {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// Authors returns those who have a recommendation in a session that the caller may read.
func Authors(tx *op.Tx, sessionID string) (names []string) {
	prefix := sessionID + "/"
	for rest, more := table.Prefix(prefix), true; more; {
		more = false
		for key, id := range byAuthor.Entries(tx, rest) {
			if more = MayRead(tx, id); more { // so the author's others can be stepped over
				names, rest.From = append(names, key[len(prefix):]), table.Only(key).To
				break
			}
		}
	}
	return names
}
