package lock

import (
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"folkmoot/node/internal/op"
	"folkmoot/tiers/pathglob"
)

// A waiter is woken only when a path is freed above or below its own. Each
// folder has two topics for that: one for a path at it, one for any within it.
const (
	topicAt     = "lock.at/"
	topicWithin = "lock.within/"
	// topicDepth bounds the topics of one path. Deeper folders share their ancestor's.
	topicDepth = 8
)

func awaitedTopics(globs []pathglob.Glob) []string { return topics(globs, topicAt, topicWithin) }

// wakeWaiters runs when a lock changes. If that frees its paths, every waiter
// nearby gets a turn, since one that is still refused says nothing of the next.
func wakeWaiters(tx *op.Tx, was, now *record) {
	if was == nil || was.Lost || now != nil && !now.Lost {
		return
	}
	for _, topic := range topics(was.globs(), topicWithin, topicAt) {
		tx.EmitToAll(topic)
	}
}

// topics names one topic for each folder on the way to a glob, and another for the last of them.
func topics(globs []pathglob.Glob, onTheWay, last string) []string {
	var names []string
	for _, g := range globs {
		prefix, _ := g.Prefix()
		folder := "" // the root
		names = append(names, onTheWay+folder)
		for i, depth := 0, 0; i < len(prefix) && depth < topicDepth; i++ {
			if prefix[i] == '/' {
				folder, depth = strconv.FormatUint(xxhash.Sum64String(prefix[:i]), 36), depth+1
				names = append(names, onTheWay+folder)
			}
		}
		names = append(names, last+folder)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
