package contract

import "slices"

// right is what one rule says of a resource.
type right uint8

const (
	reads right = iota
	appends
	writes
	keptWhole // append_only
	view
)

type rule struct {
	Resource
	right right
	role  *Role // nil for keptWhole and view
}

func (r *rule) closes() bool { return r.right == appends || r.right == writes }

// index finds rules by their literal prefix, so that a lookup does not grow with their number.
type index struct {
	byPrefix map[string][]*rule
	lengths  []int // that prefixes have
}

func (c *Contract) rules() (all []*rule) {
	add := func(resources []Resource, right right, role *Role) {
		for _, resource := range resources {
			all = append(all, &rule{resource, right, role})
		}
	}
	for _, role := range c.roles {
		add(role.Writes, writes, role)
		add(role.Appends, appends, role)
		add(role.Reads, reads, role)
	}
	add(c.appendOnly, keptWhole, nil)
	add(c.views, view, nil)
	return all
}

func newIndexes(rules []*rule) (all [kindCount]index) {
	for _, r := range rules {
		x := &all[r.kind]
		if x.byPrefix == nil {
			x.byPrefix = map[string][]*rule{}
		}
		x.byPrefix[r.prefix] = append(x.byPrefix[r.prefix], r)
		if at, found := slices.BinarySearch(x.lengths, len(r.prefix)); !found {
			x.lengths = slices.Insert(x.lengths, at, len(r.prefix))
		}
	}
	return all
}

// indexed returns the target's name as the prefixes of rules spell it.
func (t Target) indexed() string {
	if t.Kind == Document {
		return string(t.path()) + "/"
	}
	return t.Name
}

// naming returns the rules for the target's document or key, whatever section they are for.
func (c *Contract) naming(t Target) (found []*rule) {
	x, name := &c.indexes[t.Kind], t.indexed()
	for _, n := range x.lengths {
		if n > len(name) {
			break
		}
		for _, r := range x.byPrefix[name[:n]] {
			if r.names(t) {
				found = append(found, r)
			}
		}
	}
	return found
}

// KeyPrefixes returns, in order, what the keys that the contract governs start with.
func (c *Contract) KeyPrefixes() []string { return slices.Clone(c.keyPrefixes) }
