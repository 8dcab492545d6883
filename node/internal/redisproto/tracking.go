package redisproto

import "folkmoot/node/internal/op"

// Cache is a client's cache of keys, as its connection stands for it. Any goroutine may call its methods, and none waits.
type Cache interface {
	// Invalidate says that these keys have changed. It may keep names.
	Invalidate(names []string)
	// InvalidateAll says that nothing in the cache may be used.
	InvalidateAll()
	// Drop closes the connection, because it can no longer be told of every change.
	Drop()
}

// TrackingOptions say which changes a cache is told of.
type TrackingOptions struct {
	// Who reads through the cache. Changes made under its Signature are left out, if it has one.
	Who op.Principal
	// Prefixes, if there are any, choose the keys, whether or not they were read.
	Prefixes []string
}

// Tracker tells a member's caches of changes, in the order of the log. Keys go by name, in any database.
type Tracker interface {
	// Track begins to tell a cache of changes, or replaces its options.
	Track(Cache, TrackingOptions) error
	// Remember has the cache told once of the next change to each key. Call it before the keys are read, so
	// that no change can fall between the two. It returns those that were remembered already.
	Remember(c Cache, names [][]byte) (known []string)
	// Forget ends Track. No call to the cache follows it.
	Forget(Cache)
}

// Trackers are the trackers of each member.
var Trackers op.PerMember[Tracker]
