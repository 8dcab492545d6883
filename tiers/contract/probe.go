package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Two contracts are compared by asking Check about a sample of each resource that either names.
// So a comparison has no rules of its own, which could drift from those that are enforced.

const (
	// maxProbing bounds a comparison, in products of the sizes of a glob and a name.
	maxProbing = 50_000_000
	ruleCost   = 100      // of checking one rule, in those units
	stranger   = "\ue002" // stands for the name of someone else
)

// probe is a resource to ask about.
type probe struct {
	rule
	anyone bool // its {self} is someone else
	// wider and narrower are the probes that take it in, and that it takes in.
	wider, narrower []*probe
	samples         []sample // for a caller named selfStandIn
	ruledAlike      bool     // by both contracts
}

type sample struct {
	target        Target
	before, after Scope
}

func (p *probe) String() string {
	if p.anyone {
		return fillSelf(p.Resource.String(), "*")
	}
	return p.Resource.String()
}

func (p *probe) targets(identity string) (all []Target) {
	if p.anyone {
		identity = stranger
	}
	t := p.Target(identity)
	if p.kind != Document {
		t.Name = strings.NewReplacer("*", stranger+stranger, "?", "\xff").Replace(t.Name)
		return []Target{t}
	}
	paths, _ := p.pathsFor(identity) // none if the name makes it too long
	for _, path := range paths.Samples() {
		t.Name = string(path)
		all = append(all, t)
	}
	return all
}

// takesIn reports whether all of the other's samples are in the probe.
func (p *probe) takesIn(other *probe) bool {
	return !slices.ContainsFunc(other.samples, func(s sample) bool {
		inSection := p.section == "" || p.section == other.section && (p.anyone || !other.anyone || p.section != self) ||
			p.section == self && p.anyone && other.section != ""
		return !inSection || !p.names(s.target) || !p.anyone && !p.namesFor(selfStandIn, s.target)
	})
}

// prober asks two contracts the same questions, until its work is spent.
type prober struct {
	before, after *Contract
	probes        []*probe
	spelled       string // every resource, in lower case
	work          int
}

func (p *prober) spent() bool { return p.work > maxProbing }

func newProber(before, after *Contract) *prober {
	p := &prober{before: before, after: after}
	var everything []*rule
	for kind := range kindCount {
		widest, _ := parseResource(cmp.Or(marks[kind], "*")+"*", 0)
		everything = append(everything, &rule{Resource: widest})
	}
	byText, byRule := map[string]bool{}, map[*rule]*probe{}
	var rules []*rule
	for _, r := range slices.Concat(everything, after.rules(), before.rules()) {
		for _, anyone := range []bool{true, false} {
			one := &probe{rule: *r, anyone: anyone && r.personal()}
			if text := one.String(); !byText[text] {
				p.probes, rules = append(p.probes, one), append(rules, &one.rule)
				byText[text], byRule[&one.rule] = true, one
			}
		}
	}
	p.spelled = strings.ToLower(strings.Join(sortedKeys(byText), "\n"))

	for _, one := range p.probes {
		one.samples = p.sample(one, selfStandIn)
		one.ruledAlike = !slices.ContainsFunc(one.samples, func(s sample) bool { return !slices.Equal(s.before.terms(), s.after.terms()) })
	}
	all := &Contract{indexes: newIndexes(rules)}
	for i, one := range p.probes {
		if len(one.samples) == 0 {
			continue
		}
		for _, r := range p.scope(all, one.samples[0].target).rules {
			other := byRule[r]
			if p.work += other.size() * one.size() * 4; p.spent() {
				return p
			}
			// Of two spellings of one resource, the first is the wider.
			if other != one && other.takesIn(one) && (!one.takesIn(other) || slices.Contains(p.probes[:i], other)) {
				one.wider, other.narrower = append(one.wider, other), append(other.narrower, one)
			}
		}
	}
	return p
}

