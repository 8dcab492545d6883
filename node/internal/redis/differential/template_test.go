package differential

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"folkmoot/node/internal/redis"
	"folkmoot/node/internal/redisproto"
)

// A line of a template file is a comment, a definition or a template:
//
//	<name> = a | b        a definition, which every file may use
//	3x CMD …              a template that is drawn three times as often
//	start CMD …           a template that may open any sequence
//	(a | b c)  [a | b]    one of these; one of these or nothing
//	{a b}  #{a b}         one to three times; the same after the number of times
//	"any text"            a word, quoted as in Go
//	1..9  1..9_000        a number in that range, anywhere in a word; _ is dropped
//	<next>  <recent>      a stream id above all before it; one of the latest
//	A ; B                 commands that go together
type grammar struct {
	definitions map[string]pattern
	families    [][]pattern
	starts      []pattern
}

// pattern draws some words.
type pattern func(*dice) []string

// dice is the source of one sequence.
type dice struct {
	*rand.Rand
	streamIDs int
}

func newDice(seed uint64) *dice { return &dice{Rand: rand.New(rand.NewPCG(seed, 0))} }

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d *dice, from []T) T { return from[d.IntN(len(from))] }

var (
	token       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|#\{|[\[\](){}|]|[^\s\[\](){}|]+`)
	numberRange = regexp.MustCompile(`(\d+)\.\.(\d+)_?`)
	weight      = regexp.MustCompile(`^(\d+)x$`)
)

func loadGrammar(t *testing.T) *grammar {
	streamID := func(n int) []string { return []string{fmt.Sprintf("%d-%d", n/2, n%2)} }
	g := &grammar{definitions: map[string]pattern{
		"<next>":   func(d *dice) []string { d.streamIDs++; return streamID(d.streamIDs) },
		"<recent>": func(d *dice) []string { return streamID(max(0, d.streamIDs-d.IntN(8))) },
	}}
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no templates: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var family []pattern
		for line := range strings.Lines(string(text)) {
			tokens := token.FindAllString(line, -1)
			parse := func(from int) pattern { return (&parser{t, g, tokens[from:]}).choice("") }
			switch {
			case len(tokens) == 0 || tokens[0] == "#":
			case len(tokens) > 1 && tokens[1] == "=":
				g.definitions[tokens[0]] = parse(2)
			case tokens[0] == "start":
				g.starts = append(g.starts, parse(1))
			case weight.MatchString(tokens[0]):
				times, _ := strconv.Atoi(strings.TrimSuffix(tokens[0], "x"))
				family = append(family, slices.Repeat([]pattern{parse(1)}, times)...)
			default:
				family = append(family, parse(0))
			}
		}
		if family != nil {
			g.families = append(g.families, family)
		}
	}
	return g
}

type parser struct {
	t      *testing.T
	g      *grammar
	tokens []string
}

// choice reads alternatives up to the closing bracket, which is empty for the end of the line.
func (p *parser) choice(closing string) pattern {
	alternatives := [][]pattern{nil}
	for {
		var next string
		if len(p.tokens) > 0 {
			next, p.tokens = p.tokens[0], p.tokens[1:]
		}
		switch last := &alternatives[len(alternatives)-1]; next {
		case closing:
			return func(d *dice) (words []string) {
				for _, part := range pick(d, alternatives) {
					words = append(words, part(d)...)
				}
				return words
			}
		case "", ")", "]", "}":
			p.t.Fatalf("a template has %q where it needs %q, before %q", next, closing, p.tokens)
		case "|":
			alternatives = append(alternatives, nil)
		default:
			*last = append(*last, p.part(next))
		}
	}
}

func (p *parser) part(first string) pattern {
	switch {
	case first == "(":
		return p.choice(")")
	case first == "[":
		inner := p.choice("]")
		return func(d *dice) []string {
			if d.oneIn(2) {
				return nil
			}
			return inner(d)
		}
	case first == "{" || first == "#{":
		inner := p.choice("}")
		return func(d *dice) (words []string) {
			times := 1 + d.IntN(3)
			if first == "#{" {
				words = append(words, strconv.Itoa(times))
			}
			for range times {
				words = append(words, inner(d)...)
			}
			return words
		}
	case first[0] == '<':
		return func(d *dice) []string {
			if p.g.definitions[first] == nil {
				p.t.Fatalf("no template file defines %s", first)
			}
			return p.g.definitions[first](d)
		}
	case first[0] == '"':
		word, err := strconv.Unquote(first)
		if err != nil {
			p.t.Fatalf("%s: %v", first, err)
		}
		first = word
	}
	return func(d *dice) []string { return []string{drawNumbers(d, first)} }
}

func drawNumbers(d *dice, word string) string {
	return numberRange.ReplaceAllStringFunc(word, func(text string) string {
		ends := numberRange.FindStringSubmatch(text)
		low, _ := strconv.Atoi(ends[1])
		high, _ := strconv.Atoi(ends[2])
		return strconv.Itoa(low + d.IntN(high-low+1))
	})
}

// commands draws from a template.
func (p pattern) commands(d *dice) []words {
	all := []words{nil}
	for _, word := range p(d) {
		if word == ";" {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], word)
		}
	}
	return all
}

// words is one command.
type words []string

// name is as in the catalog: "get" or "xinfo|stream".
func (w words) name() string {
	name := strings.ToLower(w[0])
	if len(w) > 1 && slices.Contains([]string{"object", "xgroup", "xinfo"}, name) {
		return name + "|" + strings.ToLower(w[1])
	}
	return name
}

func TestEveryDataCommandHasATemplate(t *testing.T) {
	drawn, d := map[string]bool{}, newDice(1)
	for _, template := range slices.Concat(loadGrammar(t).families...) {
		for range 100 {
			for _, command := range template.commands(d) {
				drawn[command.name()] = true
			}
		}
	}
	groups := []string{"string", "bitmap", "hyperloglog", "hash", "list", "set", "sorted-set", "geo", "stream", "generic"}
	incomparable := []string{"keyowner", "migrate", "wait", "waitaof", "pfdebug", "pfselftest", "object|help", "xgroup|help", "xinfo|help"}
	for _, row := range redis.Feature.Rows {
		if row.Syntax != nil && slices.Contains(groups, redisproto.SyntaxOf(row).Group) && !drawn[row.Name] && !slices.Contains(incomparable, row.Name) {
			t.Errorf("%s has no template in testdata", row.Name)
		}
	}
}
