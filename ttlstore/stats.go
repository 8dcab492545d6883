package ttlstore

// storedOverheadBytes is about what a record takes in the file beyond its name and value.
const storedOverheadBytes = 160

func (r *Record) footprint() int64 {
	return int64(len(r.Name) + r.Size + r.Header.footprint() + storedOverheadBytes)
}

// Bytes is about how much the records take on disk, without the journal and
// free pages. It is the same for any two stores that hold the same records.
func (v *View) Bytes() int64 { return v.state.bytes }

// Stats are figures for monitoring.
type Stats struct {
	Records    int
	CacheBytes int64
	// CacheHits and CacheMisses count the reads of values that a checkpoint had written.
	CacheHits, CacheMisses uint64
	// CleanerSteps counts the transactions that have rewritten packs.
	CleanerSteps uint64
}

// Stats returns the store's figures.
func (s *Store) Stats() Stats {
	return Stats{
		Records: names(s.state.Load()).Len(), CacheBytes: s.cache.policy.MaxCost() - s.cache.policy.RemainingCost(),
		CacheHits: s.cache.hits.Load(), CacheMisses: s.cache.misses.Load(), CleanerSteps: s.cleanerSteps.Load(),
	}
}
