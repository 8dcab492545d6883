package hashes

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// ExpiryRows are the commands that take their fields after the word FIELDS, most of which concern expiry.
var ExpiryRows = command.Family("hash", []command.Def{
	{Name: "hexpire", Arity: -6, Flags: "write fast", Keys: command.OneKey, Run: command.InSeconds.With(hexpire),
		Help: "Make fields expire in some seconds."},
	{Name: "hpexpire", Arity: -6, Flags: "write fast", Keys: command.OneKey, Run: command.InMillis.With(hexpire),
		Help: "Make fields expire in some milliseconds."},
	{Name: "hexpireat", Arity: -6, Flags: "write fast", Keys: command.OneKey, Run: command.AtSeconds.With(hexpire),
		Help: "Make fields expire at a Unix time in seconds."},
	{Name: "hpexpireat", Arity: -6, Flags: "write fast", Keys: command.OneKey, Run: command.AtMillis.With(hexpire),
		Help: "Make fields expire at a Unix time in milliseconds."},
	{Name: "httl", Arity: -5, Flags: "readonly fast", Keys: command.OneKey, Run: command.InSeconds.With(httl),
		Help: "Return the seconds that fields have left."},
	{Name: "hpttl", Arity: -5, Flags: "readonly fast", Keys: command.OneKey, Run: command.InMillis.With(httl),
		Help: "Return the milliseconds that fields have left."},
	{Name: "hexpiretime", Arity: -5, Flags: "readonly fast", Keys: command.OneKey, Run: command.AtSeconds.With(httl),
		Help: "Return when fields expire, as Unix times in seconds."},
	{Name: "hpexpiretime", Arity: -5, Flags: "readonly fast", Keys: command.OneKey, Run: command.AtMillis.With(httl),
		Help: "Return when fields expire, as Unix times in milliseconds."},
	{Name: "hpersist", Arity: -5, Flags: "write fast", Keys: command.OneKey, Run: hpersist, Help: "Remove the expiry of fields."},
	{Name: "hgetex", Arity: -5, Flags: "write fast", Keys: command.OneKey, Run: hgetex,
		Help: "Return the values of fields, and change their expiry."},
	{Name: "hsetex", Arity: -6, Flags: "write denyoom fast", Keys: command.OneKey, Run: hsetex, Help: "Set fields and their expiry."},
	{Name: "hgetdel", Arity: -5, Flags: "write fast", Keys: command.OneKey, Run: hgetdel, Help: "Return the values of fields, and delete them."},
})

// What the commands answer for a field.
const (
	noField  reply.Int = -2
	noExpiry reply.Int = -1
	refused  reply.Int = 0
	changed  reply.Int = 1
	deleted  reply.Int = 2
)

// retiming gives fields one expiry. op.Never takes theirs away, and a time that has passed deletes them.
type retiming struct {
	hash    keyspace.Fields
	expires op.Instant
	now     op.Instant
	event   keyspace.Event // empty until a field has changed
}

func (r *retiming) apply(e keyspace.Element) reply.Int {
	switch {
	case r.expires == op.Never && r.hash.Expires(e) == op.Never:
		return noExpiry
	case r.expires == op.Never:
		r.event = "hpersist"
	case r.expires <= r.now:
		r.event = "hdel"
		r.hash.Delete(e.Name)
		return deleted
	default:
		r.event = "hexpire"
	}
	r.hash.SetExpiry(e, r.expires)
	return changed
}

func (r *retiming) save() error {
	if r.event == "" {
		return nil
	}
	return r.hash.Save(r.event)
}

// answerEach asks about each field in turn, so one that is named twice sees what the first did.
func answerEach(hash keyspace.Fields, fields [][]byte, absent reply.Reply, answer func(keyspace.Element) reply.Reply) reply.Array {
	answers := make(reply.Array, len(fields))
	for i, field := range fields {
		answers[i] = absent
		if e, found := hash.Get(string(field)); found {
			answers[i] = answer(e)
		}
	}
	return answers
}

func hexpire(scale command.TimeScale, tx *op.Tx, args [][]byte) (reply.Reply, error) {
	hash := write(tx, args[0])
	expires, err := parseDeadline(tx, scale, args[1])
	if err != nil {
		return nil, err
	}
	fields, condition, err := parseConditional(args[2:])
	if err != nil {
		return nil, err
	}
	r := retiming{hash: hash, expires: expires, now: tx.Now()}
	answers := answerEach(hash, fields, noField, func(e keyspace.Element) reply.Reply {
		if !condition.Allows(hash.Expires(e), expires) {
			return refused
		}
		return r.apply(e)
	})
	return answers, r.save()
}

func httl(scale command.TimeScale, tx *op.Tx, args [][]byte) (reply.Reply, error) {
	hash := read(tx, args[0])
	fields, err := parsePlain(args[1:])
	return answerEach(hash, fields, noField, func(e keyspace.Element) reply.Reply {
		if hash.Expires(e) == op.Never {
			return noExpiry
		}
		return reply.Int((int64(hash.Expires(e)) - scale.Zero(tx) + scale.UnitMillis - 1) / scale.UnitMillis) // rounded up
	}), err
}

func hpersist(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	r := retiming{hash: write(tx, args[0])}
	fields, err := parsePlain(args[1:])
	if err != nil {
		return nil, err
	}
	answers := answerEach(r.hash, fields, noField, func(e keyspace.Element) reply.Reply { return r.apply(e) })
	return answers, r.save()
}

func hgetdel(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	hash := write(tx, args[0])
	fields, err := parsePlain(args[1:])
	if err != nil {
		return nil, err
	}
	return getAndRetime(retiming{hash: hash, expires: tx.Now(), now: tx.Now()}, fields)
}

func hgetex(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	hash := write(tx, args[0])
	o, err := parseOptions(tx, args[1:], false)
	if err != nil {
		return nil, err
	}
	if o.expiry == "" {
		return hmget(hash, o.fields), nil
	}
	return getAndRetime(retiming{hash: hash, expires: o.expires, now: tx.Now()}, o.fields)
}

func getAndRetime(r retiming, fields [][]byte) (reply.Reply, error) {
	values := answerEach(r.hash, fields, reply.Null{}, func(e keyspace.Element) reply.Reply {
		value := reply.Bulk(r.hash.Value(e))
		r.apply(e)
		return value
	})
	return values, r.save()
}

func hsetex(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	o, err := parseOptions(tx, args[1:], true)
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Write(args[0], keyspace.Hash)
	hash := key.Fields()
	for pair := range slices.Chunk(o.fields, 2) {
		if o.condition != "" && hash.Has(string(pair[0])) != (o.condition == "fxx") {
			return refused, nil
		}
	}
	passed := o.expires != op.Never && o.expires <= tx.Now()
	for pair := range slices.Chunk(o.fields, 2) {
		field, expires := string(pair[0]), o.expires
		if o.expiry == "keepttl" || passed {
			old, _ := hash.Get(field)
			expires = hash.Expires(old)
		}
		hash.Put(field, pair[1], expires)
	}
	err = hash.Save("hset")
	switch {
	case err == nil && passed:
		for pair := range slices.Chunk(o.fields, 2) {
			hash.Delete(string(pair[0]))
		}
		err = hash.Save("hdel")
	case err == nil && o.expires != op.Never:
		key.Notify("hexpire")
	}
	return changed, err
}
