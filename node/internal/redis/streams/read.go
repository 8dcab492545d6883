package streams

import (
	"math"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

func xread(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	r, err := parseReading(tx, args, false)
	if err != nil {
		return nil, err
	}
	found, positions := batches{}, make([]id, len(r.keys))
	for i, key := range r.keys {
		if keyspace.Selected(tx).HoldsOther(key, keyspace.Stream) {
			positions[i], _ = parseID(r.ids[i], 0) // the first run has made it an id
			continue
		}
		s := readStream(tx, key)
		if positions[i], err = s.position(r.ids[i]); err != nil {
			return nil, err
		}
		if batch := s.entryReplies(s.Ascend(entries.after(positions[i])), r.count); len(batch) > 0 {
			found.add(key, batch)
		}
	}
	if len(found) == 0 && r.block > 0 {
		// "$" means after what is there now, and not after what is there when the wait ends.
		retry := slices.Clone(args[:len(args)-len(positions)])
		for _, position := range positions {
			retry = append(retry, position.appendText(nil))
		}
		keyspace.Selected(tx).Wait(keyspace.Stream, r.keys, r.block, retry)
	}
	return found.reply(tx), nil
}

// position returns the id after which XREAD reads.
func (s *stream) position(word []byte) (id, error) {
	switch string(word) {
	case "$":
		return s.last, nil
	case "+":
		if top := s.top(entries); top != minID {
			return top.previous(), nil
		}
		return minID, nil
	case ">":
		return id{}, op.Invalid("The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	}
	return parseID(word, 0)
}

// batches holds keys, and the entries read from each, in turn.
type batches reply.Map

func (b *batches) add(key []byte, batch reply.Array) { *b = append(*b, reply.Bulk(key), batch) }

func (b *batches) reply(tx *op.Tx) reply.Reply {
	switch {
	case len(*b) == 0:
		return reply.NullArray{}
	case tx.Call.Format == reply.RESP3:
		return reply.Map(*b)
	}
	pairs := make(reply.Array, 0, len(*b)/2)
	for pair := range slices.Chunk(*b, 2) {
		pairs = append(pairs, reply.Array(pair))
	}
	return pairs
}

// reading is the arguments of XREAD or XREADGROUP.
type reading struct {
	keys, ids [][]byte
	count     int64
	block     time.Duration // zero is not at all

	group, consumer []byte
	noAck           bool
	minIdle         int64 // of CLAIM, or noClaim
	untilIdle       int64 // the milliseconds until CLAIM may find another entry
}

// optionWords has the length of each option that comes before STREAMS.
var optionWords = map[string]int{"block": 2, "claim": 2, "count": 2, "group": 3, "noack": 1}

var readKeys = command.Keys{Find: func(args [][]byte) [][]byte {
	for i := 0; i < len(args); i += max(optionWords[command.Option(args[i])], 1) {
		if rest := args[i+1:]; command.Option(args[i]) == "streams" && len(rest)%2 == 0 {
			return rest[:len(rest)/2]
		}
	}
	return nil
}}

func parseReading(tx *op.Tx, args [][]byte, inGroup bool) (r reading, err error) {
	hasGroup := false
	r.minIdle = noClaim
	for r.count = unlimited; len(args) < 2 || command.Option(args[0]) != "streams"; {
		if len(args) == 0 {
			return r, command.ErrSyntax
		}
		option := command.Option(args[0])
		words := optionWords[option]
		switch {
		case words == 0 || len(args) < words:
			err = command.ErrSyntax
		case option == "block":
			r.block, err = parseBlock(tx, args[1])
		case option == "count":
			if r.count, err = command.Int(args[1]); r.count <= 0 {
				r.count = unlimited
			}
		case !inGroup:
			err = op.Invalid("The %s option is only supported by XREADGROUP. You called XREAD instead.", strings.ToUpper(option))
		case option == "claim":
			r.minIdle, err = parseClaim(args[1])
			r.untilIdle = max(r.minIdle, 2000) - int64(tx.Now())%1000 // so that most waiters share a timer
		case option == "group":
			r.group, r.consumer, hasGroup = args[1], args[2], true
		default:
			r.noAck = true
		}
		if err != nil {
			return r, err
		}
		args = args[words:]
	}

	const unbalanced = "Unbalanced '%s' list of streams: for each stream key an %s must be specified."
	switch args = args[1:]; {
	case len(args)%2 != 0 && inGroup:
		return r, op.Invalid(unbalanced, "xreadgroup", "ID or '>'")
	case len(args)%2 != 0:
		return r, op.Invalid(unbalanced, "xread", "ID, '+', or '$'")
	case inGroup && !hasGroup:
		return r, op.Invalid("Missing GROUP option for XREADGROUP")
	}
	r.keys, r.ids = args[:len(args)/2], args[len(args)/2:]
	return r, checkRepeats(r.keys)
}

func parseBlock(tx *op.Tx, word []byte) (time.Duration, error) {
	if millis, _ := command.Int(word); millis > math.MaxInt64-tx.Time().UnixMilli() {
		return 0, op.Invalid("timeout is out of range")
	}
	return command.TimeoutMillis(word)
}

const maxRepeats = 8

// checkRepeats keeps a short command from asking for one stream's entries many times over.
func checkRepeats(keys [][]byte) error {
	if len(keys) <= maxRepeats {
		return nil
	}
	seen := map[string]int{}
	for _, key := range keys {
		if seen[string(key)]++; seen[string(key)] > maxRepeats {
			return op.TooLarge("a stream is named more than %d times; name each once", maxRepeats)
		}
	}
	return nil
}

func xlen(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return reply.Int(readStream(tx, args[0]).length()), nil
}

// xrange is both XRANGE and XREVRANGE.
func xrange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key, start, end, options := args[0], args[1], args[2], args[3:]
	newestFirst := tx.Call.Row.Name == "xrevrange"
	if newestFirst {
		start, end = end, start
	}
	first, last, err := parseInterval(start, end)
	if err != nil {
		return nil, err
	}
	count := int64(unlimited)
	for ; len(options) > 0; options = options[2:] {
		if len(options) < 2 || command.Option(options[0]) != "count" {
			return nil, command.ErrSyntax
		}
		if count, err = command.Int(options[1]); err != nil {
			return nil, err
		}
	}
	switch s := readStream(tx, key); {
	case s.Exists() && count <= 0:
		return reply.NullArray{}, nil
	case newestFirst:
		return s.entryReplies(s.Descend(entries.between(first, last)), count), nil
	default:
		return s.entryReplies(s.Ascend(entries.between(first, last)), count), nil
	}
}
