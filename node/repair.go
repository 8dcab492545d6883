package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/retry"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
	"folkmoot/ttlstore/boltfile"
)

// ErrRepairable marks the failure of a member that has met damage, and has peers.
// Close it and start it again, and it repairs itself from them.
var ErrRepairable = errors.New("start it again, and it repairs itself from its peers")

const (
	repairRetry       = 500 * time.Millisecond
	remindOfRepair    = time.Minute
	firstVerifyAfter  = 10 * time.Minute
	verifyEvery       = 6 * time.Hour
	verifyRestsFactor = 19 // so that it takes a twentieth of a core
)

func isDamage(err error) bool {
	return errors.Is(err, ttlstore.ErrDamaged) || errors.Is(err, replicate.ErrDamaged) || errors.Is(err, boltfile.ErrBroken)
}

func beyondRepair(damage, why error) error {
	return fmt.Errorf("%w, and %w; restore a backup into an empty --data-dir with `folkmoot restore`, or, if its cluster lives on, remove this member and --join again", damage, why)
}

func (n *Node) fail(err error) {
	if isDamage(err) {
		n.damage.CompareAndSwap(nil, new(err))
		if raft := n.raft.Load(); raft != nil && len(raft.Members()) > 1 {
			err = fmt.Errorf("%w; %w", err, ErrRepairable)
		} else {
			err = beyondRepair(err, replicate.ErrAlone)
		}
	}
	n.report(err)
}

func (n *Node) report(err error) {
	select {
	case n.failed <- err:
	default:
	}
}

// noteDamage leaves word for the next start.
func (n *Node) noteDamage() error {
	if n.damage.Load() == nil || n.raft.Load() == nil {
		return nil
	}
	return n.dir.MarkDamaged()
}

// openOrRepair opens the store and the engine, on new files if the old ones are damaged.
// Files that do not open are waited with. With those that do, a member that cannot be
// spared goes on, since it refuses what is damaged and its cluster needs its vote.
func (n *Node) openOrRepair(ctx context.Context) (store *ttlstore.Store, err error) {
	if n.dir.Damaged() {
		if err := n.repair(ctx); errors.Is(err, replicate.ErrRemoved) {
			return nil, err
		} else if err != nil && !errors.Is(err, replicate.ErrAlone) {
			n.cfg.Logger.Error("this member has met damage, and cannot be repaired yet; it goes on until the others can spare it", "error", err)
		}
	}
	store, damage := n.openEngine(ctx)
	if !isDamage(damage) {
		return store, damage
	}
	n.doors.stopListening()
	for reminded := (time.Time{}); ; {
		switch err := n.repair(ctx); {
		case err == nil:
			n.cfg.Logger.Warn("the files were damaged, and have been given up", "error", damage)
			return n.openEngine(ctx)
		case errors.Is(err, replicate.ErrAlone):
			return nil, beyondRepair(damage, err)
		case errors.Is(err, replicate.ErrRemoved):
			return nil, err
		case time.Since(reminded) > remindOfRepair:
			reminded = time.Now()
			n.cfg.Logger.Error("the files are damaged, and stay as they are until a majority of the other members can repair this one; "+
				"if that is gone for good, run `folkmoot recover` on a sound member, or restore a backup", "error", damage, "repair", err)
		}
		if !retry.Sleep(ctx, repairRetry) {
			return nil, fmt.Errorf("%w, and no majority has repaired it yet: %w", damage, ctx.Err())
		}
	}
}

func (n *Node) repair(ctx context.Context) error {
	return replicate.Repair(ctx, n.raftConfig(), n.dir.Discard)
}

// finishRepair keeps the ports shut until the member has its data again, so that clients turn to another at once.
func (n *Node) finishRepair(ctx context.Context) error {
	if !n.dir.Repairing() {
		return nil
	}
	n.doors.stopListening()
	n.cfg.Logger.Info("repairing: this member has a new id, and is fetching all data from its peers")
	if err := n.until(ctx, n.engine.Ready); err != nil {
		return err
	}
	if err := n.dir.MarkRepaired(); err != nil {
		return err
	}
	n.cfg.Logger.Info("repaired")
	return n.listen(ctx)
}

// verify reads the store back now and then, so that damage is found while the other copies are still sound.
func (n *Node) verify(ctx context.Context, store *ttlstore.Store) {
	wait := firstVerifyAfter
	if n.dir.Crashed || n.dir.Damaged() {
		wait = 0
	}
	for ; retry.Sleep(ctx, wait); wait = verifyEvery {
		began := time.Now()
		err := store.Verify(ctx, func() {
			retry.Sleep(ctx, min(verifyRestsFactor*time.Since(began), time.Second))
			began = time.Now()
		})
		if err == nil && n.dir.Damaged() {
			_ = n.dir.Acquit() // what was damaged has been overwritten, or was put back
		}
		if isDamage(err) {
			n.failOnceSpared(ctx, err)
			return
		}
	}
}

// failOnceSpared is for damage that no client has met. A restart would only meet it again, and cost the cluster its majority.
func (n *Node) failOnceSpared(ctx context.Context, damage error) {
	n.cfg.Logger.Error("work in the background has found damage", "error", damage)
	cluster.Alarms.Of(n.engine.Member()).Damaged.Store(true)
	for raft := n.engine.Raft(); len(raft.Members()) > 1 && !raft.Dispensable(); {
		if !retry.Sleep(ctx, repairRetry) {
			return
		}
	}
	n.fail(damage)
}
