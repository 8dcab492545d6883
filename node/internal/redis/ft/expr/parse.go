package expr

import (
	"fmt"
	"regexp"
	"strings"

	"folkmoot/node/internal/op"
)

const (
	maxSourceBytes = 256 << 10
	maxDepth       = 100
)

// Expr is a parsed expression.
type Expr struct {
	// Inputs are the properties and parameters that it names, each with its @ or $.
	Inputs []string
	root   node
}

// Eval computes the expression from the values of its Inputs.
func (e *Expr) Eval(inputs []Value, budget *Budget) Value { return e.root.eval(scope{inputs, budget}) }

type scope struct {
	inputs []Value
	*Budget
}

// A node computes one part of an expression.
type node func(scope) Value

func (n node) eval(s scope) Value { return s.Use(n(s)) }

func constant(v Value) node { return func(scope) Value { return v } }

// Parse reads an expression. The error says where it is wrong.
func Parse(source string) (*Expr, error) {
	if len(source) > maxSourceBytes {
		return nil, op.TooLarge("an expression may have at most %d KiB", maxSourceBytes>>10)
	}
	p := &parser{source: source, places: map[string]int{}}
	p.advance()
	root := p.expression(0)
	if p.token != "" {
		p.fail("expected an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expr{Inputs: p.inputs, root: root}, nil
}

type parser struct {
	source string
	token  string // empty at the end, and after an error
	at     int    // where the token starts
	depth  int
	err    error

	inputs []string
	places map[string]int // in inputs
}

// tokenPattern matches a quoted text, a number, a property or parameter, a word, or an operator.
var tokenPattern = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|` +
	`[@$](?:[\w.$[:^ascii:]]|\\.)+|\w+|[=!<>]=|&&|\|\||.)`)

var escapePattern = regexp.MustCompile(`\\([[:punct:][:space:]])`)

func unescape(s string) string { return escapePattern.ReplaceAllString(s, "$1") }

// advance moves to the next token, and returns the one that it passed.
func (p *parser) advance() (passed string) {
	if passed = p.token; p.err == nil {
		rest := strings.TrimLeft(p.source[p.at+len(passed):], " \t\r\n")
		p.at, p.token = len(p.source)-len(rest), tokenPattern.FindString(rest)
	}
	return passed
}

func (p *parser) accept(token string) bool {
	found := p.token == token
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail("expected %s", token)
	}
}

// fail keeps the first error, and ends the tokens so that every loop stops.
func (p *parser) fail(format string, args ...any) node {
	if p.err == nil {
		p.err = op.Invalid("Syntax error at offset %d near '%.20s': %s", p.at, p.token, fmt.Sprintf(format, args...))
	}
	p.token = ""
	return nil
}

// expression reads operands and the operators between them that bind more tightly than level.
func (p *parser) expression(level int) node {
	if p.depth++; p.depth > maxDepth {
		return p.fail("an expression may nest at most %d deep", maxDepth)
	}
	left := p.operand()
	for operators[p.token].level > level {
		o := operators[p.advance()]
		if o.level == powerLevel {
			o.level-- // so that 2^3^2 is 2^(3^2)
		}
		left = o.join(left, p.expression(o.level))
	}
	p.depth--
	return left
}

func (p *parser) operand() node {
	token := p.token
	switch literal := Text(token).Numeric(); {
	case p.accept("("):
		inner := p.expression(0)
		p.expect(")")
		return inner
	case p.accept("!"):
		inner := p.expression(andLevel)
		return func(s scope) Value { return flag(!inner.eval(s).True()) }
	case p.accept("-"):
		return operators["*"].join(constant(Number(-1)), p.expression(powerLevel))
	case p.accept("+"):
		return p.expression(powerLevel)
	case p.accept("NULL"):
		return constant(Null)
	case literal.kind == number:
		p.advance()
		return constant(Number(literal.number))
	case token == `"` || token == "'":
		return p.fail("the quote is not closed")
	case len(token) > 1 && (token[0] == '"' || token[0] == '\''):
		p.advance()
		return constant(Text(unescape(token[1 : len(token)-1])))
	case len(token) > 1 && (token[0] == '@' || token[0] == '$'):
		return p.input(unescape(p.advance()))
	}
	return p.call()
}

func (p *parser) input(name string) node {
	place, known := p.places[name]
	if !known {
		place = len(p.inputs)
		p.inputs, p.places[name] = append(p.inputs, name), place
	}
	return func(s scope) Value { return s.inputs[place] }
}

func (p *parser) call() node {
	name := strings.ToLower(p.token)
	f, known := functions[name]
	switch {
	case name == "matched_terms":
		return p.fail("matched_terms is not supported")
	case !known && name != "" && strings.HasPrefix(p.source[p.at+len(p.token):], "("):
		return p.fail("Unknown function name '%.20s'", p.token)
	case !known:
		return p.fail("expected a number, a quoted text, an @property or a function")
	}
	p.advance()
	p.expect("(")
	var args []node
	for more := p.token != ")"; more; more = p.accept(",") {
		args = append(args, p.expression(0))
	}
	if len(args) < f.least || len(args) > f.most {
		return p.fail("wrong number of arguments for %s", name)
	}
	p.expect(")")
	return func(s scope) Value {
		values := make([]Value, len(args))
		for i, arg := range args {
			values[i] = arg.eval(s)
		}
		result := f.run(s.Budget, values)
		s.Make(len(result.text))
		return result
	}
}
