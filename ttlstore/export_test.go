package ttlstore

// Versions counts the records that the store keeps in memory for a name that exists.
func (s *Store) Versions(name string) (count int) {
	found, _ := names(s.state.Load()).Get(name)
	for v := found.newest.Load(); v != nil; v = v.older.Load() {
		count++
	}
	return count
}
