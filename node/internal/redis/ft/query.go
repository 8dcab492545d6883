package ft

import (
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
)

// queryOptions are the arguments that bear on how a query is read.
type queryOptions struct {
	dialect    int
	params     map[string]string
	language   search.Language // empty if words are not stemmed
	stopWords  map[string]bool
	textFields []*Field // in which a word is sought if the query names none
	slop       int
	inOrder    bool
}

const anySlop = -1

func (s *schema) queryOptions() queryOptions {
	o := queryOptions{dialect: 1, params: map[string]string{}, language: s.language, stopWords: s.stopWords, slop: anySlop}
	o.textFields = slices.DeleteFunc(slices.Clone(s.fields), func(f *Field) bool { return f.Type != Text })
	return o
}

// parser reads a query by recursive descent. Its methods return nil for a clause that has only
// stop words, which the clauses around it then leave out. A mistake ends it by a panic with a queryError.
//
// In dialect 2, a minus, a tilde or a field applies to one clause, and a space binds more tightly than a bar.
// In dialect 1, a run of plain words is one clause, a bar binds more tightly than a space, and a minus or a tilde applies to all that follows.
type parser struct {
	queryOptions
	schema     *schema
	text, rest string
	// fields are those that the enclosing clause names, or nil.
	fields []*Field

	depth, terms, vectors int
	yields                []string
	measured              []*search.Within
}

type queryError struct{ error }

// parseQuery also returns the names of the selection's measured distances.
func parseQuery(s *schema, text string, o queryOptions) (q search.Selection, yields []string, err error) {
	if len(text) > maxQueryBytes {
		return q, nil, op.TooLarge("the query has %d bytes, and the limit is %d", len(text), maxQueryBytes)
	}
	defer func() {
		if cause := recover(); cause != nil {
			mistake, ok := cause.(queryError)
			if !ok {
				panic(cause)
			}
			err = mistake.error
		}
	}()
	p := &parser{queryOptions: o, schema: s, text: text, rest: text}
	if p.skipSpace(); p.rest != "" {
		q.Where = near(p.expression(), o.slop, o.inOrder)
	}
	if q.Where == nil {
		q.Where = nothing
	}
	if p.take("=>") {
		q.Nearest, q.Count = p.nearest()
	}
	if p.skipSpace(); p.rest != "" {
		p.fail("the query should end here")
	}
	q.Measured = p.measured
	return q, p.yields, nil
}

var nothing = search.Or{}

func (p *parser) check(err error) {
	if err != nil {
		panic(queryError{err})
	}
}

func (p *parser) offset() int { return len(p.text) - len(p.rest) }

func (p *parser) fail(complaint string) {
	p.check(redisError("Syntax error at offset %d near '%.20s': %s", p.offset(), p.rest, complaint))
}

func (p *parser) needDialect2(feature string) {
	if p.dialect < 2 {
		p.fail(feature + " needs DIALECT 2")
	}
}

// operators are the punctuation that means something between clauses. The rest only parts words.
const operators = `()[]{}|-~@:"'*%$`

func (p *parser) skipSpace() {
	for p.rest != "" && !inWord(p.rest[0]) && !strings.Contains(operators, p.rest[:1]) &&
		!startsWithEscape(p.rest) && !strings.HasPrefix(p.rest, "=>") {
		p.rest = p.rest[1:]
	}
}

// sees reports whether the next thing starts with any of the prefixes.
func (p *parser) sees(prefixes ...string) bool {
	p.skipSpace()
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.rest, prefix) })
}

func (p *parser) take(prefix string) bool { return p.sees(prefix) && p.takeHere(prefix) }

// takeHere is take with nothing skipped first.
func (p *parser) takeHere(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) expect(prefix string) {
	if !p.take(prefix) {
		p.fail("expected " + prefix)
	}
}

// until returns the text before the next of some characters that is not escaped, and stops at that.
func (p *parser) until(ends string) (text string) {
	for i := 0; i < len(p.rest); i++ {
		if startsWithEscape(p.rest[i:]) {
			i++
		} else if strings.IndexByte(ends, p.rest[i]) >= 0 {
			text, p.rest = p.rest[:i], p.rest[i:]
			return text
		}
	}
	p.fail("expected " + ends[len(ends)-1:])
	return ""
}

// enclosed returns the text before a closing character, and moves past that.
func (p *parser) enclosed(closing string) string {
	text := p.until(closing)
	p.takeHere(closing)
	return text
}

// resolve returns the value of a word that is a parameter, and any other word as it is.
func (p *parser) resolve(word string) string {
	name, isParam := strings.CutPrefix(word, "$")
	if !isParam {
		return word
	}
	p.needDialect2("a parameter")
	value, given := p.params[name]
	if !given {
		p.check(redisError("No such parameter `%.128s`", name))
	}
	return value
}

