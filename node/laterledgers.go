package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// laterLedgers picks each cluster's newest ledger, among those that are no older than the backup.
type laterLedgers struct {
	backup    archive.Manifest
	backupSeq uint64
	byCluster map[string]erase.Ledger
}

func (l *laterLedgers) consider(ledger erase.Ledger) {
	switch own := ledger.Cluster == l.backup.Cluster; {
	case !own && !ledger.WrittenAt.After(l.backup.TakenAt):
	case own && ledger.WrittenAt.Before(l.backup.TakenAt):
	case own && ledger.Safeguards != nil && ledger.Seq < l.backupSeq: // it was written while the backup was being taken
	default:
		newest := l.byCluster[ledger.Cluster]
		// One that is signed after a reissue wins whatever the dates, since a retired machine may still have the earlier key.
		byKey := cmp.Compare(len(ledger.Succession), len(newest.Succession))
		if cmp.Or(byKey, ledger.WrittenAt.Compare(newest.WrittenAt), cmp.Compare(ledger.Seq, newest.Seq)) >= 0 {
			l.byCluster[ledger.Cluster] = ledger
		}
	}
}

// open returns their safeguards, with the backup's own cluster first. A ledger of format 1 has none.
func (l *laterLedgers) open(n *Node) (opened []backup.Later, err error) {
	for _, cluster := range slices.Sorted(maps.Keys(l.byCluster)) {
		later := backup.Later{Ledger: l.byCluster[cluster], Own: cluster == l.backup.Cluster}
		if later.Safeguards == nil {
			continue
		}
		if failure := n.engine.Look(func(tx *op.Tx) { later.Set, err = later.Safeguards.Open(tx) }); failure != nil || err != nil {
			return nil, cmp.Or(failure, err)
		}
		if later.Own {
			opened = slices.Insert(opened, 0, later)
		} else {
			opened = append(opened, later)
		}
	}
	return opened, nil
}

var errNoLedger = errors.New("its profile is hipaa, and no ledger as new as the backup was found; " +
	"name the newest with --ledger, or go without one with --no-ledger, which undoes every erasure, hold and revocation since the backup")

// openSafeguards returns those of the later ledgers. chosen says that the operator has named the ledgers, or asked for none.
func (n *Node) openSafeguards(ctx context.Context, files []ledgerFile, later *laterLedgers, chosen bool) ([]backup.Later, error) {
	for _, file := range files {
		whole, _, kin, err := n.openLedger(file, later.backup)
		if err != nil {
			return nil, err
		}
		if kin.Former == nil || file.named {
			later.consider(whole)
		}
	}
	policy, err := n.engine.AppliedPolicy()
	if err != nil {
		return nil, err
	}
	if policy.Hipaa() && len(later.byCluster) == 0 && !chosen {
		return nil, errNoLedger
	}
	opened, err := later.open(n)
	// If no hold or longer retention can keep it, what is overdue goes first, so that no erasure asks for a choice about it.
	mayKeep := func(l backup.Later) bool { return len(l.Holds) > 0 || len(policy.Retention) > 0 }
	if err == nil && !slices.ContainsFunc(opened, mayKeep) {
		err = n.engine.Resume(ctx)
	}
	return opened, err
}

// narrow puts the later safeguards in force, and only then lets what is overdue expire.
func (n *Node) narrow(ctx context.Context, ledgers []backup.Later, r *Restored) (err error) {
	if r.Narrowed, err = backup.Narrow(ctx, n.engine, ledgers); err != nil {
		return err
	}
	if len(ledgers) > 0 && ledgers[0].Own {
		r.SafeguardsUntil = ledgers[0].WrittenAt
	}
	// Expiries are suspended in small steps only while none is overdue.
	err = n.until(ctx, func(context.Context) error {
		suspending := true
		if n.engine.Look(func(tx *op.Tx) { suspending = table.Suspending(tx) }) != nil || suspending {
			return op.Unavailable("holds are still suspending expiries")
		}
		return nil
	})
	if err = cmp.Or(err, n.engine.Resume(ctx)); err != nil {
		return err
	}
	return n.engine.Look(func(tx *op.Tx) {
		policy, _ := identity.CurrentPolicy(tx)
		r.Hipaa, r.NoSteward = policy.Hipaa(), !identity.Governed(tx)
	})
}
