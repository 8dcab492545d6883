package geo

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/zsets"
)

// form is what sets the six search commands apart.
type form struct {
	around around
	stores bool
}

// around is what the words after the key give as a circle's center.
type around uint8

const (
	aroundOption around = iota // nothing: options give the center and the shape
	aroundPoint
	aroundMember
)

// search is the arguments of a search command.
type search struct {
	form
	set  zsets.Set
	area area
	unit float64 // in meters

	// centerOption and shapeOption are the options that gave those.
	centerOption, shapeOption string

	order int   // of distance: 1 for nearest first, -1 for farthest, 0 for none
	count int64 // zero for all
	any   bool  // the first count found will do

	withDistance, withHash, withCoordinates bool

	destination   *[]byte
	storeDistance bool
}

// match is a member in the area.
type match struct {
	zsets.Entry
	meters float64
}

func (f form) run(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s, event := search{form: f}, keyspace.Event("georadiusstore")
	if f.stores && f.around == aroundOption {
		s.destination, args, event = &args[0], args[1:], "geosearchstore"
	}
	s.set = zsets.Read(tx, args[0])
	if err := s.parse(args[1:]); err != nil {
		return nil, err
	}
	matches := s.find()
	if s.order == 0 && s.count > 0 && !s.any {
		s.order = 1
	}
	if s.order != 0 {
		slices.SortStableFunc(matches, func(a, b match) int { return s.order * cmp.Compare(a.meters, b.meters) })
	}
	if s.count > 0 {
		matches = matches[:min(int64(len(matches)), s.count)]
	}
	if s.destination != nil {
		return zsets.Store(tx, *s.destination, event, s.entries(matches))
	}
	items := make(reply.Array, len(matches))
	for i, m := range matches {
		items[i] = s.show(m)
	}
	return items, nil
}

func (s *search) find() (matches []match) {
	for _, c := range s.area.cells() {
		for e := range s.set.Scored(c.scores()) {
			if meters, inside := s.area.measure(pointOf(e.Score)); inside {
				matches = append(matches, match{e, meters})
			}
			if s.any && int64(len(matches)) == s.count {
				return matches
			}
		}
	}
	return matches
}

func (s *search) entries(matches []match) []zsets.Entry {
	entries := make([]zsets.Entry, len(matches))
	for i, m := range matches {
		if entries[i] = m.Entry; s.storeDistance {
			entries[i].Score = m.meters / s.unit
		}
	}
	return entries
}

func (s *search) detailed() bool { return s.withDistance || s.withHash || s.withCoordinates }

func (s *search) show(m match) reply.Reply {
	if !s.detailed() {
		return reply.Text(m.Member)
	}
	item := reply.Array{reply.Text(m.Member)}
	if s.withDistance {
		item = append(item, fourDecimals(m.meters/s.unit))
	}
	if s.withHash {
		item = append(item, reply.Int(m.Score))
	}
	if s.withCoordinates {
		item = append(item, pointOf(m.Score).coordinates())
	}
	return item
}
