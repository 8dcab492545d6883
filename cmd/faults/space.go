package main

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"folkmoot/cmd/faults/internal/disk"
)

// These faults strike while a store that is short of room rewrites its own file. Only such a store punches holes.

const (
	storeFile, draftFile = "store.db", "store.db.resealing"
	// tightFillers make a reseal of several steps, and free enough for a shrink when they are deleted.
	tightFillers = 20 << 20 / fillerBytes
	// resealWrites is fewer than the calls in which those are written again after the first step, and draftWrites than
	// those in which a quarter of them are copied. The kernel passes a disk at most 128 KiB in each.
	resealWrites, draftWrites = 120, 30
)

// crashInResealInPlace kills a member whose disk is at its floor, as it seals its file under a new key.
func crashInResealInPlace(ctx context.Context, c *cluster) error {
	order := c.shuffled()
	m, spared, begun := order[0], c.rand.IntN(resealWrites), false
	if _, err := c.fillToFloor(ctx, m); err != nil {
		return err
	}
	c.onHealed(c.awaitResealed)
	return c.crashOnDisk(m, func() error { return c.insist(ctx, order[1], "key.rotate", input{}, nil) }, func(change disk.Change) bool {
		if begun = begun || change.Hole; begun && change.File == storeFile {
			spared--
		}
		return spared < 0
	})
}

// crashInShrinking deletes many keys, and kills a member as it gives their space back unasked. It dies as it
// punches holes, or else its disk has room again by then, and it dies as it writes a shorter file.
func crashInShrinking(ctx context.Context, c *cluster) error {
	m, copies, spared := c.anyone(), c.rand.IntN(2) == 0, c.rand.IntN(2)
	doomed, err := c.fillToFloor(ctx, m)
	if err != nil {
		return err
	}
	if copies {
		spared = c.rand.IntN(draftWrites)
	}
	client := m.Redis()
	defer client.Close()
	remove := func() error {
		if client.Del(ctx, doomed...).Err() != nil {
			return errMissed
		}
		return nil
	}
	return c.crashOnDisk(m, remove, func(change disk.Change) bool {
		switch {
		case copies && change.Hole:
			m.disk.Set(disk.Sound)
		case change.Hole || change.File == draftFile:
			spared--
		}
		return spared < 0
	})
}

// fillToFloor leaves a member with many keys in its store's file, and no room for a copy of it until the next heal.
func (c *cluster) fillToFloor(ctx context.Context, m *member) (doomed []string, err error) {
	m.disk.Set(disk.Tight)
	c.onHeal(func(context.Context) error { m.disk.Set(disk.Sound); return nil })
	if doomed, err = storeFillers(ctx, m, c.rand.Uint32(), tightFillers); err != nil {
		return nil, errMissed
	}
	wire, err := newTripwire(m, filepath.Join(m.DataDir(), storeFile))
	if err != nil {
		return nil, err
	}
	defer wire.close()
	if wire.next(time.Now().Add(strikeWithin)) == nil {
		return nil, errMissed
	}
	return doomed, awaitQuiet(wire)
}

// crashOnDisk runs provoke, and kills the member within the first change to its files that is fatal.
// Half of the time its power goes too, so that some of the holes and writes last and others do not.
func (c *cluster) crashOnDisk(m *member, provoke func() error, fatal func(disk.Change) bool) error {
	c.noteMembers(m)
	m.mayBeDown = true
	var dead atomic.Bool
	struck := make(chan disk.Change, 1)
	m.disk.Watch(func(change disk.Change) {
		if !dead.Load() && fatal(change) {
			dead.Store(true)
			m.Signal(os.Kill)
			struck <- change
		}
	})
	err := provoke()
	select {
	case change := <-struck:
		c.note("%s", change)
	case <-time.After(2 * strikeWithin):
		if err == nil {
			err = errMissed
		}
	}
	m.disk.Watch(nil)
	m.kill()
	if err == nil && c.rand.IntN(2) == 0 {
		return c.losePower([]*member{m})
	}
	return err
}
