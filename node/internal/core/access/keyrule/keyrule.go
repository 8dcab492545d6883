// Package keyrule keeps the rules that narrow who may use which Redis keys.
// Package keyspace enforces them.
package keyrule

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the key rule operations.
var Feature = op.Feature{Rows: []*op.Row{setOp, listOp, removeOp}}

const maxRules = 1000

// Rules is every rule. It is shared, and never modified.
type Rules struct {
	All []tiers.KeyRule `json:"rules"` // by prefix
	// Borrowed say whom keys are about too, but only while a restore repeats an erasure that went by them.
	Borrowed []tiers.KeyRule `json:"borrowed,omitempty"`
	// WithSubject are those that say whom a key is about.
	WithSubject []tiers.KeyRule `json:"-"`
	lengths     []int           // that prefixes have, so that a lookup does not grow with the number of rules
	starts      [256]bool       // the bytes that a covered key can start with, so that most keys need no lookup
}

// All rules are one record, so that a command consults them in one lookup.
var stored = table.New[Rules]("keyrule")

// Prepare implements table.Preparer.
func (r *Rules) Prepare() error {
	for _, rule := range r.All {
		r.lengths = append(r.lengths, len(rule.Prefix))
		for b := range r.starts {
			r.starts[b] = r.starts[b] || rule.Prefix == "" || rule.Prefix[0] == byte(b)
		}
		if rule.Subject != "" {
			r.WithSubject = append(r.WithSubject, rule)
		}
	}
	r.WithSubject = append(r.WithSubject, r.Borrowed...)
	slices.Sort(r.lengths)
	r.lengths = slices.Compact(r.lengths)
	return nil
}

func store(tx *op.Tx, all []tiers.KeyRule) {
	slices.SortFunc(all, func(a, b tiers.KeyRule) int { return strings.Compare(a.Prefix, b.Prefix) })
	stored.Put(tx, "", Rules{All: all})
}

// Borrow puts other rules in the place of those that are borrowed.
func Borrow(tx *op.Tx, rules []tiers.KeyRule) {
	if now := Current(tx); !slices.Equal(now.Borrowed, rules) {
		stored.Put(tx, "", Rules{All: now.All, Borrowed: rules})
	}
}

// Seed is a founding step that gives a new cluster its first rules.
func Seed(rules ...tiers.KeyRule) func(*op.Tx) {
	return func(tx *op.Tx) { store(tx, slices.Concat(Current(tx).All, rules)) }
}

var (
	none    = &Rules{}
	inForce = table.AsSetting(stored, "")
)

// Current returns the rules in force.
func Current(tx *op.Tx) *Rules {
	return cmp.Or(inForce.Get(tx), none)
}

// Changed reports whether an entry has changed the rules.
func Changed(effects op.Effects) bool { return stored.AnyChanged(effects) }

func (r *Rules) find(prefix string) (int, bool) {
	return slices.BinarySearchFunc(r.All, prefix, func(rule tiers.KeyRule, prefix string) int { return strings.Compare(rule.Prefix, prefix) })
}

// Covering yields the rules for a key, from the shortest prefix to the longest.
func (r *Rules) Covering(key string) iter.Seq[tiers.KeyRule] {
	return func(yield func(tiers.KeyRule) bool) {
		if key != "" && !r.starts[key[0]] {
			return
		}
		for _, n := range r.lengths {
			if n > len(key) {
				return
			}
			if i, ok := r.find(key[:n]); ok && !yield(r.All[i]) {
				return
			}
		}
	}
}

func (r *Rules) without(prefix string) []tiers.KeyRule {
	return slices.DeleteFunc(slices.Clone(r.All), func(rule tiers.KeyRule) bool { return rule.Prefix == prefix })
}

var setOp = op.Write(op.Spec{
	Name: "keyrule.set",
	Help: "Set the rule for the Redis keys that start with a prefix, in every database. Commands on them are audited.",
	Tier: tiers.Steward, Human: true, Resource: "keyrule:prefix",
}, set)

type named struct {
	Prefix *string `json:"prefix" max:"1024" help:"what the keys start with: plain text, not a pattern"`
}

type setInput struct {
	named
	Read      tiers.Tier `json:"read,omitempty" choices:"observer,contributor,validator,steward" help:"the tier that may read them"`
	Write     tiers.Tier `json:"write,omitempty" choices:"contributor,validator,steward" help:"the tier that may write them"`
	Delete    tiers.Tier `json:"delete,omitempty" choices:"contributor,validator,steward" help:"the tier that may delete them (default as for write); with owner_only, that may delete another's"`
	OwnerOnly bool       `json:"owner_only,omitempty" help:"let only a key's creator change it"`
	Subject   string     `json:"subject,omitempty" max:"256" help:"a template for the rest of the name that says whom a key is about, such as {subject}:*"`

	GrantToCreate bool `json:"grant_to_create,omitempty" help:"with subject, let only those who have a grant create a key, so that no write tells others which names are taken"`
}