func (r Resource) size() int { return r.paths.Size() + len(r.keys) + len(r.section) }

func (p *prober) sample(one *probe, identity string) (all []sample) {
	if p.spent() {
		return nil
	}
	for _, t := range one.targets(identity) {
		all = append(all, sample{t, p.scope(p.before, t), p.scope(p.after, t)})
	}
	return all
}

// scope is Contract.Scope, paid for in advance.
func (p *prober) scope(c *Contract, t Target) Scope {
	x, name := &c.indexes[t.Kind], t.indexed()
	p.work += 10 * ruleCost
	for _, n := range x.lengths {
		if n > len(name) || p.spent() {
			break
		}
		for _, r := range x.byPrefix[name[:n]] {
			p.work += (r.size() + 10) * (len(name) + 10)
		}
	}
	if p.spent() {
		return Scope{contract: c}
	}
	return c.Scope(t)
}

// terms is all that a check reads from the scope.
func (s Scope) terms() (all []string) {
	for _, r := range s.rules {
		term := fmt.Sprint(r.right, " ", r.Resource)
		if r.role != nil {
			term += "\n" + r.role.Name + " " + r.role.Decider
		}
		all = append(all, term)
	}
	return all
}

// roleFacts is all else that a check reads, for one who has these roles.
func (c *Contract) roleFacts(roles []string) []string {
	all := []string{fmt.Sprint(len(c.roles) > 0)}
	for _, name := range roles {
		if r := c.byName[name]; r != nil {
			all = append(all, fmt.Sprint(name, " ", r.Parent, " ", r.Human, r.worksOutsideViews))
		}
	}
	return all
}

// asker is someone whose rights are compared.
type asker struct {
	before, after Actor
	// roleOnly counts only what a role gives, and not what the tiers leave open.
	roleOnly bool
}

// outcome says what holds for some of a probe's samples.
type outcome struct{ gained, lost, allowed, refused bool }

// contradicts reports whether some sample is an exception to a gain, or else to a loss.
func (o outcome) contradicts(gain bool) bool { return gain && o.refused || !gain && o.allowed }

// concerns reports whether either contract could give the role any right to the probe.
func (p *prober) concerns(one *probe, role string) bool {
	for _, sample := range one.samples {
		for _, s := range []Scope{sample.before, sample.after} {
			holder := s.contract.byName[role]
			p.work += 10 * (1 + len(s.rules))
			if holder != nil && slices.ContainsFunc(s.rules, func(r *rule) bool {
				return r.role == holder || r.closes() && (r.role.Name == holder.Parent || r.role.Decider == role)
			}) {
				return true
			}
		}
	}
	return false
}

func (p *prober) ask(who asker, action Action, one *probe) (o outcome) {
	if p.spent() {
		return o
	}
	may := func(s Scope, actor Actor, t Target) bool {
		p.work += ruleCost + (2+len(actor.Roles))*len(s.rules)
		// What other roles read has no bearing, and many may read one resource.
		s.rules = slices.DeleteFunc(slices.Clone(s.rules), func(r *rule) bool { return r.right == reads && !slices.Contains(actor.Roles, r.role.Name) })
		for _, r := range s.rules {
			if p.work += ruleCost; r.personal() { // its glob is parsed again for the name
				p.work += ruleCost*10 + r.size()*len(t.Name)
			}
		}
		if p.spent() {
			return false
		}
		v := s.Check(actor, action, t)
		return v.Allowed && (v.Role != "" || !who.roleOnly)
	}
	samples := one.samples
	if who.after.Name != selfStandIn && one.personal() {
		samples = p.sample(one, who.after.Name)
	}
	for _, s := range samples {
		was, is := may(s.before, who.before, s.target), may(s.after, who.after, s.target)
		o = outcome{o.gained || is && !was, o.lost || was && !is, o.allowed || is, o.refused || !is}
	}
	return o
}
