package geo

import (
	"math"
	"slices"
)

// area is a circle or a box.
type area struct {
	center point
	box    bool
	// halfWidth and halfHeight are in meters. Both are a circle's radius.
	halfWidth, halfHeight float64
}

// measure returns how far a point is from the center, if it is in the area.
func (a area) measure(p point) (meters float64, inside bool) {
	meters = a.center.metersTo(p)
	if !a.box {
		return meters, meters <= a.halfWidth
	}
	corner := point{a.center.lon, p.lat}
	return meters, corner.metersTo(a.center) <= a.halfHeight && p.metersTo(corner) <= a.halfWidth
}

var (
	north, south, east, west = step{0, 1}, step{0, -1}, step{1, 0}, step{-1, 0}
	// searchOrder is Redis's, which shows in results that are not sorted.
	searchOrder = []step{{}, north, south, east, west, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}
)

// cells covers the area with the cell of its center and those of the eight around it that it reaches.
func (a area) cells() (cells []cell) {
	low, high := a.bounds()
	middle := cellAt(a.center, a.level())
	tooFine := middle.moved(north).northEast().lat < high.lat || middle.moved(south).southWest().lat > low.lat ||
		middle.moved(east).northEast().lon < high.lon || middle.moved(west).southWest().lon > low.lon
	if tooFine && middle.level > 1 {
		middle = cellAt(a.center, middle.level-1)
	}
	from, to := middle.southWest(), middle.northEast()
	for _, by := range searchOrder {
		unreached := by.north < 0 && from.lat < low.lat || by.north > 0 && to.lat > high.lat ||
			by.east < 0 && from.lon < low.lon || by.east > 0 && to.lon > high.lon
		if c := middle.moved(by); (!unreached || middle.level == 1) && !slices.Contains(cells, c) {
			cells = append(cells, c)
		}
	}
	return cells
}

// bounds returns the south-west and north-east corners of a box of degrees around the area.
func (a area) bounds() (low, high point) {
	c := a.center
	up := a.halfHeight / earthRadiusMeters / radiansPerDegree
	across := a.halfWidth / earthRadiusMeters / math.Cos(radians(math.Abs(c.lat)+up)) / radiansPerDegree
	return point{c.lon - across, c.lat - up}, point{c.lon + across, c.lat + up}
}

// level estimates the finest grid whose cells are about as large as the area.
func (a area) level() int {
	const halfEquatorMeters = 20037726.37
	reach := a.halfWidth
	if a.box {
		reach = math.Hypot(a.halfWidth, a.halfHeight)
	}
	if reach == 0 {
		return finestLevel
	}
	level := -1
	for ; reach < halfEquatorMeters; reach *= 2 {
		level++
	}
	for _, latitude := range []float64{66, 80} { // cells narrow towards the poles
		if math.Abs(a.center.lat) > latitude {
			level--
		}
	}
	return min(max(level, 1), finestLevel)
}
