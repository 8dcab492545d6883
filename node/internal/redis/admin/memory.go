package admin

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

const (
	defaultSamples = 64
	maxSamples     = 10_000
)

// memoryUsage counts the bytes that are stored, in memory or not, before they are sealed.
func memoryUsage(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	samples, err := parseSamples(args[1:])
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Read(args[0], keyspace.Any)
	if !key.Exists() {
		return reply.Null{}, nil
	}
	bytes := len(args[0]) + key.Size()
	if key.Type().IsCollection() {
		bytes += estimate(key.Collection(key.Type()), samples)
	}
	return reply.Int(bytes), nil
}

func parseSamples(options [][]byte) (int, error) {
	samples := int64(defaultSamples)
	for ; len(options) > 0; options = options[2:] {
		if len(options) < 2 || command.Option(options[0]) != "samples" {
			return 0, command.ErrSyntax
		}
		var err error
		if samples, err = command.Int(options[1]); err != nil {
			return 0, err
		}
		if samples < 0 {
			return 0, command.ErrSyntax
		}
	}
	if samples == 0 || samples > maxSamples { // zero asks for all
		return maxSamples, nil
	}
	return int(samples), nil
}

// estimate spreads its samples evenly, since a type may keep records of several kinds.
func estimate(c *keyspace.Collection, samples int) int {
	count, ranks := c.Count(table.All), c.Ranks(table.All)
	samples = min(samples, count)
	var bytes float64
	for i := range samples {
		e := ranks.At(i * count / samples)
		bytes += float64(len(e.Name) + e.Size)
	}
	return int(bytes * float64(count) / float64(max(samples, 1)))
}
