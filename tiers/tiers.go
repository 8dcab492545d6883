// Package tiers decides who may do what. It is pure: the caller looks up the
// facts, and every door gets the same answer.
package tiers

import (
	"fmt"
	"strings"
)

// Tier is a level of trust. Each includes those below it.
type Tier uint8

// The tiers, in rising order. These numbers are stored.
const (
	None        Tier = iota // may do nothing
	Observer                // reads
	Contributor             // also writes
	Validator               // also validates
	Steward                 // also administers
)

var names = [...]string{"none", "observer", "contributor", "validator", "steward"}

// Parse reads a tier's name in any letter case.
func Parse(name string) (Tier, error) {
	for tier, known := range names {
		if strings.EqualFold(name, known) {
			return Tier(tier), nil
		}
	}
	return None, fmt.Errorf("%.40q is not a tier: use observer, contributor, validator or steward", name)
}

// String returns the tier's name.
func (t Tier) String() string {
	if int(t) < len(names) {
		return names[t]
	}
	return fmt.Sprintf("tier %d", t)
}

// MarshalText implements encoding.TextMarshaler.
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Tier) UnmarshalText(name []byte) (err error) {
	*t, err = Parse(string(name))
	return err
}

// Subject is someone who asks to act.
type Subject struct {
	Name  string
	Tier  Tier
	Human bool
}

// Need is what an action demands of a subject.
type Need struct {
	Tier  Tier
	Human bool
}

// Check returns nil if who may take the named action. Otherwise the error
// states the rule and the route that is open.
func (n Need) Check(who Subject, action string) error {
	switch {
	case n.Human && !who.Human:
		return fmt.Errorf("%s needs a human %s, and %s is an agent; ask a person to do it", action, n.Tier, who.Name)
	case who.Tier < n.Tier:
		return fmt.Errorf("%s needs the %s tier, and %s has %s; ask someone who has it, or a human steward to raise yours with identity.update",
			action, n.Tier, who.Name, who.Tier)
	}
	return nil
}
