package ft

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/search"
)

// Request is a query on an index, with the options that FT.SEARCH and FT.AGGREGATE share.
type Request struct {
	// Scored asks for each match's score.
	Scored bool

	tx    *op.Tx
	index definition
	text  string
	queryOptions

	scorer      string
	tanhFactor  float64
	filters     []search.Condition // beside the query
	yields      []string
	otherFields map[string]*Field
}

// NewRequest finds an index by its name or an alias.
func NewRequest(tx *op.Tx, index, query []byte) (*Request, error) {
	d, err := find(tx, index)
	if err != nil {
		return nil, err
	}
	r := &Request{tx: tx, index: d, text: string(query), queryOptions: d.schema.queryOptions()}
	r.scorer, r.tanhFactor, r.otherFields = "BM25STD", 4, map[string]*Field{}
	return r, nil
}

const normalized, flattened = "BM25STD.NORM", "BM25STD.TANH"

var scorers = map[string]search.Scorer{
	"BM25": search.BM25, "BM25STD": search.BM25, normalized: search.BM25, flattened: search.BM25,
	"TFIDF": search.TFIDF, "TFIDF.DOCNORM": search.TFIDFByLength, "DISMAX": search.DisMax, "DOCSCORE": search.BoostAlone,
}

// Option reads the values of an option whose name has just been read, and reports whether it is a shared one.
func (r *Request) Option(a *Arguments, name string) (shared bool) {
	switch name {
	case "params":
		pairs := a.Counted()
		if len(pairs)%2 != 0 {
			a.Bad("parameters come in pairs of a name and a value")
		}
		for i := 0; i+1 < len(pairs); i += 2 {
			r.params[pairs[i]] = pairs[i+1]
		}
	case "dialect":
		r.dialect = a.Integer(1, 4)
	case "verbatim":
		r.language = ""
	case "language":
		if language := a.language(); r.language != "" {
			r.language = language
		}
	case "nostopwords":
		r.stopWords = nil
	case "slop":
		r.slop = a.Integer(anySlop, math.MaxInt32)
	case "inorder":
		r.inOrder = true
	case "scorer":
		if r.scorer = strings.ToUpper(a.Text()); scorers[r.scorer] == search.Unscored {
			a.Fail(errUnsupported("scorer " + r.scorer))
		}
	case "bm25std_tanh_factor":
		r.tanhFactor = float64(a.Integer(1, 10_000))
	case "timeout": // A search is whole or it fails, so it has one limit for all.
		a.Integer(0, math.MaxInt)
	default:
		return false
	}
	return true
}

// Param returns the value that PARAMS gave a name.
func (r *Request) Param(name string) (string, bool) {
	value, given := r.params[name]
	return value, given
}

// Field returns the schema's field of that name, or nil.
func (r *Request) Field(name string) *Field { return r.index.schema.byName[name] }

// Yields returns the names of the distances that the query yields, once it has run.
func (r *Request) Yields() []string { return r.yields }

// Run returns every match that the caller may read: the nearest first for KNN, else the best first, and then by key.
func (r *Request) Run() (matches []*Match, err error) {
	q, err := r.parse()
	if err != nil {
		return nil, err
	}
	if r.Scored {
		q.Scorer = scorers[r.scorer]
	}
	best := r.each(q, func(m Match) {
		if matches = append(matches, &m); len(matches) > maxResults {
			panic(op.Abort{Err: op.TooLarge("the query has more than %d matches; narrow it", maxResults)})
		}
	})
	order := usualOrder(q)
	slices.SortFunc(matches, func(a, b *Match) int { return order(*a, *b) })
	for _, m := range matches {
		m.Score = r.shownScore(m.Score, best)
	}
	return matches, nil
}

func (r *Request) parse() (search.Selection, error) {
	q, yields, err := parseQuery(r.index.schema, r.text, r.queryOptions)
	if r.yields = yields; len(r.filters) > 0 {
		q.Where = append(search.And{q.Where}, r.filters...)
	}
	return q, err
}

func (r *Request) inspect(look func(*search.Snapshot)) {
	r.index.live(r.tx).Inspect(r.tx, r.index.readable(r.tx), look)
}

// each visits the matches in no order, and returns the best score.
func (r *Request) each(q search.Selection, visit func(Match)) (best float64) {
	r.inspect(func(s *search.Snapshot) {
		s.Select(q, func(m search.Match) {
			best = max(best, m.Score)
			keys := m.Data.(*keyData).sortKeys
			visit(Match{Key: keyspace.NameIn(m.Ref.Key), Score: m.Score, request: r, distances: m.Distances, sortKeys: keys})
		})
	})
	return best
}

func usualOrder(q search.Selection) func(a, b Match) int {
	nearest := slices.Index(q.Measured, q.Nearest)
	return func(a, b Match) int {
		order := cmp.Compare(b.Score, a.Score)
		if nearest >= 0 {
			order = cmp.Compare(a.distances[nearest], b.distances[nearest])
		}
		if order != 0 {
			return order
		}
		return strings.Compare(a.Key, b.Key)
	}
}

// shownScore applies the scorers that only rescale BM25.
func (r *Request) shownScore(score, best float64) float64 {
	switch {
	case r.scorer == normalized && best > 0:
		return score / best
	case r.scorer == flattened:
		return math.Tanh(score / r.tanhFactor)
	}
	return score
}
