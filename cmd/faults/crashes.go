package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// strikeWithin is longer than the five seconds between checkpoints.
const strikeWithin = 7 * time.Second

// crash runs provoke, lets some changes to a file or to the directory pass, and kills the member at the next.
func (c *cluster) crash(m *member, file string, spared int, provoke func() error) error {
	c.noteMembers(m)
	wire, err := newTripwire(m, filepath.Join(m.DataDir(), file))
	if err != nil {
		return err
	}
	defer wire.close()
	provoked := make(chan error, 1)
	if spared == 0 {
		err = wire.arm()
	}
	go func() { provoked <- provoke() }()

	deadline, last := time.Now().Add(strikeWithin), ""
	for armed := spared == 0; err == nil; {
		changes := wire.next(deadline)
		if len(changes) > 0 {
			last, deadline = changes[len(changes)-1], time.Now().Add(time.Second)
		}
		if armed || len(changes) == 0 {
			break
		}
		if spared -= len(changes); spared <= 0 {
			armed, err = true, wire.arm()
		}
	}
	m.kill() // in any case, since the wire may have tripped just now
	c.note("%s", strings.TrimSpace(last+" "+file))
	if err = errors.Join(err, <-provoked); err == nil && last == "" {
		return errMissed
	}
	return err
}

func crashInCheckpoint(_ context.Context, c *cluster) error {
	return c.crash(c.anyone(), storeFile, c.rand.IntN(3), func() error { return nil })
}

// resealChanges is about how often a member makes or replaces a file while it reseals.
const resealChanges = 9

func (c *cluster) crashInReseal(ctx context.Context, operation string, in input, output any) error {
	order := c.shuffled()
	return c.crash(order[0], "", c.rand.IntN(resealChanges), func() error { return c.insist(ctx, order[1], operation, in, output) })
}

func crashInCompaction(ctx context.Context, c *cluster) error {
	c.onHealed(c.awaitResealed)
	order := c.shuffled()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	return c.crash(order[0], "", c.rand.IntN(resealChanges), func() error {
		// Its answer waits for the member that dies. If it is refused, the fault misses.
		go func() { _ = order[1].Call(ctx, "store.compact", nil, nil) }()
		return nil
	})
}

func crashInRotation(ctx context.Context, c *cluster) error {
	c.onHealed(c.awaitResealed)
	return c.crashInReseal(ctx, "key.rotate", input{}, nil)
}

func (c *cluster) awaitResealed(ctx context.Context) error {
	return c.awaitDone(ctx, "key.status", input{"wait": "1s"})
}

func (c *cluster) awaitDone(ctx context.Context, operation string, in input) error {
	return c.leader.Until(ctx, func(ctx context.Context) error {
		var progress map[string]any
		if err := c.leader.Call(ctx, operation, in, &progress); err != nil || progress["state"] == "done" {
			return err
		}
		return fmt.Errorf("%s is not done: %v", operation, progress)
	})
}

// crashInErasure wants the erasure to finish all the same, and the record to be gone from every member.
func crashInErasure(ctx context.Context, c *cluster) error {
	subject := fmt.Sprint("patient-", c.rand.Uint32())
	if err := c.insist(ctx, c.leader, "memory.stash", input{"key": "chart", "value": 1, "ttl": "24h", "subjects": []string{subject}}, nil); err != nil {
		return err
	}
	var erasure struct{ ID string }
	c.onHealed(func(ctx context.Context) error {
		if err := c.awaitDone(ctx, "erase.status", input{"id": erasure.ID, "wait": "1s"}); err != nil {
			return err
		}
		for _, m := range c.members {
			if m.Call(ctx, "memory.retrieve", input{"key": "chart"}, nil) == nil {
				return fmt.Errorf("%s still has a record that was erased", m.Name)
			}
		}
		return nil
	})
	request := input{"subject": subject, "reason": "a fault campaign", "even_if_absent": true} // a retry may find it gone
	return c.crashInReseal(ctx, "erase.request", request, &erasure)
}

// crashInSnapshot keeps a follower away while the log is cut. As it takes the snapshot, it or the sender dies.
func crashInSnapshot(ctx context.Context, c *cluster) error {
	followers := c.without(c.leader)
	away := followers[c.rand.IntN(len(followers))]
	c.net.split([]*member{away}, c.without(away))
	if err := c.cutLogs(ctx, away); err != nil {
		return err
	}
	reconnect := func() error { c.net.reset(); c.net.heal(); return nil }
	switch c.rand.IntN(3) {
	case 0: // as the new store arrives, or takes the old one's place
		return c.crash(away, "", c.rand.IntN(2), reconnect)
	case 1: // as the log is told of it
		return c.crash(away, "raft.db", c.rand.IntN(3), reconnect)
	}
	wire, err := newTripwire(away, away.DataDir())
	if err != nil {
		return err
	}
	defer wire.close()
	if _ = reconnect(); wire.next(time.Now().Add(strikeWithin)) == nil {
		return errMissed
	}
	c.leader.kill()
	c.noteMembers(c.leader)
	c.note("sending to %s", away.Name)
	return nil
}

// cutLogs returns once every member but one has cut its log, as a key rotation does.
func (c *cluster) cutLogs(ctx context.Context, but *member) error {
	if err := c.insist(ctx, c.leader, "key.rotate", input{}, nil); err != nil {
		return err
	}
	return c.leader.Until(ctx, func(ctx context.Context) error {
		var progress struct {
			Members []struct {
				Name string
				Done bool
			}
		}
		err := c.leader.Call(ctx, "key.status", nil, &progress)
		for _, m := range progress.Members {
			if !m.Done && m.Name != but.Name {
				sleep(ctx, 50*time.Millisecond)
				return fmt.Errorf("%s has not cut its log", m.Name)
			}
		}
		return err
	})
}

// reissueChanges is about how often a member makes or replaces a file as it takes a new authority.
const reissueChanges = 4

// crashInReissue wants every member to end up with the authority that the reissue answered with.
func crashInReissue(ctx context.Context, c *cluster) error {
	type authority struct{ Certificate string }
	var issued authority
	c.onHealed(func(ctx context.Context) (err error) {
		for _, m := range c.members {
			err = errors.Join(err, m.Until(ctx, func(ctx context.Context) error {
				var shown authority
				file, _ := os.ReadFile(filepath.Join(m.DataDir(), "ca.pem")) // only a member that serves TLS need have it
				err := m.Call(ctx, "cluster.ca", nil, &shown)
				if err == nil && (shown != issued || file != nil && string(file) != issued.Certificate) {
					return fmt.Errorf("%s has not taken the reissued authority", m.Name)
				}
				return err
			}))
		}
		return err
	})
	order, overlap := c.shuffled(), []string{"0", "1h"}[c.rand.IntN(2)]
	return c.crash(order[0], "", c.rand.IntN(reissueChanges), func() error {
		return c.insist(ctx, order[1], "cluster.reissue", input{"overlap": overlap}, &issued)
	})
}
