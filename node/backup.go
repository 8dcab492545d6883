package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/backup/archive"
)

const (
	defaultBackupEvery = 24 * time.Hour
	defaultBackupKeep  = 7
	maxBackupKeep      = 10_000
)

// schedule returns nil if the config asks for none. It has no Source yet.
func (c Config) schedule() (s *backup.Schedule, err error) {
	s = &backup.Schedule{
		Dir: c.BackupDir, Every: cmp.Or(c.BackupEvery, defaultBackupEvery), Keep: cmp.Or(c.BackupKeep, defaultBackupKeep),
		Now: c.Clock.Now, Log: c.Logger,
	}
	switch {
	case c.BackupDir == "" && (c.BackupEvery != 0 || c.BackupKeep != 0):
		return nil, errors.New("--backup-every and --backup-keep need a folder for the backups; name one with --backup-dir")
	case c.BackupDir == "":
		return nil, nil
	case s.Every < time.Second:
		return nil, errors.New("--backup-every is at least a second")
	case s.Keep < 1 || s.Keep > maxBackupKeep:
		return nil, fmt.Errorf("--backup-keep is between 1 and %d", maxBackupKeep)
	case c.BackupKeyFile != "":
		s.Passphrase, err = archive.ReadPassphrase(c.BackupKeyFile, true)
	default:
		if s.Passphrase, err = archive.NewPassphrase([]byte(c.BackupPassphrase)); err != nil {
			err = fmt.Errorf("backups are always encrypted, so --backup-dir needs --backup-key-file or FOLKMOOT_PASSPHRASE (%w)", err)
		}
	}
	return s, err
}

// planBackups comes first in a start, so that a wrong flag founds no cluster and wastes no invite.
func (n *Node) planBackups(context.Context) (err error) {
	if n.schedule, err = n.cfg.schedule(); n.schedule == nil || err != nil {
		return err
	}
	if err := os.MkdirAll(n.schedule.Dir, 0o700); err != nil {
		// A share that is not mounted must not keep the member down. backup.status shows the failure.
		n.cfg.Logger.Error("cannot make --backup-dir", "error", err)
	}
	return nil
}

func (n *Node) startBackups(ctx context.Context) error {
	if n.schedule != nil {
		n.schedule.Source = n.backups
		n.keepRunning(ctx, n.schedule.Run)
		n.keepRunning(ctx, n.schedule.KeepLedger)
	}
	n.keepRunning(ctx, n.answerResets)
	return nil
}
