package ft

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/geo"
	"folkmoot/node/internal/search"
)

// fieldClause reads what follows an @.
func (p *parser) fieldClause() search.Condition {
	outer := p.fields
	defer func() { p.fields = outer }()
	p.fields = p.field([]*Field{})
	for p.takeHere("|") {
		p.takeHere("@")
		p.fields = p.field(p.fields)
	}
	p.rest = strings.TrimLeft(p.rest, " ")
	switch {
	case !p.takeHere(":"):
		return p.comparison()
	case p.dialect == 1 && !p.sees("{", "["):
		return p.alternativeClauses()
	default:
		return p.clause()
	}
}

// field adds the field that is named next. A name may have dots that are not escaped.
// Dialect 1 passes over a field that the index lacks, so that its clause matches nothing.
func (p *parser) field(fields []*Field) []*Field {
	start := p.offset()
	for more := true; more; more = p.takeHere(".") {
		_, p.rest = cutWord(p.rest)
	}
	name := unescape(p.text[start:p.offset()])
	f := p.schema.byName[name]
	switch {
	case name == "":
		p.fail("expected the name of a field")
	case f != nil && !slices.Contains(fields, f):
		return append(fields, f)
	case f == nil && p.dialect > 1:
		p.check(redisError("Unknown field at offset %d near %.128s", p.offset(), name))
	}
	return fields
}

// fieldsOfType returns those of the clause's fields that are of a type. From dialect 2 on, they all must be.
func (p *parser) fieldsOfType(types ...FieldType) []*Field {
	if p.fields == nil {
		p.fail("a field must come before this, as in @name:")
	}
	return slices.DeleteFunc(slices.Clone(p.fields), func(f *Field) bool {
		other := !slices.Contains(types, f.Type)
		if other && p.dialect > 1 {
			p.check(redisError("Expected a %s field at offset %d near %s, which is %s", types[0], p.offset(), f.Name, f.Type))
		}
		return other
	})
}

// tags reads what follows an opening brace.
func (p *parser) tags() search.Condition {
	fields, terms := p.fieldsOfType(Tag), &search.Terms{}
	for more := true; more; more = p.take("|") {
		text, termsIn := p.tag(fields)
		terms.Sets = append(terms.Sets, p.seek(fields, text, termsIn)...)
	}
	p.expect("}")
	return terms
}

// tag takes punctuation as it stands, whether or not it is escaped, but for what ends a tag or makes it a pattern.
func (p *parser) tag(fields []*Field) (text string, _ termsFinder) {
	p.rest = strings.TrimLeft(p.rest, " \t\r\n")
	switch {
	case p.dialect > 1 && p.takeHere("w'"):
		return p.wildcard(p.enclosed("'"))
	case p.takeHere(`"`):
		text = unescape(p.enclosed(`"`))
	case p.takeHere("''"):
	default:
		anyStart := p.takeHere("*")
		written, anyEnd := trimTag(p.until("|}"))
		if text = unescape(written); written == "" {
			p.fail("expected a tag")
		} else if p.dialect > 1 && strings.HasPrefix(written, "$") {
			text = p.resolve(written)
		}
		if anyStart || anyEnd {
			return text, affix(anyStart, anyEnd)
		}
	}
	if text == "" {
		p.needEmpty(fields)
	}
	return text, exactly
}

// trimTag takes off the spaces, and then a star, that end a tag and are not escaped.
func trimTag(written string) (trimmed string, starred bool) {
	end := 0
	for i := 0; i < len(written); i++ {
		if startsWithEscape(written[i:]) {
			i++
			end, starred = i+1, false
		} else if !strings.Contains(" \t\r\n", written[i:i+1]) {
			end, starred = i+1, written[i] == '*'
		}
	}
	if starred {
		end--
	}
	return written[:end], starred
}

// bracketed reads what follows an opening bracket: a range of numbers, a circle on the earth, or a range around a vector.
func (p *parser) bracketed() search.Condition {
	inside := strings.ReplaceAll(p.enclosed("]"), ",", " ")
	words := strings.Fields(strings.ReplaceAll(inside, "( ", "("))
	if len(words) > 0 && strings.EqualFold(words[0], "vector_range") {
		return p.vectorRange(words[1:])
	}
	return p.ranges(p.fieldsOfType(Numeric, Geo), words...)
}

