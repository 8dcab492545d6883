package export

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

type verdict uint8

const (
	absent   verdict = iota
	withheld         // it, or what it is part of, is about another person too
	chosen
)

// choice finds the records of one subject, agent and so on. It keeps their keys, and none of their values.
type choice struct {
	*manifest
	only     op.Label // the one subject that a record may have, if that matters
	verdicts map[table.Ref]verdict
	wanted   map[table.Ref]bool // for their own sake, and not as another's whole
}

// choose returns the records that a target covers and those that they are part of, wholes first, and how many it withholds.
func (m *manifest) choose(t selector.Target, shared bool) (iter.Seq[table.Ref], int) {
	c := choice{manifest: m, verdicts: map[table.Ref]verdict{}, wanted: map[table.Ref]bool{}}
	if t.Kind == "subject" && !shared {
		c.only = t.Label
	}
	for _, label := range t.Labels {
		for ref := range table.Covered(m.tx, label) {
			c.wantStored(ref)
		}
		for _, exporter := range m.exporters {
			if exporter.Named == nil || exporter.Excerpts && c.only == "" {
				continue
			}
			if key, ok := exporter.Named(label); ok {
				c.want(table.Ref{Table: exporter.Table, Key: key})
			}
		}
	}

	var refs []table.Ref
	kept := 0
	for ref, v := range c.verdicts {
		if v == chosen {
			refs = append(refs, ref)
		} else if v == withheld && c.wanted[ref] {
			kept++
		}
	}
	slices.SortFunc(refs, func(a, b table.Ref) int {
		return cmp.Or(cmp.Compare(m.places[a.Table], m.places[b.Table]), strings.Compare(a.Key, b.Key))
	})
	return slices.Values(refs), kept
}

func (c *choice) wantStored(ref table.Ref) {
	exporter := c.of(ref.Table)
	ok := exporter != nil && !exporter.OnlyInFull
	if ok && exporter.Address != nil {
		ref.Key, ok = exporter.Address(c.tx, ref.Key)
	}
	if ok {
		c.want(ref)
	}
}

func (c *choice) want(ref table.Ref) {
	if c.of(ref.Table).Inner {
		item, _ := c.first(ref)
		ref = item.Parent
	}
	if c.judge(ref) == withheld {
		c.wanted[ref] = true
	}
}

func (c *choice) judge(ref table.Ref) (v verdict) {
	if known, ok := c.verdicts[ref]; ok {
		return known
	}
	switch item, found := c.first(ref); {
	case !found || !c.stands(item.Parent):
	case c.aboutOthers(item):
		v = withheld
	case item.Parent != table.Ref{}:
		v = c.judge(item.Parent)
	default:
		v = chosen
	}
	c.verdicts[ref] = v
	return v
}

func (c *choice) aboutOthers(item table.Item) bool {
	if c.only == "" {
		return false
	}
	if slices.ContainsFunc(item.Labels, func(l op.Label) bool { return l.IsSubject() && l.Compare(c.only) != 0 }) {
		return true
	}
	for ref := range partsOf(item) {
		if part, _ := c.first(ref); c.aboutOthers(part) {
			return true
		}
	}
	return false
}
