package redisimport

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	maxAttempts = 5
	// maxStringBytes is the most that --max-value-size can be.
	maxStringBytes = 128 << 20
)

var errKeptChanging = fmt.Errorf("it changed during each of %d attempts; stop what writes to it", maxAttempts)

// copyLarge copies one key in pages. Pages of a key that changed between them
// could miss or repeat elements, so then it starts again.
func (d *database) copyLarge(ctx context.Context, k *key) error {
	for range maxAttempts {
		switch err := d.attempt(ctx, k); {
		case errors.Is(err, errWatchedKeyChanged):
		case err == nil || errors.As(err, new(broken)):
			return err
		default:
			d.fail(k, err)
			return nil
		}
	}
	d.fail(k, errKeptChanging)
	return nil
}

func (d *database) attempt(ctx context.Context, k *key) error {
	if _, err := d.source.one(ctx, "WATCH", k.name); err != nil {
		return err
	}
	// EXEC comes whatever happens, since it ends the watch and may explain an error.
	buildErr := d.build(ctx, k)
	defer d.discard(ctx, []*key{k})
	if errors.As(buildErr, new(broken)) {
		return buildErr
	}
	answers, err := d.source.transact(ctx, []words{{"PTTL", k.name}})
	if err != nil {
		return err
	}
	if k.setTTL(answers[0]); k.ttlMillis == absentTTL {
		d.tally(&d.Vanished)
		return nil
	}
	if err := errors.Join(buildErr, firstRefusal(answers)); err != nil {
		return err
	}
	return d.publish(ctx, []*key{k})
}

// build reads a string, or writes a collection under its temporary name.
func (d *database) build(ctx context.Context, k *key) error {
	kind, err := d.source.one(ctx, "TYPE", k.name)
	if err != nil {
		return err
	}
	if _, known := shapes[text(kind)]; !known {
		return fmt.Errorf("its type has become %.40s", kind)
	}
	k.kind = text(kind)
	length, err := d.source.one(ctx, shapes[k.kind].length, k.name)
	if err != nil {
		return err
	}
	count := int(min(max(number(length)*pageBytes/max(k.bytes, 1), 1), elementsPerPage))

	switch k.kind {
	case stringType:
		if number(length) > maxStringBytes {
			return fmt.Errorf("it has %d bytes, and no member takes a value past %d MiB; split it", length, maxStringBytes>>20)
		}
		k.value, err = d.source.one(ctx, "GET", k.name)
		return err
	case streamType:
		return d.buildStream(ctx, k, count)
	}
	return d.buildPages(ctx, page{k, firstPage, count})
}

func (d *database) buildPages(ctx context.Context, p page) error {
	out, lookForTTLs := &builder{database: d, key: p.key}, p.kind == hashType && d.fieldTTLs
	for {
		answer, err := d.source.one(ctx, p.request()...)
		if err != nil {
			return err
		}
		var elements words
		elements, p.cursor = p.parse(answer)
		if lookForTTLs && len(elements) > 0 {
			found, err := d.reportFieldTTLs(ctx, p.key, elements)
			if err != nil {
				return err
			}
			lookForTTLs = !found
		}
		if err := out.add(ctx, p.writes(elements)...); err != nil {
			return err
		}
		if p.cursor == noMore {
			return out.flush(ctx)
		}
	}
}

func (d *database) reportFieldTTLs(ctx context.Context, k *key, elements words) (found bool, err error) {
	command := words{"HPTTL", k.name, "FIELDS", len(elements) / 2}
	for pair := range slices.Chunk(elements, 2) {
		command = append(command, pair[0])
	}
	ttls, err := d.source.one(ctx, command...)
	if found = slices.ContainsFunc(list(ttls), func(ttl any) bool { return number(ttl) >= 0 }); found {
		d.warnOf(k, "has fields that expire", "the fields are copied, and their times to live are not")
	}
	return found, err
}
