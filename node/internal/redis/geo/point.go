package geo

import (
	"cmp"
	"math"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

const (
	maxLongitude = 180
	maxLatitude  = 85.05112878 // where the Mercator square ends

	earthRadiusMeters = 6372797.560856
	radiansPerDegree  = math.Pi / 180
)

var unitMeters = map[string]float64{"m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.34}

func parseUnit(word []byte) (meters float64, err error) {
	meters, known := unitMeters[command.Option(word)]
	if !known {
		return 0, op.Invalid("unsupported unit provided. please use M, KM, FT, MI")
	}
	return meters, nil
}

// point is a place, in degrees.
type point struct{ lon, lat float64 }

func parsePoint(longitude, latitude []byte) (point, error) {
	lon, lonErr := command.Float(longitude)
	lat, latErr := command.Float(latitude)
	if err := cmp.Or(lonErr, latErr); err != nil {
		return point{}, err
	}
	if math.Abs(lon) > maxLongitude || math.Abs(lat) > maxLatitude {
		return point{}, op.Invalid("invalid longitude,latitude pair %s,%s", sixDecimals(lon), sixDecimals(lat))
	}
	return point{lon, lat}, nil
}

func sixDecimals(f float64) string {
	if math.IsInf(f, 0) {
		return reply.Double(f).String()
	}
	return strconv.FormatFloat(f, 'f', 6, 64)
}

func (p point) coordinates() reply.Reply {
	return reply.Array{reply.Double(p.lon), reply.Double(p.lat)}
}

// geohash is the standard string, whose grid, unlike that of scores, reaches the poles.
func (p point) geohash() reply.Reply {
	const alphabet, poleLatitude = "0123456789bcdefghjkmnpqrstuvwxyz", 90
	hash := cell{x: slot(p.lon, maxLongitude, finestLevel), y: slot(p.lat, poleLatitude, finestLevel)}.hash()
	var text []byte
	for shift := 2*finestLevel - 5; shift >= 0; shift -= 5 {
		text = append(text, alphabet[hash>>shift%32])
	}
	return reply.Bulk(append(text, alphabet[0])) // Redis pads to eleven characters
}

// metersTo is the great-circle distance, by the haversine formula.
func (p point) metersTo(q point) float64 {
	across := math.Sin((radians(q.lon) - radians(p.lon)) / 2)
	if across == 0 {
		return earthRadiusMeters * math.Abs(radians(q.lat)-radians(p.lat))
	}
	along := math.Sin((radians(q.lat) - radians(p.lat)) / 2)
	haversine := along*along + math.Cos(radians(p.lat))*math.Cos(radians(q.lat))*across*across
	return 2 * earthRadiusMeters * math.Asin(math.Sqrt(min(haversine, 1)))
}

// radians converts explicitly, so that no processor fuses its product with a sum and rounds otherwise.
func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }
