package streams

// unknown is a count that deletions, or an arbitrary id, have made it impossible to tell.
const unknown = -1

// census is what a group's progress is reckoned from, without visiting entries.
type census struct {
	first, last, maxDeleted id
	length, added           int64
}

func (s *stream) census() census {
	first, _ := s.ends(entries)
	return census{first: first, last: s.last, maxDeleted: s.maxDeleted, length: s.length(), added: s.added}
}

func (c census) hasGapsFrom(i id) bool {
	return c.length > 0 && c.maxDeleted != minID && !c.maxDeleted.before(i)
}

// addedUpTo returns how many entries were ever added up to and including i, or unknown.
func (c census) addedUpTo(i id) int64 {
	switch {
	case c.added == 0 || c.length == 0 && !c.last.before(i):
		return c.added
	case i != minID && i.before(c.maxDeleted):
		return unknown
	case i == c.last:
		return c.added
	case c.last.before(i) || c.hasGapsFrom(c.first):
		return unknown
	case i.before(c.first):
		return c.added - c.length
	case i == c.first:
		return c.added - c.length + 1
	}
	return unknown
}

// advance moves the group past the next entry, which is i.
func (g *group) advance(i id, c census) {
	if g.read != unknown && !g.delivered.before(c.first) && !c.hasGapsFrom(g.delivered) {
		g.read++
	} else {
		g.read = c.addedUpTo(i)
	}
	g.delivered = i
}

// lag returns how many entries the group has yet to deliver, if that can be told.
func (g *group) lag(c census) (lag int64, known bool) {
	switch {
	case c.length == 0:
		return 0, true
	case g.delivered.before(c.first) && c.maxDeleted.before(c.first):
		return c.length, true
	case g.read != unknown && !c.hasGapsFrom(g.delivered):
		return c.added - g.read, true
	}
	read := c.addedUpTo(g.delivered)
	return c.added - read, read != unknown
}
