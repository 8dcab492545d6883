package redisimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	k.kind, k.hasSpareField = text(kind), false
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
	out := &builder{database: d, key: p.key}
	for {
		answer, err := d.source.one(ctx, p.request()...)
		if err != nil {
			return err
		}
		var elements words
		elements, p.cursor = p.parse(answer)
		expiries, refusals, err := d.fieldExpiries(ctx, []*key{p.key}, []words{elements})
		if err := cmp.Or(err, refusals[0]); err != nil {
			return err
		}
		if err := out.add(ctx, append(p.writes(elements), expiries[0]...)...); err != nil {
			return err
		}
		if p.cursor == noMore {
			return out.flush(ctx)
		}
	}
}
