package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	fillerBytes, leastFillers = 8 << 10, 512
	// storeQuiet without a write to the store's file means that no checkpoint is under way.
	storeQuiet = 300 * time.Millisecond
)

// crashInCleaning deletes so much that the next checkpoint must be followed by a step of the
// cleaner. It counts as a strike only if the member dies in a write between those two commits.
func crashInCleaning(ctx context.Context, c *cluster) error {
	m := c.anyone()
	doomed, err := storeFillers(ctx, m, c.rand.Uint32(), leastFillers)
	if err != nil {
		return errMissed // the lead may have moved
	}
	path := filepath.Join(m.DataDir(), storeFile)
	wire, err := newTripwire(m, path)
	if err != nil {
		return err
	}
	defer wire.close()
	if err := awaitQuiet(wire); err != nil {
		return err
	}

	client := m.Redis()
	defer client.Close()
	before := lastCommit(path)
	if client.Del(ctx, doomed...).Err() != nil || lastCommit(path) != before {
		return errMissed
	}
	for limit := time.Now().Add(strikeWithin); lastCommit(path) == before; {
		if wire.next(limit) == nil {
			return errMissed
		}
	}
	checkpointed := time.Now()
	err = c.crash(m, storeFile, c.rand.IntN(3), func() error { return nil })
	if err == nil && (lastCommit(path) != before+1 || time.Since(checkpointed) > 2*time.Second) {
		return errMissed
	}
	return err
}

// awaitQuiet returns once the store's file is not being written.
func awaitQuiet(wire *tripwire) error {
	for limit := time.Now().Add(strikeWithin); wire.next(time.Now().Add(storeQuiet)) != nil; {
		if time.Now().After(limit) {
			return errMissed
		}
	}
	return nil
}

// storeFillers writes keys that outweigh all else in the store, and returns three in four of them. The rest expire.
func storeFillers(ctx context.Context, m *member, batch uint32, least int) (doomed []string, err error) {
	used, err := m.figures(ctx, "folkmoot_used_bytes")
	if err != nil {
		return nil, err
	}
	client, value := m.Redis(), strings.Repeat("x", fillerBytes)
	defer client.Close()
	pipeline := client.Pipeline()
	for i := range max(least, int(used[0])*3/2/fillerBytes) {
		key := fmt.Sprint("filler:", batch, ":", i)
		if pipeline.Set(ctx, key, value, 3*strikeWithin); i%4 != 0 {
			doomed = append(doomed, key)
		}
	}
	_, err = pipeline.Exec(ctx)
	return doomed, err
}

// lastCommit returns the number of a bbolt file's last transaction, which is in one of its first two pages.
func lastCommit(path string) (last uint64) {
	const numberAt = 64
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	for _, page := range []int{0, os.Getpagesize()} {
		number := make([]byte, 8)
		if _, err := file.ReadAt(number, int64(page+numberAt)); err == nil {
			last = max(last, binary.NativeEndian.Uint64(number))
		}
	}
	return last
}