// count notes that the query has more terms, each in one field.
func (p *parser) count(terms int) {
	if p.terms += terms; p.terms > maxQueryTerms {
		p.check(op.TooLarge("the query has more than %d terms and clauses, with a word counted once for each field that it is sought in", maxQueryTerms))
	}
}

func (p *parser) expression() search.Condition {
	if p.dialect == 1 {
		return p.sequence(p.alternativeClauses)
	}
	return p.alternatives(func() search.Condition { return p.sequence(p.clause) })
}

func (p *parser) alternativeClauses() search.Condition { return p.alternatives(p.clause) }

func (p *parser) alternatives(next func() search.Condition) search.Condition {
	parts := []search.Condition{next()}
	for p.take("|") {
		parts = append(parts, next())
	}
	return join[search.Or](parts)
}

// sequence reads clauses that must all match, up to the end of the expression or any of some prefixes.
func (p *parser) sequence(next func() search.Condition, ends ...string) search.Condition {
	parts := []search.Condition{next()}
	for !p.sees(")", "|", "=>") && !p.sees(ends...) && p.rest != "" {
		parts = append(parts, next())
	}
	return join[search.And](parts)
}

func join[T interface {
	search.Condition
	~[]search.Condition
}](parts []search.Condition) search.Condition {
	switch parts = slices.DeleteFunc(parts, func(part search.Condition) bool { return part == nil }); len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return T(parts)
}

func (p *parser) clause() search.Condition {
	if p.depth++; p.depth > maxQueryDepth {
		p.check(op.TooLarge("the query is nested more than %d deep", maxQueryDepth))
	}
	defer func() { p.depth-- }()
	p.count(1)
	switch {
	case p.take("-"):
		if part := p.operand("-", "~", `"`); part != nil {
			return search.Not{Part: part}
		}
		return nil
	case p.take("~"):
		if part := p.operand("~"); part != nil {
			return search.Optional{Part: part}
		}
		return nil
	case p.take("@"):
		return p.fieldClause()
	}
	c := p.simpleClause()
	if p.takeAttributes() {
		return p.withAttributes(c)
	}
	return c
}

// operand reads what a minus or a tilde applies to.
func (p *parser) operand(endsInDialect1 ...string) search.Condition {
	if p.dialect == 1 {
		return p.sequence(p.alternativeClauses, endsInDialect1...)
	}
	return p.clause()
}

func (p *parser) simpleClause() search.Condition {
	switch {
	case p.take("("):
		c := p.expression()
		p.expect(")")
		return c
	case p.take("{"):
		return p.tags()
	case p.take("["):
		return p.bracketed()
	case p.take("ismissing("):
		return p.missing()
	}
	return p.textClause()
}

// takeAttributes moves past the start of a clause's attributes, but not past that of KNN.
func (p *parser) takeAttributes() bool {
	before := p.rest
	if p.take("=>") && p.take("{") {
		return true
	}
	p.rest = before
	return false
}

// attributes reads up to the closing brace. It returns them as options that each have one value.
func (p *parser) attributes() *Arguments {
	a := &Arguments{}
	for attribute := range strings.SplitSeq(p.enclosed("}"), ";") {
		name, value, paired := strings.Cut(attribute, ":")
		if name = strings.TrimSpace(name); paired && strings.HasPrefix(name, "$") {
			a.Rest = append(a.Rest, name[1:], p.resolve(strings.TrimSpace(value)))
		} else if paired || name != "" {
			p.fail("an attribute is written $name: value")
		}
	}
	return a
}

func (p *parser) withAttributes(c search.Condition) search.Condition {
	a, weight, slop, inOrder := p.attributes(), 1.0, anySlop, false
	within, isRange := c.(*search.Within)
	for a.More() {
		switch name := a.NextOption(); {
		case name == "weight":
			weight = a.Number()
		case name == "slop":
			slop = a.Integer(anySlop, math.MaxInt32)
		case name == "inorder":
			inOrder = a.choice("TRUE", "FALSE") == "TRUE"
		case name == "phonetic":
			a.choice("FALSE")
		case isRange && name == "yield_distance_as":
			p.yield(a.Text(), within)
		case isRange && slices.Contains(tuning, name):
			a.Text()
		default:
			a.Fail(errUnsupported("the attribute $" + name))
		}
	}
	p.check(a.Err)
	if c = near(c, slop, inOrder); c != nil && weight != 1 {
		return search.Weighted{Condition: c, Weight: weight}
	}
	return c
}

// near limits how far apart the words of a sequence may be.
func near(c search.Condition, slop int, inOrder bool) search.Condition {
	parts, isSequence := c.(search.And)
	if !isSequence || slop == anySlop && !inOrder {
		return c
	}
	if slop == anySlop {
		slop = math.MaxInt32
	}
	return search.Near{And: parts, Slop: slop, InOrder: inOrder}
}
