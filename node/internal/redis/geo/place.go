package geo

import "strings"

// Place is a point as a search index has it, in degrees.
type Place struct{ Lon, Lat float64 }

// ParsePlace reads a longitude and a latitude, with a comma or a space between them.
func ParsePlace(text string) (Place, error) {
	lon, lat, found := strings.Cut(text, ",")
	if !found {
		lon, lat, _ = strings.Cut(strings.TrimSpace(text), " ")
	}
	p, err := parsePoint([]byte(strings.TrimSpace(lon)), []byte(strings.TrimSpace(lat)))
	return Place{p.lon, p.lat}, err
}

// MetersTo is the great-circle distance.
func (p Place) MetersTo(q Place) float64 { return point{p.Lon, p.Lat}.metersTo(point{q.Lon, q.Lat}) }

// Latitudes returns bounds on the latitude of every place within a distance.
func (p Place) Latitudes(meters float64) (south, north float64) {
	const margin = 1e-9 // for rounding
	reach := meters/earthRadiusMeters/radiansPerDegree + margin
	return p.Lat - reach, p.Lat + reach
}

// UnitMeters returns the length of M, KM, FT or MI.
func UnitMeters(unit string) (float64, error) { return parseUnit([]byte(unit)) }
