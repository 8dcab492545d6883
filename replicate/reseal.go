package replicate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"folkmoot/ttlstore/durable"
)

const (
	// resealKeepBytes of applied entries may stay, for members slightly behind.
	// Appends wait while they are copied, in steps of that size too.
	resealKeepBytes = 4 << 20
	// followerGrace is how long a leader lets its followers fetch what it is about to cut.
	followerGrace = 3 * time.Second
)

// Reseal cuts from the log every entry up to through, which the Machine must
// have applied, and seals all else that the member keeps afresh, in new files.
// From then on it needs nothing that was sealed before the call. A member that
// lacks those entries is sent a snapshot.
//
// Calls must not overlap. After an error or a crash, it can be repeated.
func (n *Node) Reseal(ctx context.Context, through uint64) error {
	if n.raft.Load() == nil {
		return errNotStarted
	}
	if !n.tasks.enter() {
		return errClosed
	}
	defer n.tasks.leave()
	ctx, cancel := n.bound(ctx)
	defer cancel()

	n.awaitFollowers(ctx)
	err := n.cutLog(resealKeepBytes)
	if n.log.newestMarker().Index < through {
		return errors.Join(fmt.Errorf("the log cannot be cut at entry %d yet", through), err)
	}
	if err := n.log.DeleteRange(0, through); err != nil {
		return err
	}
	if err := n.log.reseal(); err != nil {
		return err
	}
	return n.saveSelf(n.roster.get(), true)
}

// awaitFollowers spares a snapshot to those who are only a moment behind.
func (n *Node) awaitFollowers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, followerGrace)
	defer cancel()
	applied := n.fsm.applied.Load()
	behind := func(m Member) bool { return m.Reachable && m.Applied < applied }
	for n.leader.get().Local && slices.ContainsFunc(n.Members(), behind) && pause(ctx, minProbeInterval, nil) {
		n.probeNow.raise()
	}
}

// reseal copies the log into a new file, which is also the only way to shrink it.
func (l *logStore) reseal() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.failed.Load() {
		return errLogFailed
	}
	l.writing.begin(2*writePatience, l.index.grownBytes+resealKeepBytes)
	defer l.writing.end()
	draftPath := filepath.Join(l.dir, logDraft)
	if err := os.RemoveAll(draftPath); err != nil {
		return err
	}
	draft, err := openLogDisk(l.logOptions, logDraft)
	if err == nil {
		err = errors.Join(l.copyTo(draft), draft.close())
	}
	if err != nil {
		return errors.Join(fmt.Errorf("reseal the log: %w", err), os.RemoveAll(draftPath), l.disk.sweep())
	}
	if err := l.swapIn(draftPath); err != nil {
		err = fmt.Errorf("cannot replace the log in %s: %w", l.dir, err)
		l.fail(err)
		return err
	}
	return nil
}

func (l *logStore) copyTo(draft logDisk) error {
	for key, value := range l.values {
		if err := draft.set(key, value); err != nil {
			return err
		}
	}
	var step []*raft.Log
	for index, bytes := l.index.first, 0; l.index.at(index) != nil; index++ {
		entry, err := l.disk.read(index)
		if err != nil {
			l.fail(damaged(l.dir, err))
			return err
		}
		step, bytes = append(step, entry), bytes+len(entry.Data)+entryOverheadBytes
		if bytes >= resealKeepBytes || index == l.index.last() {
			if err := draft.append(step); err != nil {
				return err
			}
			step, bytes = nil, 0
		}
	}
	return nil
}

// swapIn closes the old file first, because Windows cannot replace one that is open.
func (l *logStore) swapIn(draftPath string) error {
	l.swapMu.Lock()
	defer l.swapMu.Unlock()
	if err := l.disk.close(); err != nil {
		return err
	}
	if err := os.Rename(draftPath, filepath.Join(l.dir, logFile)); err != nil {
		return err
	}
	disk, err := openLogDisk(l.logOptions, logFile)
	if err != nil {
		return err
	}
	l.disk = disk
	if err := durable.SyncDir(l.dir); err != nil {
		return err
	}
	return disk.sweep()
}
