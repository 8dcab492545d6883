// Package geo is Redis's geospatial commands. They work on sorted sets whose scores are geohashes.
package geo

import (
	"math"
	"slices"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/zsets"
	"folkmoot/node/internal/redisproto"
)

// Rows are the geospatial commands.
var Rows = command.Family("geo", []command.Def{
	{Name: "geoadd", Arity: -5, Flags: "write denyoom", Keys: command.OneKey, Run: add, Help: "Add members at longitudes and latitudes."},
	{Name: "geopos", Arity: -2, Flags: "readonly", Keys: command.OneKey, Run: describe(point.coordinates, reply.NullArray{}), Help: "Get the longitudes and latitudes of members."},
	{Name: "geohash", Arity: -2, Flags: "readonly", Keys: command.OneKey, Run: describe(point.geohash, reply.Null{}), Help: "Get the positions of members as geohash strings."},
	{Name: "geodist", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: distance, Help: "Get the distance between two members."},
	{Name: "geosearch", Arity: -7, Flags: "readonly", Keys: command.OneKey, Run: form{}.run, Help: "List the members in a circle or a box."},
	{Name: "geosearchstore", Arity: -8, Flags: "write denyoom", Keys: command.TwoKeys, Run: form{stores: true}.run, Help: "Store the members in a circle or a box."},
	{Name: "georadius", Arity: -6, Flags: "write denyoom movablekeys", Keys: keyAndStore, Run: form{around: aroundPoint, stores: true}.run, Help: "List or store the members near a point."},
	{Name: "georadius_ro", Arity: -6, Flags: "readonly", Keys: command.OneKey, Run: form{around: aroundPoint}.run, Help: "List the members near a point."},
	{Name: "georadiusbymember", Arity: -5, Flags: "write denyoom movablekeys", Keys: keyAndStore, Run: form{around: aroundMember, stores: true}.run, Help: "List or store the members near a member."},
	{Name: "georadiusbymember_ro", Arity: -5, Flags: "readonly", Keys: command.OneKey, Run: form{around: aroundMember}.run, Help: "List the members near a member."},
})

// keyAndStore places the set's key, and the one after the last STORE or STOREDIST.
var keyAndStore = command.Keys{First: 1, Last: 1, Step: 1, Find: func(args [][]byte) [][]byte {
	const firstOption = 4
	keys := slices.Clip(args[:min(len(args), 1)])
	for i := firstOption; i+1 < len(args); i++ {
		if option := command.Option(args[i]); option == "store" || option == "storedist" {
			i++
			keys = [][]byte{args[0], args[i]}
		}
	}
	return keys
}}

// add is ZADD with a score in place of each longitude and latitude.
func add(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	first, flags := 1, map[string]bool{}
	for ; first < len(args); first++ {
		flag := command.Option(args[first])
		if flag != "nx" && flag != "xx" && flag != "ch" {
			break
		}
		flags[flag] = true
	}
	if (len(args)-first)%3 != 0 || flags["nx"] && flags["xx"] {
		return nil, command.ErrSyntax
	}
	zadd := slices.Clone(args[:first])
	for place := range slices.Chunk(args[first:], 3) {
		p, err := parsePoint(place[0], place[1])
		if err != nil {
			return nil, err
		}
		zadd = append(zadd, strconv.AppendUint(nil, cellAt(p, finestLevel).hash(), 10), place[2])
	}
	return zsets.Add(tx, zadd)
}

func describe(show func(point) reply.Reply, missing reply.Reply) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		set := zsets.Read(tx, args[0])
		items := make(reply.Array, len(args)-1)
		for i, member := range args[1:] {
			items[i] = missing
			if p, found := locate(set, member); found {
				items[i] = show(p)
			}
		}
		return items, nil
	}
}

func distance(tx *op.Tx, args [][]byte) (_ reply.Reply, err error) {
	unit := 1.0
	if len(args) > 4 {
		return nil, command.ErrSyntax
	}
	if len(args) == 4 {
		if unit, err = parseUnit(args[3]); err != nil {
			return nil, err
		}
	}
	set := zsets.Read(tx, args[0])
	a, foundA := locate(set, args[1])
	b, foundB := locate(set, args[2])
	if !foundA || !foundB {
		return reply.Null{}, nil
	}
	return fourDecimals(a.metersTo(b) / unit), nil
}

func locate(set zsets.Set, member []byte) (point, bool) {
	score, found := set.Score(string(member))
	return pointOf(score), found
}

func fourDecimals(distance float64) reply.Text {
	return reply.Text(strconv.FormatFloat(math.RoundToEven(distance*1e4)/1e4, 'f', 4, 64))
}
