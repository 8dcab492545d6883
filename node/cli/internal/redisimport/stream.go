package redisimport

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// releasedIdle lets any consumer claim an entry that had no owner in the source.
const releasedIdle = 365 * 24 * time.Hour

// streamID orders entries.
type streamID struct{ millis, seq uint64 }

var lastPossibleID = streamID{math.MaxUint64, math.MaxUint64}

// idOf returns the id of an entry, or of a pending one.
func idOf(entry any) (id streamID) {
	millis, seq, _ := strings.Cut(text(item(entry, 0)), "-")
	id.millis, _ = strconv.ParseUint(millis, 10, 64)
	id.seq, _ = strconv.ParseUint(seq, 10, 64)
	return id
}

func (id streamID) String() string { return fmt.Sprintf("%d-%d", id.millis, id.seq) }

func (id streamID) compare(other streamID) int {
	return cmp.Or(cmp.Compare(id.millis, other.millis), cmp.Compare(id.seq, other.seq))
}

func (id streamID) next() streamID {
	if id.seq == math.MaxUint64 {
		return streamID{id.millis + 1, 0}
	}
	return streamID{id.millis, id.seq + 1}
}

// feed reads a stream's entries, or one group's pending entries, in order of id.
type feed struct {
	group   string
	request func(from streamID) words
	count   int

	from   streamID
	items  []any
	readAt time.Time
	ended  bool
}

func (f *feed) fill(ctx context.Context, source link) error {
	if len(f.items) > 0 || f.ended {
		return nil
	}
	answer, err := source.one(ctx, append(f.request(f.from), f.count)...)
	if f.items, f.readAt = list(answer), time.Now(); len(f.items) < f.count {
		f.ended = true
		return err
	}
	last := idOf(f.items[len(f.items)-1])
	f.from, f.ended = last.next(), last == lastPossibleID
	return err
}

// take returns the next item if it has that id, and otherwise nil.
func (f *feed) take(id streamID) (entry any) {
	if len(f.items) > 0 && idOf(f.items[0]) == id {
		entry, f.items = f.items[0], f.items[1:]
	}
	return entry
}

func (d *database) buildStream(ctx context.Context, k *key, count int) error {
	described, err := d.source.one(ctx, "XINFO", "STREAM", k.name)
	if err != nil {
		return err
	}
	groups, err := d.source.one(ctx, "XINFO", "GROUPS", k.name)
	if err != nil {
		return err
	}

	out, stream := &builder{database: d, key: k}, fields(described)
	if number(stream["iids-tracked"]) > 0 {
		d.warnOf(k, "remembers its producers' ids", "the entries are copied, and what XADD's IDMP needs to refuse a repeat is not")
	}
	// Only a group can make a stream that has never had an entry.
	if err := out.add(ctx, words{"XGROUP", "CREATE", k.temporary, "new", "0", "MKSTREAM"}, words{"XGROUP", "DESTROY", k.temporary, "new"}); err != nil {
		return err
	}
	entries := &feed{count: count, request: func(from streamID) words { return words{"XRANGE", k.name, from.String(), "+", "COUNT"} }}
	var pending []*feed
	positions := []words{{"XSETID", k.temporary, stream["last-generated-id"]}}
	if added, known := stream["entries-added"]; known { // since Redis 7.0, as is entries-read
		positions[0] = append(positions[0], "ENTRIESADDED", added, "MAXDELETEDID", stream["max-deleted-entry-id"])
	}
	for _, described := range list(groups) {
		group := fields(described)
		name := text(group["name"])
		if err := out.addGroup(ctx, name); err != nil {
			return err
		}
		position := words{"XGROUP", "SETID", k.temporary, name, group["last-delivered-id"]}
		if read := group["entries-read"]; read != nil {
			position = append(position, "ENTRIESREAD", read)
		}
		if positions = append(positions, position); number(group["pending"]) > 0 {
			request := func(from streamID) words { return words{"XPENDING", k.name, name, from.String(), "+"} }
			pending = append(pending, &feed{group: name, count: elementsPerPage, request: request})
		}
	}

	if err := out.addEntries(ctx, entries, pending); err != nil {
		return err
	}
	if err := out.add(ctx, positions...); err != nil {
		return err
	}
	return out.flush(ctx)
}

func (b *builder) addGroup(ctx context.Context, group string) error {
	consumers, err := b.source.one(ctx, "XINFO", "CONSUMERS", b.key.name, group)
	if err != nil {
		return err
	}
	commands := []words{{"XGROUP", "CREATE", b.key.temporary, group, "0"}}
	for _, consumer := range list(consumers) {
		commands = append(commands, words{"XGROUP", "CREATECONSUMER", b.key.temporary, group, fields(consumer)["name"]})
	}
	return b.add(ctx, commands...)
}

// addEntries walks the entries and the pending ones together. XCLAIM needs an
// entry, so one that is pending but gone has a stand-in for that long.
func (b *builder) addEntries(ctx context.Context, entries *feed, pending []*feed) error {
	stream, feeds := b.key.temporary, append([]*feed{entries}, pending...)
	warnOfRelease := sync.OnceFunc(func() {
		b.warnOf(b.key, "has entries that XNACK has released", "they are copied as idle for a year, under a consumer with an empty name")
	})
	for empty := true; ; {
		id, found, err := b.earliest(ctx, feeds)
		if !found {
			return err
		}
		entry, content := entries.take(id), words{"gone", ""}
		if entry != nil {
			content, empty = list(item(entry, 1)), false
		}
		commands := []words{slices.Concat(words{"XADD", stream, id.String()}, content)}
		for _, f := range pending {
			if p := f.take(id); p != nil {
				consumer, idle, deliveries := item(p, 1), number(item(p, 2))+time.Since(f.readAt).Milliseconds(), item(p, 3)
				if number(item(p, 2)) < 0 {
					idle = releasedIdle.Milliseconds()
					warnOfRelease()
				}
				commands = append(commands, words{"XCLAIM", stream, f.group, consumer, 0, id.String(), "IDLE", idle, "RETRYCOUNT", deliveries, "FORCE", "JUSTID"})
			}
		}
		switch {
		case entry != nil:
		case empty: // it may have been trimmed, which unlike XDEL leaves the max-deleted id alone
			commands = append(commands, words{"XTRIM", stream, "MAXLEN", 0})
		default:
			commands = append(commands, words{"XDEL", stream, id.String()})
		}
		if err := b.add(ctx, commands...); err != nil {
			return err
		}
	}
}

func (b *builder) earliest(ctx context.Context, feeds []*feed) (id streamID, found bool, err error) {
	for _, f := range feeds {
		if err := f.fill(ctx, b.source); err != nil {
			return id, false, err
		}
		if len(f.items) > 0 && (!found || idOf(f.items[0]).compare(id) < 0) {
			id, found = idOf(f.items[0]), true
		}
	}
	return id, found, nil
}
