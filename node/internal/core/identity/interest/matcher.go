package interest

import (
	"maps"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// maxAliasNames bounds the interests that have aliases and their aliases, together.
const maxAliasNames = 2000

// Matcher compares interests as the team's policy says. The zero value knows no aliases and no priorities.
type Matcher struct{ compiled }

// compiled is the policy's aliases and priorities with every name stemmed, so that no call has to do it.
type compiled struct {
	Keys   map[string]string   `json:"keys"`   // by the stem of an alias
	Groups map[string][]string `json:"groups"` // stems, by key
	Places map[string]int      `json:"places"` // by key
}

var matchers = table.New[compiled]("interest.matcher")

// Current returns the matcher of the present policy.
func Current(tx *op.Tx) Matcher {
	c, _ := matchers.Peek(tx, "")
	return Matcher{c}
}

// Adopt makes Current follow a new policy, unless the policy contradicts itself.
func Adopt(tx *op.Tx, priorities []string, aliases map[string][]string) error {
	m := Matcher{compiled{map[string]string{}, map[string][]string{}, map[string]int{}}}
	heads := map[string]string{} // by stem
	for _, head := range slices.Sorted(maps.Keys(aliases)) {
		key := Stem(head)
		for _, name := range append([]string{head}, aliases[head]...) {
			stem := Stem(name)
			switch other, taken := heads[stem]; {
			case taken && other != head:
				return op.Invalid("aliases: %q is a name of both %q and %q; keep it under one, or merge the two", name, other, head)
			case len(heads) == maxAliasNames:
				return op.TooLarge("aliases has more than %d names", maxAliasNames)
			case !taken:
				heads[stem], m.Keys[stem], m.Groups[key] = head, key, append(m.Groups[key], stem)
			}
		}
	}
	for place, name := range priorities {
		if first, ranked := m.Rank(name); ranked {
			return op.Invalid("priorities: %q and %q are the same interest; rank it once", priorities[first], name)
		}
		m.Places[m.Key(name)] = place
	}
	matchers.Put(tx, "", m.compiled)
	return nil
}

// Key is equal for names that match by letter case, stem or alias.
func (m Matcher) Key(name string) string { return m.KeyOfStem(Stem(name)) }

// KeyOfStem is Key for what Stem has returned. Stemming it again could change it.
func (m Matcher) KeyOfStem(stem string) string {
	if key, ok := m.Keys[stem]; ok {
		return key
	}
	return stem
}

// Stems returns the stems of every name that matches this one.
func (m Matcher) Stems(name string) []string {
	key := m.Key(name)
	if group, ok := m.Groups[key]; ok {
		return slices.Clone(group)
	}
	return []string{key}
}

// Rank returns the interest's place in the team's priorities, from 0.
func (m Matcher) Rank(name string) (place int, ranked bool) {
	place, ranked = m.Places[m.Key(name)]
	return place, ranked
}

// Distinct returns the first spelling of each interest, in order. It never returns nil.
func (m Matcher) Distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(append([]string{}, names...), func(name string) bool {
		key := m.Key(name)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// Common returns those of the names that match one of the others. It never returns nil.
func (m Matcher) Common(names, others []string) []string { return m.sift(names, others, true) }

// Without returns those of the names that match none of the others. It never returns nil.
func (m Matcher) Without(names, others []string) []string { return m.sift(names, others, false) }

func (m Matcher) sift(names, others []string, matching bool) []string {
	keys := map[string]bool{}
	for _, name := range others {
		keys[m.Key(name)] = true
	}
	return slices.DeleteFunc(append([]string{}, names...), func(name string) bool { return keys[m.Key(name)] != matching })
}
