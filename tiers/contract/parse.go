package contract

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// The limits count what aliases stand for, so an alias bomb meets them at once.
const (
	maxBytes        = 1 << 20
	maxRoles        = 1000
	maxItems        = 5000 // resources and gates
	maxCharterBytes = 4096
	maxFaults       = 20
)

// Parse reads a contract in YAML. Its error has a line of text for each fault, which starts with the fault's line number.
func Parse(text string) (*Contract, error) { return parse(text, strictly) }

// Load reads a contract that has been in force. If Parse refuses it, it may be from a release that looked
// for no slips and knew only documents and keys. It then has Slips, and closes what each seems to as well.
func Load(text string) (*Contract, error) {
	c, refusal := Parse(text)
	if refusal == nil {
		return c, nil
	}
	if _, err := parse(text, asWritten); err != nil {
		return nil, err
	}
	c, err := parse(text, asMeant)
	if err == nil {
		c.slips = strings.Split(refusal.Error(), "\n")
	}
	return c, err
}

// reading is what a parser makes of a slip.
type reading uint8

const (
	strictly  reading = iota // it is a fault
	asWritten                // it is a name like any other
	asMeant                  // it also stands for what it seems to
)

func parse(text string, how reading) (*Contract, error) {
	root, err := decode(text)
	if err != nil {
		return nil, err
	}
	p := &parser{Contract: &Contract{byName: map[string]*Role{}}, reading: how}
	p.fields(root, "the contract", map[string]func(*yaml.Node){
		"roles":       p.readRoles,
		"append_only": func(n *yaml.Node) { p.appendOnly = p.resources(n) },
		"views":       func(n *yaml.Node) { p.views = p.resources(n) },
	})
	if p.faults == nil {
		p.validate()
	}
	// What was meant may give a resource two writers, say. Both then write it, which is better than that it stays open.
	if p.faults != nil && how != asMeant {
		return nil, p.report()
	}
	return p.Contract, nil
}

