package ft

import (
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
)

// tuning are the options that trade accuracy for speed in Redis. An exact search takes them, and has no use for them.
var tuning = []string{"ef_runtime", "epsilon", "hybrid_policy", "batch_size", "shard_k_ratio"}

// vectorRange takes the words after VECTOR_RANGE.
func (p *parser) vectorRange(words []string) search.Condition {
	p.needDialect2("VECTOR_RANGE")
	fields := p.fieldsOfType(Vector)
	if len(words) != 2 || len(fields) != 1 {
		p.fail("a range around a vector is written @field:[VECTOR_RANGE radius $vector]")
	}
	a := &Arguments{Rest: []string{p.resolve(words[0])}, option: "vector_range"}
	radius := a.Number()
	p.check(a.Err)
	return p.around(fields[0], words[1], radius)
}

func (p *parser) around(f *Field, param string, radius float64) *search.Within {
	if !strings.HasPrefix(param, "$") {
		p.fail("a vector must be a parameter, such as $vector")
	}
	if p.vectors++; p.vectors > maxQueryVectors {
		p.check(op.TooLarge("a query may have at most %d vectors", maxQueryVectors))
	}
	blob := p.resolve(param)
	if len(blob) != f.blobBytes() {
		p.check(redisError("Error parsing vector similarity query: query vector blob size (%d) does not match index's expected size (%d).",
			len(blob), f.blobBytes()))
	}
	centre := f.vectorOfBlob([]byte(blob))
	if centre == nil {
		p.check(op.Invalid("the query's vector has a number that is not finite, or is too large for FLOAT32"))
	}
	return &search.Within{Centre: centre, Metric: metrics[f.metric], Radius: radius}
}

func (p *parser) yield(name string, distance *search.Within) {
	switch {
	case p.schema.byName[name] != nil:
		p.check(redisError("Property `%.128s` already exists in schema", name))
	case slices.Contains(p.yields, name) || slices.Contains(p.measured, distance):
		p.check(redisError("Property `%.128s` specified more than once", name))
	}
	p.yields, p.measured = append(p.yields, name), append(p.measured, distance)
}

// nearest reads what follows the arrow that ends a filter.
func (p *parser) nearest() (_ *search.Within, count int) {
	p.needDialect2("KNN")
	p.expect("[")
	words := strings.Fields(p.enclosed("]"))
	if len(words) < 4 || len(words)%2 != 0 || !strings.EqualFold(words[0], "knn") || !strings.HasPrefix(words[2], "@") {
		p.fail("a search for neighbours is written filter=>[KNN count @field $vector]")
	}
	f := p.schema.byName[unescape(words[2][1:])]
	if f == nil || f.Type != Vector {
		p.check(redisError("Expected a VECTOR field at offset %d near %.128s", p.offset(), words[2]))
	}
	nearest, name := p.around(f, words[3], math.Inf(1)), "__"+f.Name+"_score"

	a := &Arguments{Rest: []string{p.resolve(words[1])}, option: "knn"}
	for _, word := range words[4:] {
		a.Rest = append(a.Rest, p.resolve(word))
	}
	if p.takeAttributes() {
		a.Rest = append(a.Rest, p.attributes().Rest...)
	}
	for count = a.Integer(0, maxResults); a.More(); {
		switch option := a.NextOption(); {
		case option == "as" || option == "yield_distance_as":
			name = a.Text()
		case slices.Contains(tuning, option):
			a.Text()
		default:
			a.Fail(errUnsupported("KNN's " + option))
		}
	}
	p.check(a.Err)
	p.yield(name, nearest)
	return nearest, count
}
