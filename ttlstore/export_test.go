package ttlstore

// Versions counts the records that the store keeps in memory for a name that exists.
func (s *Store) Versions(name string) (count int) {
	found, _ := names(s.state.Load()).Get(name)
	for v := found.newest.Load(); v != nil; v = v.older.Load() {
		count++
	}
	return count
}

// SortedAsAtAStart shows the sort by itself. A start would hide a wrong order, since the tree takes any, only more slowly.
func SortedAsAtAStart(names []string) (sorted []string) {
	items := make([]sortItem, len(names))
	for i, name := range names {
		items[i].slot = slotOf(Record{Name: name})
	}
	sortByName(items, make([]sortItem, len(items)), 0)
	for _, item := range items {
		sorted = append(sorted, item.slot.name())
	}
	return sorted
}

// LosePatches removes every patch from the file of a store that is open.
func LosePatches(s *Store) error {
	return s.state.Load().file.update(func(w *writer) error {
		for _, p := range w.packs {
			w.delete(patchesBucket, p.last)
		}
		return nil
	})
}