func decode(text string) (*yaml.Node, error) {
	if len(text) > maxBytes {
		return nil, errors.New("the contract is larger than 1 MiB; cover several resources with one glob")
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, errors.New(`the contract is empty; to lift every rule, apply "roles: {}"`)
	} else if err != nil {
		return nil, explainSyntax(text, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		return nil, errors.New("the file goes on after a line of ---, but a contract is one YAML document; remove that line")
	}
	return first.Content[0], nil
}

type parser struct {
	*Contract
	faults  []fault
	items   int
	reading reading
}

type fault struct {
	line int
	text string
}

func (p *parser) fault(line int, format string, args ...any) {
	if !p.full() {
		p.faults = append(p.faults, fault{line, fmt.Sprintf(format, args...)})
	}
}

func (p *parser) full() bool { return len(p.faults) >= maxFaults || p.items > maxItems }

func (p *parser) report() error {
	slices.SortStableFunc(p.faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, f := range slices.Compact(p.faults) {
		errs = append(errs, fmt.Errorf("line %d: %s", f.line, f.text))
	}
	return errors.Join(errs...)
}

func resolved(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func isNull(n *yaml.Node) bool { return resolved(n).ShortTag() == "!!null" }

// entries visits a mapping. Its keys must differ in more than letter case.
func (p *parser) entries(n *yaml.Node, what string, visit func(key string, line int, value *yaml.Node)) {
	if resolved(n).Kind != yaml.MappingNode && !isNull(n) {
		p.fault(n.Line, "%s must be a mapping, with a line such as `name: value` for each entry", what)
		return
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(resolved(n).Content, 2) {
		if p.full() {
			return
		}
		key, line := p.text(pair[0]), pair[0].Line
		if earlier, twice := seen[strings.ToLower(key)]; twice {
			p.fault(line, "%s has %.80q twice, here and on line %d; keep one", what, key, earlier)
			continue
		}
		seen[strings.ToLower(key)] = line
		visit(key, line, pair[1])
	}
}

func (p *parser) fields(n *yaml.Node, what string, readers map[string]func(*yaml.Node)) {
	p.entries(n, what, func(key string, line int, value *yaml.Node) {
		switch read := readers[strings.ToLower(key)]; {
		case read == nil:
			p.fault(line, "unknown field %.80q; %s takes %s", key, what, strings.Join(sortedKeys(readers), ", "))
		case !isNull(value):
			read(value)
		}
	})
}

func (p *parser) text(n *yaml.Node) string {
	if resolved(n).Kind != yaml.ScalarNode {
		p.fault(n.Line, "expected text here, and found a list or a mapping; quote text that has {, [ or a colon and a space")
	}
	return resolved(n).Value
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$`)

func (p *parser) name(name string, line int) string {
	if !namePattern.MatchString(name) || name == "new" || name == "idx" {
		p.fault(line, "%.80q is not a name: use up to 128 letters, digits, '_', '.' and '-', starting with a letter or digit, and not new or idx", name)
	}
	return name
}

// each visits a list's items, or a single item written without brackets.
func (p *parser) each(n *yaml.Node, visit func(item *yaml.Node, listed bool)) {
	items, listed := []*yaml.Node{n}, resolved(n).Kind == yaml.SequenceNode
	if listed {
		items = resolved(n).Content
	}
	for _, item := range items {
		if p.items == maxItems {
			p.fault(item.Line, "the contract has more than %d resources and gates, counting what aliases stand for; cover several with one glob", maxItems)
		}
		if p.items++; p.full() {
			return
		}
		visit(item, listed)
	}
}

// resource reads one, which is listed if it is an item of a YAML list.
func (p *parser) resource(n *yaml.Node, listed bool) Resource {
	before, text := len(p.faults), p.text(n)
	text = text[:min(len(text), 4096)] // what is longer is refused either way
	if p.reading != strictly {
		text = asFormerly(text)
	}
	r, err := parseResource(text, n.Line)
	switch {
	case len(p.faults) > before:
	case err != nil:
		p.fault(n.Line, "%.80q %v", text, err)
	case p.reading == strictly:
		if advice := cmp.Or(slipIn(text), slipInYAML(n, listed)); advice != "" {
			p.fault(n.Line, "%.80q %s", text, advice)
		}
	}
	return r
}

func (p *parser) resources(n *yaml.Node) []Resource {
	all, _ := p.resourcesAndExceptions(n)
	return all
}

// resourcesAndExceptions finds exceptions only in a contract that is read as it was meant.
func (p *parser) resourcesAndExceptions(n *yaml.Node) (all, exceptions []Resource) {
	p.each(n, func(item *yaml.Node, listed bool) {
		written := p.resource(item, listed)
		all = append(all, written)
		if text := asFormerly(p.text(item)); p.reading == asMeant && cmp.Or(slipIn(text), slipInYAML(item, listed)) != "" {
			meant, excepted := mended(text, item.Line)
			all = append(all, slices.DeleteFunc(meant, func(r Resource) bool { return r.String() == written.String() })...)
			exceptions = append(exceptions, excepted...)
		}
	})
	return all, exceptions
}

// surface reads a role's reads. Only there does an exception close anything: in writes, it would open what it names.
func (p *parser) surface(n *yaml.Node) []Resource {
	all, exceptions := p.resourcesAndExceptions(n)
	for i := range all {
		all[i].exceptions = exceptions
	}
	return all
}

func (p *parser) readRoles(n *yaml.Node) {
	p.entries(n, "roles", func(name string, line int, value *yaml.Node) {
		if len(p.roles) == maxRoles {
			p.fault(line, "the contract has more than %d roles; let identities share one through {self}", maxRoles)
			return
		}
		role := &Role{Name: p.name(name, line), line: line}
		p.readRole(value, role)
		p.roles, p.byName[name] = append(p.roles, role), role
	})
}

func (p *parser) readRole(n *yaml.Node, r *Role) {
	p.fields(n, "a role", map[string]func(*yaml.Node){
		"parent":   func(n *yaml.Node) { r.Parent, r.parentLine = p.text(n), n.Line },
		"decider":  func(n *yaml.Node) { r.Decider, r.deciderLine = p.text(n), n.Line },
		"reads":    func(n *yaml.Node) { r.Reads = p.surface(n) },
		"writes":   func(n *yaml.Node) { r.Writes = p.resources(n) },
		"appends":  func(n *yaml.Node) { r.Appends = p.resources(n) },
		"output":   func(n *yaml.Node) { r.Output = p.resource(n, false) },
		"produces": func(n *yaml.Node) { r.Produces = p.resources(n) },
		"requires": func(n *yaml.Node) {
			p.each(n, func(item *yaml.Node, listed bool) { r.Requires = append(r.Requires, p.requirement(item, listed)) })
		},
		"gates": func(n *yaml.Node) {
			p.each(n, func(item *yaml.Node, _ bool) {
				gate := p.name(p.text(item), item.Line)
				if slices.Contains(r.Gates, gate) {
					p.fault(item.Line, "%s has the gate %s twice; rename one", r.Name, gate)
				}
				r.Gates = append(r.Gates, gate)
			})
		},
		"human": func(n *yaml.Node) {
			if resolved(n).Kind != yaml.ScalarNode || n.Decode(&r.Human) != nil {
				p.fault(n.Line, "human must be true or false")
			}
		},
		"charter": func(n *yaml.Node) {
			if r.Charter = strings.TrimSpace(p.text(n)); len(r.Charter) > maxCharterBytes {
				p.fault(n.Line, "the charter is longer than %d bytes; put the rest in a document", maxCharterBytes)
			}
		},
	})
}

var agePattern = regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?) ?([dhms]?)$`)

func (p *parser) requirement(n *yaml.Node, listed bool) (r Requirement) {
	if resolved(n).Kind != yaml.MappingNode {
		return Requirement{Resource: p.resource(n, listed)}
	}
	p.fields(n, "a requirement", map[string]func(*yaml.Node){
		"path": func(n *yaml.Node) { r.Resource = p.resource(n, false) },
		"fresh": func(n *yaml.Node) {
			text := strings.ToLower(p.text(n))
			r.Fresh, _ = time.ParseDuration(text) // zero unless it is one, such as 1h30m
			if parts := agePattern.FindStringSubmatch(text); parts != nil {
				count, _ := strconv.ParseFloat(parts[1], 64)
				unit := map[string]time.Duration{"d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second, "": time.Second}[parts[2]]
				r.Fresh = time.Duration(min(count*float64(unit), 1<<62))
			}
			if r.Fresh <= 0 {
				p.fault(n.Line, `fresh must be a duration above zero, such as 35d, 24h or a number of seconds`)
			}
		},
	})
	if r.Resource.line == 0 {
		p.fault(n.Line, "a requirement needs a path")
	}
	return r
}
