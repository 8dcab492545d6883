package lock

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// link is a request that the caller's would wait for, directly or through others.
type link struct {
	waiter
	from *link  // the request that it holds up, or nil for the caller's own
	lock string // by which its agent does so, or "" if it is only ahead in line
}

// deadlock explains how a request would come to wait for a lock of its own agent's, or returns "".
// It follows locks to their holders' requests, and requests to those ahead of them. An identity's wait for its own lock is
// no deadlock, since it may be two processes. A search that passes the bound on comparisons finds nothing.
func deadlock(tx *op.Tx, w waiter) string {
	if !anyoneWaits(tx) || locks.CountLeasedTo(tx, w.Agent) == 0 {
		return ""
	}
	s := search{comparer: comparer{tx: tx}, agent: w.Agent}
	s.seen, s.holders, s.asked = map[string]bool{}, map[string]bool{}, map[string][]string{}
	for s.links = []*link{{waiter: w}}; len(s.links) > 0 && s.err == nil; s.links = s.links[1:] {
		at := s.links[0]
		areas := at.areas()
		if own, closed := s.followLocks(at, areas); closed {
			return at.explain(tx, own)
		}
		for _, next := range s.ahead(at.waiter, areas, func(id string) bool { return !s.seen[id] }) {
			s.follow(link{next, at, ""})
		}
	}
	return ""
}

// search is the state of deadlock.
type search struct {
	comparer
	agent   string
	links   []*link
	seen    map[string]bool     // of waiters' ids
	holders map[string]bool     // whose requests have been followed
	asked   map[string][]string // the agents for whom followLocks has run, by what they want
}

func (s *search) follow(l link) {
	if !s.seen[l.id()] {
		s.seen[l.id()], s.links = true, append(s.links, &l)
	}
}

// followLocks adds the requests of those whose locks are in a link's way. It stops at a lock of the agent's own.
func (s *search) followLocks(at *link, areas []pathglob.Area) (own overlap, closed bool) {
	// Each run leaves out only one agent's locks, so two have found all that a third could.
	asked := s.asked[at.wants()]
	if len(asked) == 2 || slices.Contains(asked, at.Agent) {
		return own, false
	}
	s.asked[at.wants()] = append(asked, at.Agent)
	unseen := func(holder string) bool { return holder != at.Agent && !s.holders[holder] }
	for o, r := range s.locksOver(areas, modeOf(at.Shared), unseen) {
		if r.Holder == s.agent {
			return o, true
		}
		s.holders[r.Holder] = true
		for _, id := range waitersOf.Entries(s.tx, table.Only(r.Holder)) {
			if next, _ := waiters.GetUnchecked(s.tx, id); !next.Absent {
				s.follow(link{next, at, r.ID})
			}
		}
	}
	return own, false
}

// explain is given the last link, and where it meets the caller's lock. It names nobody unless the caller may read every link.
func (l *link) explain(tx *op.Tx, own overlap) string {
	var names []string
	for at := l; at.from != nil; at = at.from {
		if _, readable := waiters.Visit(tx, at.id()); !readable || at.lock != "" && !locks.MayRead(tx, at.lock) {
			names = []string{"someone"}
			break
		}
		names = append(names, at.Agent)
	}
	slices.Reverse(names)
	locks.Get(tx, own.id) // for the audit trail
	return fmt.Sprintf("waiting would be a deadlock, in which you wait for each other: you for %s, who waits for your %s (%s); "+
		"release that, and then ask for all your paths in one call", strings.Join(slices.Compact(names), ", who waits for "), own.held, own.id)
}
