package aggregate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/ft"
	"folkmoot/node/internal/redis/ft/expr"
)

// Redis's defaults for FT.HYBRID.
const (
	usualNearest  = 10
	usualWindow   = 20
	usualConstant = 60
	usualAlpha    = 0.3
	usualBeta     = 0.7
	usualLimit    = 10
)

const distanceName = "__distance"

// A half is the text search or the vector search of FT.HYBRID.
type half struct {
	request *ft.Request
	alias   string // of its score; empty for none
	weight  float64
	score   func(*ft.Match) float64

	scores map[string]float64 // by key, of the matches within the window
}

// A fusion says how the ranks or scores of the two halves make one score.
type fusion struct {
	text, vector half
	linear       bool
	window       int // how many of each half's best matches count
	constant     float64
	alias        string
}

func hybrid(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	began := time.Now()
	f := fusion{window: usualWindow, constant: usualConstant, text: half{weight: usualAlpha}, vector: half{weight: usualBeta}}
	w := words{ft.NewArguments("ft.hybrid", args[1:])}
	open := func(query string) *ft.Request {
		request, err := ft.NewRequest(tx, args[0], []byte(query))
		if w.Fail(err); err == nil {
			request.Option(&ft.Arguments{Rest: []string{"2"}}, "dialect")
		}
		return request
	}
	if f.parseText(w, open); w.Err != nil {
		return nil, w.Err
	}
	f.parseVector(w, open)
	if w.Skip("combine") {
		f.parseCombine(w)
	}
	var p pipeline
	for w.More() {
		if !w.Skip("nosort") && !p.parseStep(w) {
			w.option(f.text.request, f.vector.request)
		}
	}
	if w.Err != nil {
		return nil, w.Err
	}
	if !p.limits {
		p.limit(0, usualLimit)
	}
	rs, err := f.run(!p.loads)
	if err == nil {
		err = p.run(rs)
	}
	if err != nil {
		return nil, err
	}
	return reply.Map{
		reply.Status("total_results"), reply.Int(rs.total),
		reply.Status("results"), rs.replies(),
		reply.Status("warnings"), reply.Array{},
		reply.Status("execution_time"), reply.Double(time.Since(began).Seconds() * 1000),
	}, nil
}

func (f *fusion) parseText(w words, open func(query string) *ft.Request) {
	if !w.Skip("search") {
		w.Bad("expected SEARCH")
	}
	if f.text.request = open(w.Text()); w.Err != nil {
		return
	}
	f.text.request.Scored = true
	f.text.score = func(m *ft.Match) float64 { return m.Score }
	for w.More() && !w.Skip("vsim") {
		if w.Skip("yield_score_as") {
			f.text.alias = w.Text()
		} else {
			w.option(f.text.request)
		}
	}
}

var parameterPattern = regexp.MustCompile(`^\$\w+$`)

// parseVector reads what follows VSIM, and spells it as a query of FT.SEARCH.
func (f *fusion) parseVector(w words, open func(query string) *ft.Request) {
	name, vector := w.property(), w.Text()
	field := f.text.request.Field(name)
	switch {
	case field == nil || field.Type != ft.Vector:
		w.Bad("expected VSIM and a vector attribute")
		return
	case !parameterPattern.MatchString(vector):
		w.Bad("give the vector in PARAMS, and its $name here")
	}
	nearest, radius, filter := usualNearest, -1.0, "*"
	for more := true; more; {
		switch {
		case w.Skip("knn") || w.Skip("range"):
			w.each(func() {
				switch {
				case w.Skip("k"):
					nearest = w.count()
				case w.Skip("radius"):
					radius = w.Number()
				case w.Skip("yield_score_as"):
					f.vector.alias = w.Text()
				case w.Skip("ef_runtime") || w.Skip("epsilon"): // Every search is exact.
					w.Number()
				default:
					w.refuse(w.Text())
				}
			})
		case w.Skip("filter"):
			filter = w.Text()
		case w.Skip("yield_score_as"):
			f.vector.alias = w.Text()
		default:
			more = false
		}
	}
	query := fmt.Sprintf("(%s)=>[KNN %d @%s %s AS %s]", filter, nearest, name, vector, distanceName)
	if radius >= 0 {
		query = fmt.Sprintf("@%s:[VECTOR_RANGE %v %s]=>{$YIELD_DISTANCE_AS: %s}", name, radius, vector, distanceName)
		if strings.TrimSpace(filter) != "*" {
			query += " (" + filter + ")"
		}
	}
	f.vector.request = open(query)
	f.vector.score = func(m *ft.Match) float64 {
		distance, _ := m.Distance(distanceName)
		return field.Similarity(distance)
	}
}

func (f *fusion) parseCombine(w words) {
	if f.linear = w.Skip("linear"); !f.linear && !w.Skip("rrf") {
		w.Bad("expected RRF or LINEAR")
	}
	w.each(func() {
		switch {
		case w.Skip("window"):
			f.window = w.count()
		case !f.linear && w.Skip("constant"):
			f.constant = w.Number()
		case f.linear && w.Skip("alpha"):
			f.text.weight = w.Number()
		case f.linear && w.Skip("beta"):
			f.vector.weight = w.Number()
		case w.Skip("yield_score_as"):
			f.alias = w.Text()
		default:
			w.refuse(w.Text())
		}
	})
	if w.Skip("yield_score_as") {
		f.alias = w.Text()
	}
}

// run returns the keys that either half finds, the best first.
func (f *fusion) run(showKeys bool) (*results, error) {
	rs := &results{request: f.text.request}
	combined := map[string]float64{}
	for _, h := range []*half{&f.text, &f.vector} {
		matches, err := h.request.Run()
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(matches, func(a, b *ft.Match) int { return cmp.Compare(h.score(b), h.score(a)) })
		h.scores = map[string]float64{}
		for i, m := range matches[:min(f.window, len(matches))] {
			if _, seen := combined[m.Key]; !seen {
				rs.rows = append(rs.rows, row{match: m})
			}
			if h.scores[m.Key] = h.score(m); f.linear {
				combined[m.Key] += h.weight * h.score(m)
			} else {
				combined[m.Key] += 1 / (f.constant + float64(i+1))
			}
		}
	}
	slices.SortStableFunc(rs.rows, func(a, b row) int { return cmp.Compare(combined[b.match.Key], combined[a.match.Key]) })
	rs.total = len(rs.rows)

	scoreIn := func(scores map[string]float64) getter {
		return func(r row) expr.Value {
			score, found := scores[r.match.Key]
			return numberIf(score, found)
		}
	}
	rs.score = scoreIn(combined)
	if showKeys {
		rs.show(keyName, rs.stored(keyName))
		rs.show(scoreName, rs.score)
	}
	for _, h := range []half{f.text, f.vector, {alias: f.alias, scores: combined}} {
		if h.alias != "" {
			rs.show(h.alias, scoreIn(h.scores))
		}
	}
	return rs, nil
}
