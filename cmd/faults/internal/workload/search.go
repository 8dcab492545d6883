package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

const (
	notePrefix = "note:"
	noteIndex  = "notes"
	// batchSize bounds the records that share a word, so that one page has them all.
	batchSize = 60
)

// recalls remember and forget memories, and recall them.
var recalls = indexed("recall",
	func(c *client, o *Op) (name string, err error) {
		var memory struct{ ID string }
		err = c.call(c.load.tokens[worker], "memory.remember", memoryOf(o), &memory)
		return memory.ID, err
	},
	func(c *client, name string) error {
		return c.call(c.load.tokens[worker], "memory.forget", input{"id": name}, nil)
	},
	(*client).recall)

// searches write and delete hashes, and find them with FT.SEARCH.
var searches = indexed("search",
	func(c *client, o *Op) (name string, err error) {
		name = fmt.Sprint(notePrefix, o.ID)
		return name, c.redis.HSet(background, name, "batch", wordOf(o.Key)).Err()
	},
	func(c *client, name string) error { return c.redis.Del(background, name).Err() },
	(*client).searchNotes)

// indexed makes a workload for an index that each member keeps in its own memory. The records of a key share a word.
// Lists has the ids that a search for that word found, and Args the id that a removal is for.
func indexed(name string, add func(*client, *Op) (string, error), remove func(*client, string) error, find func(*client, string) ([]int64, error)) *Workload {
	read := func(c *client, o *Op) error {
		found, err := find(c, o.Key)
		o.Got, o.Lists = int64(len(found)), lists{found}
		return err
	}
	step := func(c *client, key string) {
		if c.rand.IntN(2) == 0 {
			c.record(key, "read", func(o *Op) error { return read(c, o) })
			return
		}
		var record string
		added := c.record(key, "add", func(o *Op) (err error) {
			record, err = add(c, o)
			return err
		})
		if added.Outcome == OK && c.rand.IntN(4) == 0 {
			c.record(key, "remove", func(o *Op) error {
				o.Args = []int64{added.ID}
				return remove(c, record)
			})
		}
	}
	return &Workload{Name: name, weight: 8, stepsPerKey: batchSize, step: step, readFinal: read, finalOnAll: true, check: checkFound}
}

// wordOf spells a key as one word, which is not the start of another key's.
func wordOf(key string) string { return strings.ReplaceAll(key, "-", "") + "x" }

func memoryOf(o *Op) input {
	return input{"text": fmt.Sprint(o.ID, " ", wordOf(o.Key)), "tags": []string{o.Key}}
}

func (c *client) recall(key string) ([]int64, error) {
	var found struct{ Items []struct{ Text string } }
	err := c.call(c.load.tokens[worker], "memory.recall", input{"query": wordOf(key), "tags": []string{key}, "limit": 2 * batchSize}, &found)
	var ids []string
	for _, item := range found.Items {
		id, _, _ := strings.Cut(item.Text, " ")
		ids = append(ids, id)
	}
	return numbers(ids, err)
}

// search returns the names of the matches.
func (c *client) search(index, key string) (names []string, err error) {
	options := &redis.FTSearchOptions{NoContent: true, Limit: 2 * batchSize}
	found, err := c.redis.FTSearchWithArgs(background, index, "@batch:"+wordOf(key), options).Result()
	for _, document := range found.Docs {
		names = append(names, document.ID)
	}
	return names, err
}

func (c *client) searchNotes(key string) ([]int64, error) {
	names, err := c.search(noteIndex, key)
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, notePrefix)
	}
	return numbers(names, err)
}

func checkFound(ops []Op) *Anomaly {
	added, removals := only(ops, func(o Op) bool { return o.Do == "add" }), map[int64]Op{}
	for _, o := range only(ops, func(o Op) bool { return o.Do == "remove" && o.mayHaveApplied() }) {
		removals[o.Args[0]] = o
	}
	for _, read := range only(ops, func(o Op) bool { return o.is("read") || o.is(final) }) {
		found := read.Lists[0]
		for _, id := range found {
			if removal := removals[id]; removal.Outcome == OK && removal.Return < read.Call {
				return anomaly(Stale, "a record was found after its removal was acknowledged", removal, read)
			}
		}
		concerned := only(added, func(o Op) bool {
			removal, removed := removals[o.ID]
			return slices.Contains(found, o.ID) || o.Return < read.Call && (!removed || removal.Call > read.Return)
		})
		if a := accountFor(concerned, "add", found, read); a != nil {
			return a
		}
	}
	return nil
}