func (p *parser) ranges(fields []*Field, words ...string) search.Condition {
	if len(words) > 4 {
		p.fail("a range has at most four parts")
	}
	for i, word := range words {
		if before, name, isParam := strings.Cut(word, "$"); isParam {
			words[i] = strings.Replace(before+p.resolve("$"+name), "--", "", 1)
		}
	}
	p.count(len(fields))
	ranges := search.Or{}
	for _, f := range fields {
		c, err := f.inRange(words)
		p.check(err)
		ranges = append(ranges, c)
	}
	return ranges
}

// comparison reads what follows a field's name in @price>=10 and the like.
func (p *parser) comparison() search.Condition {
	i := slices.IndexFunc(comparisons, func(c comparison) bool { return p.takeHere(c.operator) })
	if i < 0 {
		p.fail("expected a colon after the field's name")
	}
	p.needDialect2("a comparison")
	p.rest = strings.TrimLeft(p.rest, " ")
	end := strings.IndexAny(p.rest, " \t\r\n()|=")
	if end < 0 {
		end = len(p.rest)
	}
	number, either := p.rest[:end], search.Or{}
	p.rest = p.rest[end:]
	for _, ends := range comparisons[i].ranges {
		either = append(either, p.ranges(p.fieldsOfType(Numeric), strings.Fields(strings.ReplaceAll(ends, "N", number))...))
	}
	return either
}

// comparison is an operator, and the ranges that it stands for around a number N.
type comparison struct {
	operator string
	ranges   []string
}

var comparisons = []comparison{
	{"==", []string{"N N"}}, {"!=", []string{"-inf (N", "(N inf"}},
	{">=", []string{"N inf"}}, {">", []string{"(N inf"}},
	{"<=", []string{"-inf N"}}, {"<", []string{"-inf (N"}},
}

// inRange reads the ends of a NUMERIC field's range, or the centre, radius and unit of a GEO field's.
func (f *Field) inRange(words []string) (search.Condition, error) {
	if f.Type == Geo {
		return f.inCircle(words)
	}
	if len(words) != 1 && len(words) != 2 {
		return nil, redisError("Syntax error: a range of numbers is written [min max]")
	}
	least, leastErr := rangeEnd(words[0], math.Inf(+1))
	most, mostErr := rangeEnd(words[len(words)-1], math.Inf(-1))
	return &search.Terms{Sets: []search.TermSet{f.attribute.Between(least, most, nil)}}, cmp.Or(leastErr, mostErr)
}

// rangeEnd moves an end that a parenthesis excludes to the next number inwards.
func rangeEnd(word string, inwards float64) (float64, error) {
	number, excluded := strings.CutPrefix(word, "(")
	n, err := command.Float([]byte(number))
	if err != nil {
		return 0, redisError("Syntax error: the end of a range must be a number, and not '%.40s'", word)
	}
	if excluded {
		n = math.Nextafter(n, inwards)
	}
	return n, nil
}

func (f *Field) inCircle(words []string) (search.Condition, error) {
	if len(words) != 4 {
		return nil, redisError("Syntax error: a circle is written [longitude latitude radius unit]")
	}
	centre, centreErr := geo.ParsePlace(words[0] + "," + words[1])
	radius, radiusErr := command.Float([]byte(words[2]))
	unit, unitErr := geo.UnitMeters(words[3])
	if radius < 0 {
		radiusErr = op.Invalid("radius cannot be negative")
	}
	south, north := centre.Latitudes(radius * unit)
	circle := f.attribute.Between(south, north, func(term string) bool { return centre.MetersTo(placeOf(term)) <= radius*unit })
	return &search.Terms{Sets: []search.TermSet{circle}}, cmp.Or(centreErr, radiusErr, unitErr)
}

// missing reads what follows "ismissing(".
func (p *parser) missing() search.Condition {
	p.needDialect2("ismissing")
	p.expect("@")
	f := p.field(nil)[0]
	if p.expect(")"); !f.has(indexMissing) {
		p.check(op.Invalid("'ismissing' requires field '%s' to be defined with 'INDEXMISSING'", f.Name))
	}
	return &search.Terms{Sets: []search.TermSet{search.Exactly(f.attribute.Missing())}}
}
