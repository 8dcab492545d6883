package redisimport

import (
	"context"
	"errors"
	"slices"
	"time"
)

// leaseFor is how long a temporary name outlives its last write, should the import be killed.
const leaseFor = 10 * time.Minute

func (k *key) lease() words { return words{"PEXPIRE", k.temporary, leaseFor.Milliseconds()} }

// builder gathers the writes to one temporary name.
type builder struct {
	*database
	key     *key
	waiting []words
	bytes   int
	begun   bool
}

func (b *builder) add(ctx context.Context, commands ...words) error {
	for _, command := range commands {
		b.waiting = append(b.waiting, command)
		if b.bytes += sizeOf(command); b.bytes >= writeBytes {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) flush(ctx context.Context) error {
	answers, err := b.target.transact(ctx, slices.Concat([]words{{"EXISTS", b.key.temporary}}, b.waiting, []words{b.key.lease()}))
	switch {
	case err != nil:
		return err
	case firstRefusal(answers) != nil:
		return firstRefusal(answers)
	case b.begun != (answers[0] == int64(1)):
		return errors.New("its temporary copy was lost midway, or an earlier one could not be deleted")
	}
	b.waiting, b.bytes, b.begun = nil, 0, true
	return nil
}

// transactEach runs several keys' commands in one transaction, and returns each key's first refusal.
func (d *database) transactEach(ctx context.Context, groups [][]words) (refusals []error, err error) {
	answers, err := d.target.transact(ctx, slices.Concat(groups...))
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		refusals, answers = append(refusals, firstRefusal(answers[:len(group)])), answers[len(group):]
	}
	return refusals, nil
}

// publish gives keys that are ready their names, expiry and owner, in one step.
// It watches the names, so that it never overwrites what a client has just written.
func (d *database) publish(ctx context.Context, keys []*key) (err error) {
	for range maxAttempts {
		if keys, err = d.claim(ctx, keys); err != nil || len(keys) == 0 {
			return err
		}
		groups := make([][]words, len(keys))
		for i, k := range keys {
			groups[i] = d.finishing(k)
		}
		refusals, err := d.transactEach(ctx, groups)
		if errors.Is(err, errWatchedKeyChanged) {
			continue
		}
		for i, refused := range refusals {
			if refused != nil {
				d.fail(keys[i], refused)
			} else {
				d.tally(&d.Copied)
				keys[i].temporary = ""
			}
		}
		return err
	}
	for _, k := range keys {
		d.fail(k, errors.New("other clients of Folkmoot kept writing to it, or to the keys that travel with it"))
	}
	return nil
}

// claim watches the keys' names, and returns the keys that are still to be written.
func (d *database) claim(ctx context.Context, keys []*key) (wanted []*key, err error) {
	watch := words{"WATCH"}
	for _, k := range keys {
		if k.ttlMillis != noTTL && k.millisLeft() <= 0 {
			d.tally(&d.Vanished)
			continue
		}
		wanted, watch = append(wanted, k), append(watch, k.name)
	}
	if d.Replace || len(wanted) == 0 {
		return wanted, nil
	}
	if _, err := d.target.one(ctx, watch...); err != nil {
		return nil, err
	}
	if wanted, err = d.dropExisting(ctx, wanted); err == nil && len(wanted) == 0 {
		_, err = d.target.one(ctx, "UNWATCH") // no EXEC follows to end the watch
	}
	return wanted, err
}

// finishing renews the lease after RENAME, for the case that RENAME is refused.
func (d *database) finishing(k *key) (commands []words) {
	left := max(k.millisLeft(), 1)
	switch {
	case k.kind == stringType && k.ttlMillis == noTTL:
		commands = []words{{"SET", k.name, k.value}}
	case k.kind == stringType:
		commands = []words{{"SET", k.name, k.value, "PX", left}}
	case k.ttlMillis == noTTL:
		commands = []words{{"PERSIST", k.temporary}, {"RENAME", k.temporary, k.name}, k.lease()}
	default:
		commands = []words{{"PEXPIRE", k.temporary, left}, {"RENAME", k.temporary, k.name}, k.lease()}
	}
	if publish := len(commands) / 2; d.Owner != "" {
		commands[publish] = append(words{"EVAL", publishAs, 1, k.name, d.Owner}, commands[publish]...)
	}
	if k.hasSpareField {
		commands = append(commands, words{"HDEL", k.name, d.suffix})
	}
	return commands
}

// publishAs is a script, so that a refused SET or RENAME does not hand over the key that was there.
const publishAs = "redis.call(unpack(ARGV, 2)) return redis.call('KEYOWNER', KEYS[1], ARGV[1])"

// discard deletes what was built and not published, even after an interrupt. What it misses expires.
func (d *database) discard(ctx context.Context, keys []*key) {
	var names []string
	for _, k := range keys {
		if k.value = nil; k.temporary != "" && k.kind != stringType {
			names = append(names, k.temporary)
		}
	}
	_, _ = d.target.each(context.WithoutCancel(ctx), names, "DEL")
}
