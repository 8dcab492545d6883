package datadir

import (
	"cmp"
	"errors"
	"fmt"

	"folkmoot/ttlstore/boltfile"
)

const (
	// LogFile is Raft's.
	LogFile = "raft.db"

	// damagedFile remembers damage that a running member met, which a start need not meet.
	damagedFile = "damaged"
	// repairingFile is there from when the damaged files are given up until the member has caught up.
	repairingFile = "repairing"
)

// CheckPages must pass before the store or the log is opened. Its error may be boltfile.ErrBroken.
func (d *Dir) CheckPages() error {
	log := make(chan error, 1)
	go func() { log <- d.checkLogPages() }()
	// The log makes up for a checkpoint that is lost, or the start finds that it cannot.
	_, err := boltfile.Check(d.Path(StoreFile))
	if err != nil {
		err = fmt.Errorf("%s: %w", d.Path(StoreFile), err)
	}
	return cmp.Or(err, <-log)
}

func (d *Dir) checkLogPages() error {
	rolledBack, err := boltfile.Check(d.Path(LogFile))
	if rolledBack {
		err = errors.Join(err, fmt.Errorf("%w: its last entry or vote may be gone", boltfile.ErrBroken))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.Path(LogFile), err)
	}
	return nil
}

// MarkDamaged makes Damaged true, from one start to the next, until Discard or Acquit.
func (d *Dir) MarkDamaged() error { return d.Write(damagedFile, nil) }

// Damaged reports whether a run has met damage.
func (d *Dir) Damaged() bool { return d.has(damagedFile) }

// Acquit undoes MarkDamaged.
func (d *Dir) Acquit() error { return d.Remove(damagedFile) }

// Discard removes the store, and makes Repairing true until MarkRepaired. The keyring
// stays, so the next erasure also destroys what the file leaves in free blocks.
func (d *Dir) Discard() error {
	if err := d.Write(repairingFile, nil); err != nil {
		return err
	}
	if err := d.Remove(StoreFile); err != nil {
		return err
	}
	return d.Acquit()
}

// Repairing reports whether the member has yet to get back what Discard removed.
func (d *Dir) Repairing() bool { return d.has(repairingFile) }

// MarkRepaired ends Repairing.
func (d *Dir) MarkRepaired() error { return d.Remove(repairingFile) }
