package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/op"
)

// AppliedLedger is a ledger that a restore has applied.
type AppliedLedger struct {
	File      string    `json:"file"`
	WrittenAt time.Time `json:"written_at"`
	// Own is set if the backup's cluster wrote it, and not one that is related to it by a restore.
	Own bool `json:"own"`
	// Repeated counts the erasures that the backup, and the ledgers before this one, did not have.
	Repeated int `json:"repeated"`
}

type ledgerFile struct {
	erase.LedgerFile
	path  string
	named bool // by the operator, and not only found
}

func (l ledgerFile) refusal(cause error) error {
	return fmt.Errorf("the ledger %s cannot be used: %w; name a good copy from the backup's cluster with --ledger, "+
		"or go without one with --no-ledger, which undoes every erasure, hold and revocation since the backup", l.path, cause)
}

// readLedgers refuses a wrong file before the backup has been read, which may take long.
func (b Backup) readLedgers(m archive.Manifest) (ledgers []ledgerFile, err error) {
	var found []string
	if b.LedgerDir != "" {
		if found, err = backup.FindLedgers(b.LedgerDir, m.Lineage); err != nil {
			return nil, fmt.Errorf("cannot look for a ledger: %w; name one with --ledger, or go without one with --no-ledger", err)
		}
	}
	for _, path := range slices.Concat(b.Ledgers, found) {
		l := ledgerFile{path: path, named: slices.Contains(b.Ledgers, path)}
		if l.LedgerFile, err = erase.ReadLedger(path); err == nil {
			err = l.Check(m.Lineage)
		}
		if err != nil {
			return nil, l.refusal(err)
		}
		ledgers = append(ledgers, l)
	}
	return ledgers, nil
}

// applyLedgers repeats the erasures since the backup.
func (n *Node) applyLedgers(ctx context.Context, files []ledgerFile, m archive.Manifest, shared string, r *Restored) (err error) {
	var keyReplaced bool
	for _, file := range files {
		_, missed, kin, err := n.openLedger(file, m)
		if err != nil {
			return err
		}
		keyReplaced = keyReplaced || kin.Later
		shares, err := missed.Replay(shared, func(call op.Call) ([]byte, error) {
			if err := n.finishErasures(ctx); err != nil {
				return nil, err
			}
			return op.DoOne(ctx, n.engine, op.Server, call)
		})
		if err != nil {
			return fmt.Errorf("cannot repeat the erasures of %s: %w", file.path, err)
		}
		r.Add(shares)
		own := missed.Cluster == m.Cluster
		r.Ledgers = append(r.Ledgers, AppliedLedger{file.path, missed.WrittenAt, own, len(missed.Entries)})
		// Another cluster's ledger says nothing of what the backup's own did meanwhile.
		if own && !missed.WrittenAt.Before(r.HonouredUntil) {
			r.HonouredUntil = missed.WrittenAt
		}
	}
	if count := len(r.Shared) + r.Unlisted; count > 0 && shared == "" {
		return op.Conflict("erasures since the backup reach what in it is also another's, or untagged (records and lines: %d), "+
			"and nobody has chosen for that; restore again with --shared keep to leave it, or --shared erase to destroy it too", count)
	}
	if err := n.finishErasures(ctx); err != nil { // the backup may have caught one at work
		return err
	}
	if keyReplaced {
		_, err = op.DoOne(ctx, n.engine, op.Server, backup.ReplacingKey())
	}
	return err
}

// openLedger leaves in missed only the erasures that the state has no record of, so what was written after one that it knows stays.
func (n *Node) openLedger(file ledgerFile, m archive.Manifest) (whole, missed erase.Ledger, kin erase.Kinship, _ error) {
	var untrusted error
	err := n.engine.Look(func(tx *op.Tx) {
		whole, kin, untrusted = file.OpenIn(tx)
		missed = whole.Unknown(tx)
	})
	if kin.Former != nil && missed.Cluster == m.Cluster {
		untrusted = kin.Former.CheckDate(missed.WrittenAt)
	}
	if untrusted == nil && kin.Former != nil && len(missed.Entries) > 0 && !file.named {
		untrusted = errFormerKey
	}
	if untrusted != nil {
		err = file.refusal(untrusted)
	}
	return whole, missed, kin, err
}

var errFormerKey = errors.New("it has erasures that the backup lacks, under a key that a reissue has replaced, " +
	"so it is used only if you vouch for it by name")

// finishErasures returns once a member that is alone has none pending.
func (n *Node) finishErasures(ctx context.Context) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	pending := op.Unavailable("an erasure is pending")
	err := n.until(ctx, func(context.Context) error {
		atWork := true
		if n.engine.Look(func(tx *op.Tx) { atWork = erase.AtWork(tx) }) == nil && !atWork {
			return nil
		}
		if trouble := reseal.Trouble(n.engine.Member()); trouble != "" {
			giveUp(fmt.Errorf("cannot destroy what was erased: %s", trouble))
		}
		return pending
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
