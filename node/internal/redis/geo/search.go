package geo

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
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

// parse reads the words after the set's key.
func (s *search) parse(args [][]byte) (err error) {
	switch s.around {
	case aroundPoint:
		err, args = cmp.Or(s.centerOnPoint(args), s.parseCircle(args[2:])), args[4:]
	case aroundMember:
		if s.set.Exists() { // if not, Redis does not look at the radius either
			err = cmp.Or(s.centerOnMember(args[0]), s.parseCircle(args[1:]))
		}
		args = args[3:]
	}
	for err == nil && len(args) > 0 {
		var used int
		used, err = s.parseOption(command.Option(args[0]), args[1:])
		args = args[1+used:]
	}
	if err != nil {
		return err
	}
	return s.check()
}

// parseOption returns how many of the words that follow the option belong to it.
func (s *search) parseOption(option string, rest [][]byte) (used int, err error) {
	byOptions := s.around == aroundOption
	mayCenter := byOptions && cmp.Or(s.centerOption, option) == option
	mayShape := byOptions && cmp.Or(s.shapeOption, option) == option
	switch {
	case option == "withdist":
		s.withDistance = true
	case option == "withhash":
		s.withHash = true
	case option == "withcoord":
		s.withCoordinates = true
	case option == "any":
		s.any = true
	case option == "asc":
		s.order = 1
	case option == "desc":
		s.order = -1
	case option == "count" && len(rest) >= 1:
		if s.count, err = command.Int(rest[0]); err == nil && s.count <= 0 {
			err = op.Invalid("COUNT must be > 0")
		}
		return 1, err
	case option == "storedist" && s.stores && byOptions:
		s.storeDistance = true
	case (option == "store" || option == "storedist") && s.stores && !byOptions && len(rest) >= 1:
		s.destination, s.storeDistance = &rest[0], option == "storedist"
		return 1, nil
	case option == "frommember" && mayCenter && len(rest) >= 1:
		s.centerOption = option
		return 1, s.centerOnMember(rest[0])
	case option == "fromlonlat" && mayCenter && len(rest) >= 2:
		s.centerOption = option
		return 2, s.centerOnPoint(rest)
	case option == "byradius" && mayShape && len(rest) >= 2:
		s.shapeOption = option
		return 2, s.parseCircle(rest)
	case option == "bybox" && mayShape && len(rest) >= 3:
		s.shapeOption = option
		return 3, s.parseBox(rest)
	default:
		return 0, command.ErrSyntax
	}
	return 0, nil
}

// check refuses options that do not go together.
func (s *search) check() error {
	byOptions, name := s.around == aroundOption, "GEOSEARCH"
	if !byOptions {
		name = "STORE option in GEORADIUS"
	} else if s.stores {
		name = "GEOSEARCHSTORE"
	}
	switch {
	case s.destination != nil && s.detailed():
		return op.Invalid("%s is not compatible with WITHDIST, WITHHASH and WITHCOORD options", name)
	case byOptions && s.centerOption == "":
		return op.Invalid("exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", name)
	case byOptions && s.shapeOption == "":
		return op.Invalid("exactly one of BYRADIUS and BYBOX can be specified for %s", name)
	case s.any && s.count == 0:
		return op.Invalid("the ANY argument requires COUNT argument")
	}
	return nil
}

func (s *search) centerOnPoint(args [][]byte) (err error) {
	s.area.center, err = parsePoint(args[0], args[1])
	return err
}

func (s *search) centerOnMember(member []byte) error {
	center, found := locate(s.set, member)
	if !found && s.set.Exists() {
		return op.Invalid("could not decode requested zset member")
	}
	s.area.center = center
	return nil
}

func (s *search) parseCircle(args [][]byte) error {
	radius, err := command.Float(args[0])
	switch {
	case err != nil:
		return op.Invalid("need numeric radius")
	case radius < 0:
		return op.Invalid("radius cannot be negative")
	}
	s.unit, err = parseUnit(args[1])
	s.area.halfWidth, s.area.halfHeight = radius*s.unit, radius*s.unit
	return err
}

func (s *search) parseBox(args [][]byte) (err error) {
	width, widthErr := command.Float(args[0])
	height, heightErr := command.Float(args[1])
	switch {
	case widthErr != nil:
		return op.Invalid("need numeric width")
	case heightErr != nil:
		return op.Invalid("need numeric height")
	case width < 0 || height < 0:
		return op.Invalid("height or width cannot be negative")
	}
	s.unit, err = parseUnit(args[2])
	s.area.box, s.area.halfWidth, s.area.halfHeight = true, width*s.unit/2, height*s.unit/2
	return err
}
