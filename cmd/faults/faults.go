package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// fault is one way to harm a cluster. The round lets it last a while, and then heals the cluster:
// it mends the network, runs what was given to onHeal, and starts the members that mayBeDown.
type fault struct {
	name   string
	weight int
	// stacks says that it asks nothing of the cluster, so it can come on top of another fault.
	stacks bool
	// mounts says that it needs every member on a disk of package disk.
	mounts bool
	inject func(context.Context, *cluster) error
}

// errMissed is for a fault that found no moment to strike. It is not counted.
var errMissed = errors.New("missed")

var faults = []fault{
	{name: "kill", weight: 4, stacks: true, inject: killSome},
	{name: "kill-all", weight: 2, stacks: true, inject: killAll},
	{name: "pause", weight: 3, stacks: true, inject: pause},
	{name: "partition", weight: 3, stacks: true, inject: partition},
	{name: "one-way", weight: 3, stacks: true, inject: oneWay},
	{name: "bridge", weight: 1, stacks: true, inject: bridge},
	{name: "reset", weight: 2, stacks: true, inject: resetConnections},
	{name: "non-voter", weight: 1, inject: onlyNonVoter},
	{name: "add", weight: 1, inject: addMember},
	{name: "remove", weight: 1, inject: removeMember},
	{name: "transfer", weight: 1, inject: transfer},
	{name: "clock", weight: 2, inject: jumpFewClocks},
	{name: "clocks", weight: 2, stacks: true, inject: jumpAllClocks},
	{name: "crash-snapshot", weight: 1, inject: crashInSnapshot},
	{name: "crash-checkpoint", weight: 1, inject: crashInCheckpoint},
	{name: "crash-cleaning", weight: 1, inject: crashInCleaning},
	{name: "crash-compaction", weight: 1, inject: crashInCompaction},
	{name: "crash-rotation", weight: 1, inject: crashInRotation},
	{name: "crash-erasure", weight: 1, inject: crashInErasure},
	{name: "crash-reissue", weight: 1, inject: crashInReissue},
	{name: "crash-reseal", weight: 1, mounts: true, inject: crashInResealInPlace},
	{name: "crash-shrinking", weight: 1, mounts: true, inject: crashInShrinking},
	{name: "disk-full", weight: 1, mounts: true, inject: fillDisks},
	{name: "sync-hangs", weight: 1, mounts: true, inject: hangSyncs},
	{name: "sync-fails", weight: 1, mounts: true, inject: failSyncs},
	{name: "power", weight: 1, mounts: true, stacks: true, inject: losePowerOnSome},
	{name: "power-all", weight: 2, mounts: true, stacks: true, inject: losePowerEverywhere},
	{name: "power-rotation", weight: 1, mounts: true, inject: losePowerInReseal},
	{name: "flip", weight: 2, inject: flipBits},
	{name: "truncate", weight: 1, inject: truncateFile},
	{name: "lose-file", weight: 1, inject: removeFile},
}

func killSome(_ context.Context, c *cluster) error {
	few, _ := c.minority()
	c.noteMembers(few...)
	for _, m := range few {
		m.kill()
	}
	return nil
}

func killAll(_ context.Context, c *cluster) error {
	for _, m := range c.members {
		m.Signal(pauseSignal) // so that they end at one moment
	}
	for _, m := range c.members {
		m.kill()
	}
	return nil
}

func pause(_ context.Context, c *cluster) error {
	few, _ := c.minority()
	c.noteMembers(few...)
	for _, m := range few {
		m.Signal(pauseSignal)
		c.onHeal(func(context.Context) error { m.Signal(resumeSignal); return nil })
	}
	return nil
}

func partition(_ context.Context, c *cluster) error {
	few, rest := c.minority()
	c.noteMembers(few...)
	c.net.split(few, rest)
	return nil
}

func oneWay(_ context.Context, c *cluster) error {
	few, rest := c.minority()
	c.noteMembers(few...)
	switch c.rand.IntN(3) {
	case 0:
		c.note("unheard")
		c.net.silence(few, rest)
	case 1:
		c.note("deaf")
		c.net.silence(rest, few)
	default: // a leader goes on committing what is forwarded to it
		c.note("answering nobody")
		for _, a := range rest {
			for _, b := range few {
				c.net.cut(cut{link{a.Name, b.Name}, true})
			}
		}
	}
	return nil
}

// bridge makes two sides that only one member reaches.
func bridge(_ context.Context, c *cluster) error {
	order := c.shuffled()
	half := len(order) / 2
	c.noteMembers(order[half])
	c.net.split(order[:half], order[half+1:])
	return nil
}

func resetConnections(ctx context.Context, c *cluster) error {
	for range 5 {
		c.net.reset()
		sleep(ctx, c.between(0, 100*time.Millisecond))
	}
	return nil
}

// onlyNonVoter leaves the leader with nobody but a new member, which cannot have been given a vote yet.
func onlyNonVoter(ctx context.Context, c *cluster) error {
	leader, voters := c.leader, c.without(c.leader)
	for _, m := range c.members {
		c.net.cut(cut{link{m.Name, c.nextName()}, false})
	}
	joiner, err := c.add(ctx)
	if err != nil {
		return err
	}
	c.noteMembers(leader, joiner)
	err = joiner.Until(ctx, func(ctx context.Context) error { // its doors open only later
		var s status
		if err := leader.Call(ctx, "cluster.status", nil, &s); err != nil || len(s.Members) == len(c.members) {
			return err
		}
		sleep(ctx, 10*time.Millisecond)
		return fmt.Errorf("%s has not been admitted", joiner.Name)
	})
	c.net.split([]*member{leader, joiner}, voters)
	c.net.change(func() { delete(c.net.cuts, cut{link{leader.Name, joiner.Name}, false}) })
	if !joiner.Running() { // the next heal starts it again, or reports it
		return errMissed
	}
	return err
}

func addMember(ctx context.Context, c *cluster) error {
	m, err := c.add(ctx)
	if err == nil {
		c.noteMembers(m)
	}
	return err
}

func removeMember(ctx context.Context, c *cluster) error {
	m := c.anyone()
	c.noteMembers(m)
	return c.remove(ctx, m)
}

func transfer(ctx context.Context, c *cluster) error {
	order := c.shuffled()
	heir := order[slices.IndexFunc(order, func(m *member) bool { return m != c.leader })]
	c.noteMembers(heir)
	if order[0].Call(ctx, "cluster.transfer", input{"name": heir.Name}, nil) != nil {
		return errMissed
	}
	return nil
}
