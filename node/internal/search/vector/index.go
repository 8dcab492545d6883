package vector

import "slices"

// Index holds vectors by slot, a number that its user gives to each document. A slot has at most one vector for each model.
// The zero value is empty. It has no lock: reads may run together, but not with a write.
type Index struct {
	spaces map[space]*matrix
	places map[string]map[uint32]place // by model and slot
}

// place is where a slot's vector is.
type place struct{ size, row int32 }

// Filter is a bitmap of slots: slot s passes if bit s%64 of word s/64 is set. A nil Filter passes every slot.
type Filter []uint64

func (f Filter) passes(slot uint32) bool {
	return f == nil || int(slot/64) < len(f) && f[slot/64]>>(slot%64)&1 != 0
}

// Put copies a vector into a slot, in the place of any of the same model.
func (x *Index) Put(slot uint32, v *Vector) {
	x.RemoveModel(slot, v.model)
	if x.spaces == nil {
		x.spaces, x.places = map[space]*matrix{}, map[string]map[uint32]place{}
	}
	if x.spaces[v.space] == nil {
		x.spaces[v.space] = &matrix{size: v.size}
	}
	if x.places[v.model] == nil {
		x.places[v.model] = map[uint32]place{}
	}
	x.places[v.model][slot] = place{int32(v.size), int32(x.spaces[v.space].add(slot, v))}
}

// Remove forgets a slot's vectors.
func (x *Index) Remove(slot uint32) {
	for model := range x.places {
		x.RemoveModel(slot, model)
	}
}

// RemoveModel forgets a slot's vector of one model.
func (x *Index) RemoveModel(slot uint32, model string) {
	places := x.places[model]
	p, found := places[slot]
	if !found {
		return
	}
	s := space{model, int(p.size)}
	moved := x.spaces[s].remove(int(p.row))
	places[moved] = p
	delete(places, slot)
	if x.spaces[s].rows == 0 {
		delete(x.spaces, s)
	}
	if len(places) == 0 {
		delete(x.places, model)
	}
}

// Sizes returns, in order, the sizes of a model's vectors in the slots that pass.
func (x *Index) Sizes(model string, f Filter) (sizes []int) {
	anyPasses := func(b *block) bool { return slices.ContainsFunc(b.slots, f.passes) }
	for s, m := range x.spaces {
		if s.model == model && slices.ContainsFunc(m.blocks, anyPasses) {
			sizes = append(sizes, s.size)
		}
	}
	slices.Sort(sizes)
	return sizes
}

// Cosine compares q with a slot's vector. It reports false if the slot has none of q's model and size.
func (x *Index) Cosine(slot uint32, q *Vector) (cosine float64, ok bool) {
	b, row := x.locate(slot, q)
	if b == nil {
		return 0, false
	}
	return b.cosine(row, q), true
}

// locate returns the block and row of a slot's vector that can be compared with q, or nil.
func (x *Index) locate(slot uint32, q *Vector) (*block, int) {
	p, found := x.places[q.model][slot]
	if !found || int(p.size) != q.size {
		return nil, 0
	}
	return x.spaces[q.space].locate(int(p.row))
}