type applied struct {
	tiers.KeyRule
	Warning string `json:"warning,omitempty"`
}

func set(tx *op.Tx, in setInput) (applied, error) {
	return put(tx, tiers.KeyRule{
		Prefix: *in.Prefix, Read: in.Read, Write: in.Write, Delete: in.Delete, OwnerOnly: in.OwnerOnly, Subject: in.Subject,
		GrantToCreate: in.GrantToCreate,
	})
}

func put(tx *op.Tx, rule tiers.KeyRule) (applied, error) {
	out, rules := applied{KeyRule: rule}, Current(tx)
	if err := rule.CheckSubject(); err != nil {
		return out, op.Invalid("subject is not a template for the rest of a key's name: %v", err)
	}
	if rule.GrantToCreate && rule.Subject == "" {
		return out, op.Invalid("grant_to_create is for keys that are about people; give subject too")
	}
	others := rules.without(rule.Prefix)
	if len(others) >= maxRules {
		return out, op.TooLarge("there are %d key rules, which is the limit; cover several with a shorter prefix", maxRules)
	}
	var earlier tiers.KeyRule
	var before any // nil for a new rule
	if i, found := rules.find(rule.Prefix); found {
		earlier, before = rules.All[i], rules.All[i]
	}
	tx.Explain("", op.Changes(before, rule, "prefix")...)
	switch {
	case strings.HasSuffix(rule.Prefix, "*"):
		out.Warning = "A prefix is plain text, so this rule covers only keys with a * in that place. You may want it without the *."
	case earlier.Subject != "" && rule.Subject == "":
		out.Warning = "The rule had the subject " + earlier.Subject + " and now has none, so reading its keys needs no grant."
	}
	return out, replace(tx, append(others, rule), rule.Subject != earlier.Subject)
}

func replace(tx *op.Tx, all []tiers.KeyRule, subjectsChange bool) error {
	if subjectsChange {
		return storeNewSubjects(tx, all)
	}
	store(tx, all)
	return nil
}

var removeOp = op.Write(op.Spec{
	Name: "keyrule.remove",
	Help: "Remove the rule for a prefix.",
	Tier: tiers.Steward, Human: true, Resource: "keyrule:prefix",
}, func(tx *op.Tx, in named) (tiers.KeyRule, error) {
	rules := Current(tx)
	i, ok := rules.find(*in.Prefix)
	if !ok {
		return tiers.KeyRule{}, op.NotFound("there is no key rule for %q; keyrule.list shows them", *in.Prefix)
	}
	tx.Explain("", op.Changes(rules.All[i], nil, "prefix")...)
	return rules.All[i], replace(tx, rules.without(*in.Prefix), rules.All[i].Subject != "")
})

var listOp = op.Read(op.Spec{
	Name: "keyrule.list",
	Help: "List the key rules.",
	Tier: tiers.Steward, Human: true, Resource: "keyrule",
}, func(tx *op.Tx, page op.Page) (op.List[tiers.KeyRule], error) {
	return op.Collect(tx, page, func(yield func(string, tiers.KeyRule) bool) {
		for _, rule := range Current(tx).All {
			// The mark keeps the cursor of an empty prefix from meaning the end.
			if cursor := ">" + rule.Prefix; cursor > page.After && !yield(cursor, rule) {
				return
			}
		}
	}, nil), nil
})

func init() {
	table.AddExport("keyrule", table.Export{First: true}, table.Form[tiers.KeyRule]{
		Keys: prefixes,
		Key:  func(rule tiers.KeyRule) string { return rule.Prefix },
		Get: func(tx *op.Tx, prefix string) (tiers.KeyRule, bool) {
			if i, found := Current(tx).find(prefix); found {
				return Current(tx).All[i], true
			}
			return tiers.KeyRule{}, false
		},
		Put: func(tx *op.Tx, _ string, rule tiers.KeyRule, _ op.Instant) error {
			_, err := put(tx, rule)
			return err
		},
	})
}

// Whole points to the first rule that gives a key a subject, or is zero. An export
// of the key brings that along, or the key would be open to all where it is imported.
func (r *Rules) Whole(key string) table.Ref {
	for rule := range r.Covering(key) {
		if SubjectOf(rule, key) != "" {
			return stored.Ref(rule.Prefix)
		}
	}
	return table.Ref{}
}

func prefixes(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, rule := range Current(tx).All {
			if !yield(rule.Prefix) {
				return
			}
		}
	}
}
