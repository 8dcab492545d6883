package node

import (
	"context"
	"errors"
	"io"
	"time"

	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

// Backup is a backup to restore.
type Backup struct {
	// File reads what `folkmoot backup` or a schedule wrote.
	File io.Reader
	// Passphrase is the words, or the content of the key file, that it was made with.
	Passphrase []byte
	// Ledgers are files of the ledger, whose erasures and safeguards are applied to the backup's data.
	// LedgerDir is a folder in which to find more, such as the one that the backup is in.
	Ledgers   []string
	LedgerDir string
	// NoLedger lets a backup with the hipaa profile be restored though no ledger is named, and none as new as it is found.
	NoLedger bool
	// Shared is "keep" or "erase": the choice for what an erasure that made none reaches of another's in this backup.
	Shared string
}

// Restored says what a restored directory holds.
type Restored struct {
	// TakenAt is the time before which every acknowledged write is there.
	TakenAt time.Time `json:"taken_at"`
	// HonouredUntil is the time before which every erasure of the backup's cluster holds.
	HonouredUntil time.Time       `json:"erasures_honoured_until"`
	Ledgers       []AppliedLedger `json:"ledgers"`
	// Shares are what Backup.Shared decided. If that was needed and missing, Restore returns them with a conflict.
	erase.Shares
	// SafeguardsUntil is the time before which every hold and revocation of the backup's cluster holds. Narrowed lists them.
	SafeguardsUntil time.Time `json:"safeguards_honoured_until"`
	backup.Narrowed
	// NoSteward is set if no human steward is left with a token, so that ResetAdmin is needed.
	NoSteward bool `json:"no_steward,omitempty"`
	// Hipaa is set if the cluster has that profile, so that the member starts only with its safeguards.
	Hipaa bool `json:"hipaa,omitempty"`
}

// Restore makes cfg.DataDir, which must be missing or empty, the only member of
// a new cluster with the backup's data, identities and tokens. The directory
// appears whole or not at all, and only once no key in it opens what has been
// erased. Of cfg it uses DataDir, KeyFile, Name, LogStore, Clock and Logger.
func Restore(ctx context.Context, cfg Config, from Backup) (_ Restored, err error) {
	if cfg, err = cfg.withDefaults(); err != nil {
		return Restored{}, err
	}
	if err := erase.CheckChoice(from.Shared); err != nil {
		return Restored{}, err
	}
	passphrase, err := archive.NewPassphrase(from.Passphrase)
	if err != nil {
		return Restored{}, errors.Join(errors.New("the passphrase cannot be used"), err)
	}
	source := &countedReader{ctx: ctx, source: from.File}
	file, err := archive.Open(source, passphrase)
	if err != nil {
		return Restored{}, err
	}
	ledgers, err := from.readLedgers(file.Manifest)
	if err != nil {
		return Restored{}, err
	}
	staging, err := datadir.Stage(cfg.DataDir)
	if err != nil {
		return Restored{}, err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()
	cfg.DataDir, cfg.KeyFile = staging.Path(), staging.Within(cfg.KeyFile)

	self := replicate.Member{Name: cfg.Name, Address: unusedAddress}
	fill := func(store *ttlstore.Store) error { return file.Feed(store.Restore) }
	m := file.Manifest
	later := &laterLedgers{backup: m, byCluster: map[string]erase.Ledger{}}
	err = withStopped(cfg, fill, func(s stopped) error {
		later.backupSeq = s.stamp.Seq
		return s.raft.StandAlone(self.Name, self.Address)
	})
	if err != nil {
		return Restored{}, err
	}
	restored := Restored{TakenAt: m.TakenAt, HonouredUntil: m.TakenAt, SafeguardsUntil: m.TakenAt, Ledgers: []AppliedLedger{}}
	cfg.paused = len(ledgers) > 0 // or what a later hold keeps would expire before that is placed
	err = runAlone(ctx, cfg, self, func(n *Node) error {
		if _, err := op.DoOne(ctx, n.engine, op.Server, backup.Restoring(m, source.bytes)); err != nil {
			return err
		}
		safeguards, err := n.openSafeguards(ctx, ledgers, later, from.NoLedger || from.Ledgers != nil)
		if err != nil {
			return err
		}
		if err := n.applyLedgers(ctx, ledgers, m, from.Shared, &restored); err != nil {
			return err
		}
		return n.narrow(ctx, safeguards, &restored)
	})
	if err != nil {
		return Restored{Shares: restored.Shares}, err
	}
	return restored, staging.Publish()
}

// countedReader also stops when its context ends.
type countedReader struct {
	ctx    context.Context
	source io.Reader
	bytes  int64
}

func (c *countedReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.source.Read(p)
	c.bytes += int64(n)
	return n, err
}
