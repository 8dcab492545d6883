package contract

import (
	"regexp"
	"slices"
	"strings"

	"folkmoot/tiers/pathglob"
)

// Scope is what a contract says of one document or key. It answers for each of the document's sections.
type Scope struct {
	contract *Contract
	target   Target
	rules    []*rule
}

// Scope looks up the target's document or key.
func (c *Contract) Scope(t Target) Scope { return Scope{c, t, c.naming(t)} }

// Governed reports whether anything in the document, or the key, is closed, append-only or a view.
func (s Scope) Governed() bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return r.right != reads })
}

// Prefix returns the shortest literal prefix of the rules that govern the target, if any do.
func (s Scope) Prefix() (prefix string, governed bool) {
	for _, r := range s.rules {
		if r.right != reads {
			return r.prefix, true
		}
	}
	return "", false
}

// Sectioned reports whether some rule is for a section of the document.
func (s Scope) Sectioned() bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return r.section != "" })
}

// Personal reports whether the document has a section for each identity.
func (s Scope) Personal() bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return r.closes() && r.section == self })
}

// ChangedBy reports whether the role writes or appends to any part of the document.
func (s Scope) ChangedBy(role string) bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return r.closes() && r.role.Name == role })
}

// Changes reports whether some holder of the role writes or appends to the target.
func (s Scope) Changes(role string, t Target) bool {
	matches, _ := s.covering("", t)
	return slices.ContainsFunc(matches, func(m match) bool { return m.closes() && m.role.Name == role })
}

// Section returns the position among the target's headings of the one that decides
// who writes it, or -1. That is the innermost that a role writes by name. Failing
// that, where there is a section for each identity, it is the outermost but the title.
func (s Scope) Section(t Target) int { return s.section(t, titles(t.Headings)) }

func (s Scope) section(t Target, headings []title) int {
	for i, heading := range slices.Backward(headings) {
		if slices.ContainsFunc(s.rules, func(r *rule) bool { return r.closes() && s.applies(r, heading) }) {
			return i
		}
	}
	outermost := 0
	if t.Titled {
		outermost++
	}
	if outermost < len(headings) && s.Personal() {
		return outermost
	}
	return -1
}

// GoesBy reports whether the last of the target's headings has a say in who reads or writes what is under it.
func (s Scope) GoesBy(t Target) bool {
	last := len(t.Headings) - 1
	own := newTitle(t.Headings[last])
	return s.Section(t) == last || slices.ContainsFunc(s.rules, func(r *rule) bool { return s.applies(r, own) })
}

// applies reports whether a rule for a named section applies to a heading.
// Where a role writes or appends to that very heading, a rule that merely covers it opens it to no other role.
func (s Scope) applies(r *rule, heading title) bool {
	if r.section == "" || r.section == self || !r.title.covers(heading) {
		return false
	}
	return r.section == heading.folded || r.role == nil ||
		!slices.ContainsFunc(s.rules, func(other *rule) bool { return other.closes() && other.section == heading.folded })
}

// Joins reports whether a rule makes a heading, such as "1. Notes:", stand for the section that someone asks for.
func (s Scope) Joins(section, heading string) bool {
	if !s.Sectioned() {
		return false
	}
	asked, found := newTitle(section), newTitle(heading)
	return asked.covers(found) && slices.ContainsFunc(s.rules, func(r *rule) bool { return s.applies(r, asked) && s.applies(r, found) })
}

// match is a rule that covers a target for some identity.
type match struct {
	*rule
	own bool // it does for the one who asks
}

// covering returns the rules for the target, and the target as a refusal names it.
func (s Scope) covering(identity string, t Target) (found []match, named Target) {
	if !s.Sectioned() {
		t.Headings = nil
	}
	headings := titles(t.Headings)
	at := s.section(t, headings)
	for _, r := range s.rules {
		var under []title
		switch {
		case r.section == "":
			found = append(found, match{r, r.namesFor(identity, t)})
			continue
		case r.right == keptWhole || r.right == view || at < 0 && !r.closes():
			under = headings
		case at < 0:
		case r.closes():
			under = headings[at : at+1]
		default: // a heading put above another's section must not open it to a reader
			under = headings[at:]
		}
		switch {
		case r.section == self && len(under) > 0:
			name := Fold(identity)
			own := slices.ContainsFunc(under, func(heading title) bool { return heading.folded == name })
			found = append(found, match{r, own && r.namesFor(identity, t)})
		case slices.ContainsFunc(under, func(heading title) bool { return s.applies(r, heading) }):
			found = append(found, match{r, r.namesFor(identity, t)})
		}
	}
	if at >= 0 {
		t.Headings = t.Headings[:at+1]
	}
	return found, t
}

// Claim is one role's right to change a resource.
type Claim struct {
	Role     *Role
	Resource Resource
	Action   Action // Write or Append
}

// Claims returns the rights that roles have to change the document, a section of it, or the key.
func (s Scope) Claims() (claims []Claim) {
	for _, r := range s.rules {
		switch r.right {
		case writes:
			claims = append(claims, Claim{r.role, r.Resource, Write})
		case appends:
			claims = append(claims, Claim{r.role, r.Resource, Append})
		}
	}
	return claims
}

// Among returns the scope for actors who hold none but these roles. It answers
// them the same, and faster, since it leaves out what other roles merely read.
func (s Scope) Among(roles []*Role) Scope {
	s.rules = slices.DeleteFunc(slices.Clone(s.rules), func(r *rule) bool { return r.right == reads && !slices.Contains(roles, r.role) })
	return s
}

var (
	innermostBraces = regexp.MustCompile(`\{([^{},]*)[^{}]*\}`)
	characterClass  = regexp.MustCompile(`\[[!^]?.[^\]]*\]`)
)

// Example returns a target that stands for the whole resource. Its * and ? stay,
// since they match themselves and nothing narrower matches them.
func (r Resource) Example(identity string) Target {
	t := r.Target(identity)
	if t.Kind != Document {
		return t
	}
	t.Name = characterClass.ReplaceAllStringFunc(t.Name, memberOf)
	for innermostBraces.MatchString(t.Name) {
		t.Name = innermostBraces.ReplaceAllString(t.Name, "$1")
	}
	return t
}

func memberOf(class string) string {
	if g, err := pathglob.Parse("x" + strings.ToLower(class)); err == nil {
		for _, r := range strings.ToLower(class[1:]) + "_0az~" {
			if g.Match(pathglob.Path("x" + string(r))) {
				return string(r)
			}
		}
	}
	return class
}
