package identity

import (
	"strings"

	"folkmoot/node/internal/op"
)

// RightsChanges says whose rights an entry of the log may have changed.
type RightsChanges struct {
	// named have changed themselves. Of the others, it is someone whom they spawned.
	named, ancestors map[string]bool
}

// RightsChangesIn reads an entry's events, and its changes too, since an import or an erasure of an identity has no event.
func RightsChangesIn(effects op.Effects) RightsChanges {
	c := RightsChanges{named: map[string]bool{}, ancestors: map[string]bool{}}
	for _, event := range effects.Events {
		if name, ok := strings.CutPrefix(event.Topic, RightsTopic("")); ok {
			c.named[name] = true
		}
	}
	for name := range accounts.Changed(effects) {
		c.named[name] = true
	}
	for name := range spawned.Changed(effects) {
		c.named[name] = true
	}
	for name := range c.named {
		c.ancestors[op.Author(name)] = true
	}
	return c
}

// Any reports whether anyone's rights may have changed.
func (c RightsChanges) Any() bool { return len(c.named) > 0 }

// Concern reports whether a principal's may have. Default's topic announces the policy, which concerns everyone.
// A spawned identity depends on each of its ancestors, whom its name does not tell from their other descendants.
func (c RightsChanges) Concern(who op.Principal) bool {
	return c.named[Everyone] || c.named[Default] || c.named[who.Name] || isSpawned(who.Name) && c.ancestors[op.Author(who.Name)]
}
