package redisimport

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	keysPerPage     = 256
	elementsPerPage = 1000
	// Keys of up to smallBytes travel together, and larger ones alone.
	smallBytes = 32 << 10
	// pageBytes is the aim for what is read of a large key at a time.
	pageBytes  = 1 << 20
	writeBytes = 256 << 10
	// guessedBytes stands for the size of an element, where the source will not say.
	guessedBytes = 1 << 10

	absentTTL = -2
	noTTL     = -1
)

// key is one of the source's keys on its way.
type key struct {
	name, temporary string
	kind            string
	bytes           int64 // the source's estimate

	value any // of a string, which needs no temporary name

	hasSpareField bool // see database.expiring

	// The time to live is carried, not the deadline, so the two clocks need not agree.
	ttlMillis int64
	ttlRead   time.Time
}

func (k *key) setTTL(answer any) { k.ttlMillis, k.ttlRead = number(answer), time.Now() }

// millisLeft is for a key that expires. It errs late, so that the source's copy goes first.
func (k *key) millisLeft() int64 { return k.ttlMillis - time.Since(k.ttlRead).Milliseconds() }

func namesOf(keys []*key) (names []string) {
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

func (d *database) copyKeys(ctx context.Context, names []string) error {
	slices.Sort(names)
	var keys []*key
	for _, name := range slices.Compact(names) { // SCAN may repeat a name
		keys = append(keys, &key{name: name, temporary: name + d.suffix})
	}
	keys, err := d.dropExisting(ctx, keys)
	if err != nil {
		return err
	}
	small, large, err := d.measure(ctx, keys)
	if err != nil {
		return err
	}
	misjudged, err := d.copySmall(ctx, small)
	if err != nil {
		return err
	}
	for _, k := range append(large, misjudged...) {
		if err := d.copyLarge(ctx, k); err != nil {
			return err
		}
	}
	return nil
}

// dropExisting returns the keys that are to be written.
func (d *database) dropExisting(ctx context.Context, keys []*key) (wanted []*key, err error) {
	if d.Replace {
		return keys, nil
	}
	answers, err := d.target.each(ctx, namesOf(keys), "EXISTS")
	if err != nil {
		return nil, err
	}
	for i, k := range keys {
		switch err := refusal(answers[i]); {
		case err != nil:
			d.fail(k, err)
		case number(answers[i]) == 1:
			d.tally(&d.Existing)
		default:
			wanted = append(wanted, k)
		}
	}
	return wanted, nil
}

// pairs runs two commands for each key, and returns their answers by key.
func (d *database) pairs(ctx context.Context, keys []*key, two func(*key) (words, words)) ([][]any, error) {
	var commands []words
	for _, k := range keys {
		first, second := two(k)
		commands = append(commands, first, second)
	}
	answers, err := d.source.send(ctx, commands)
	return slices.Collect(slices.Chunk(answers, 2)), err
}

func (d *database) measure(ctx context.Context, keys []*key) (small, large []*key, err error) {
	answers, err := d.pairs(ctx, keys, func(k *key) (words, words) { return words{"TYPE", k.name}, words{"MEMORY", "USAGE", k.name} })
	if err != nil {
		return nil, nil, err
	}
	var unmeasured []*key
	for i, k := range keys {
		k.kind, k.bytes = text(answers[i][0]), number(answers[i][1])
		if _, known := shapes[k.kind]; known && refusal(answers[i][1]) != nil {
			unmeasured = append(unmeasured, k)
		}
	}
	if err := d.guessSizes(ctx, unmeasured); err != nil {
		return nil, nil, err
	}
	for i, k := range keys {
		_, known := shapes[k.kind]
		switch err := refusal(answers[i][0]); {
		case err != nil:
			d.fail(k, fmt.Errorf("the source answered %w", err))
		case k.kind == "none":
			d.tally(&d.Vanished)
		case !known:
			d.fail(k, fmt.Errorf("its type, %.40s, is one that Folkmoot does not have", k.kind))
		case k.bytes > smallBytes || k.kind == streamType:
			large = append(large, k)
		default:
			small = append(small, k)
		}
	}
	return small, large, nil
}

// guessSizes goes by lengths, for a source that refuses MEMORY, as hosted ones may.
func (d *database) guessSizes(ctx context.Context, keys []*key) error {
	var commands []words
	for _, k := range keys {
		commands = append(commands, words{shapes[k.kind].length, k.name})
	}
	lengths, err := d.source.send(ctx, commands)
	for i, length := range lengths {
		if keys[i].bytes = number(length); keys[i].kind != stringType {
			keys[i].bytes *= guessedBytes
		}
	}
	return err
}

// copySmall copies keys that one command reads whole. It returns those that turn out to need more care.
func (d *database) copySmall(ctx context.Context, keys []*key) (misjudged []*key, err error) {
	whole := func(k *key) page { return page{k, firstPage, elementsPerPage} }
	answers, err := d.pairs(ctx, keys, func(k *key) (words, words) { return whole(k).request(), words{"PTTL", k.name} })
	if err != nil {
		return nil, err
	}
	pages, cursors := make([]words, len(keys)), make([]string, len(keys))
	for i, k := range keys {
		pages[i], cursors[i] = whole(k).parse(answers[i][0])
		k.setTTL(answers[i][1])
	}
	expiries, unanswered, err := d.fieldExpiries(ctx, keys, pages)
	if err != nil {
		return nil, err
	}
	var read []*key
	var builds [][]words
	for i, k := range keys {
		switch elements := pages[i]; {
		case firstRefusal(answers[i]) != nil || unanswered[i] != nil,
			cursors[i] != noMore || sizeOf(elements) > writeBytes || len(expiries[i]) > maxSmallExpiries:
			misjudged = append(misjudged, k)
		case len(elements) == 0 || k.ttlMillis == absentTTL:
			d.tally(&d.Vanished)
		case k.kind == stringType:
			k.value = elements[0]
			read, builds = append(read, k), append(builds, nil)
		default:
			read, builds = append(read, k), append(builds, slices.Concat(k.writes(elements), expiries[i], []words{k.lease()}))
		}
	}

	defer d.discard(ctx, read)
	refusals, err := d.transactEach(ctx, builds)
	if err != nil {
		return nil, err
	}
	var built []*key
	for i, k := range read {
		if refusals[i] != nil {
			d.fail(k, refusals[i])
		} else {
			built = append(built, k)
		}
	}
	return misjudged, d.publish(ctx, built)
}
