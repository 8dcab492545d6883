package geo

import "math"

// finestLevel is that of a score, whose 52 bits a double holds exactly.
const finestLevel = 26

// cell is one square of a grid that has 2^level squares each way.
type cell struct {
	x, y  uint32
	level int
}

func cellAt(p point, level int) cell {
	return cell{slot(p.lon, maxLongitude, level), slot(p.lat, maxLatitude, level), level}
}

// slot returns which of the 2^level parts of the span from -limit to limit holds the degrees.
func slot(degrees, limit float64, level int) uint32 {
	return uint32(math.Ldexp((degrees+limit)/(2*limit), level))
}

// edge returns the degrees at which a slot starts.
func edge(slot, limit float64, level int) float64 {
	return float64(math.Ldexp(slot, -level)*(2*limit)) - limit
}

func (c cell) southWest() point {
	return point{edge(float64(c.x), maxLongitude, c.level), edge(float64(c.y), maxLatitude, c.level)}
}

func (c cell) northEast() point {
	return point{edge(float64(c.x)+1, maxLongitude, c.level), edge(float64(c.y)+1, maxLatitude, c.level)}
}

// step is a move to a neighbouring cell.
type step struct{ east, north int }

// moved goes round at the edges of the grid.
func (c cell) moved(by step) cell {
	last := uint32(1)<<c.level - 1
	if by.east != 0 {
		c.x = (c.x + uint32(by.east)) & last
	}
	if by.north != 0 {
		c.y = (c.y + uint32(by.north)) & last
	}
	return c
}

// hash takes bits from x and y in turn, so that the points of any cell have consecutive scores.
func (c cell) hash() (hash uint64) {
	for bit := range 32 {
		hash |= uint64(c.x>>bit&1<<1|c.y>>bit&1) << (2 * bit)
	}
	return hash
}

// scores returns the range, from <= score < to, of the points in the cell.
func (c cell) scores() (from, to float64) {
	hash, shift := c.hash(), 2*(finestLevel-c.level)
	return float64(hash << shift), float64((hash + 1) << shift)
}

// pointOf returns the middle of the cell that a score stands for.
func pointOf(score float64) point {
	c, hash := cell{level: finestLevel}, hashOf(score)
	for bit := range 32 {
		c.y |= uint32(hash>>(2*bit)&1) << bit
		c.x |= uint32(hash>>(2*bit+1)&1) << bit
	}
	low, high := c.southWest(), c.northEast()
	return point{min((low.lon+high.lon)/2, maxLongitude), min((low.lat+high.lat)/2, maxLatitude)}
}

// hashOf reads any score, since ZADD can store one that is no hash, and does so alike on every processor.
func hashOf(score float64) uint64 {
	switch {
	case score < 0:
		return uint64(int64(max(score, math.MinInt64)))
	case score >= 1<<64:
		return 0
	}
	return uint64(score)
}
