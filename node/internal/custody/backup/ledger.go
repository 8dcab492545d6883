package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/custody/safeguard"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate/pulse"
)

const (
	ledgerSuffix = ".ledger"
	// renewLedgerEvery keeps its date, which is all that a restore can vouch for, close to the time of a loss.
	renewLedgerEvery = 10 * time.Minute
	// retryLedgerAfter is short, since an erasure that is not in the copy would be undone by a restore.
	retryLedgerAfter = time.Second
	// A failure is reported again when its record expires, so that of a member which is gone goes too.
	ledgerFailureLasts = time.Hour
)

// A schedule names its ledger by lineage and cluster, so that a restored cluster never writes over its forerunner's.
// The ledger beside a backup that was asked for has the lineage too, so that unrelated clusters can share a folder.
var lineageInName = regexp.MustCompile(`^.*\.from-([0-9a-f]{8})\.ledger$|^folkmoot-([0-9a-f]{8})-[0-9a-f]{8}\b`)

// LedgerBeside returns the path for the ledger that goes with a backup's file.
func LedgerBeside(path, lineage string) string { return path + ".from-" + lineage + ledgerSuffix }

// FindLedgers lists the ledgers in a folder, but for those that are named for another lineage.
func FindLedgers(dir, lineage string) (paths []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		owner := lineageInName.FindStringSubmatch(name)
		if strings.HasSuffix(name, ledgerSuffix) && !strings.HasPrefix(name, ".") && (owner == nil || owner[1]+owner[2] == lineage) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// ledgerWatch has a token whenever the ledger may have changed.
type ledgerWatch struct{ changed chan struct{} }

var ledgerWatches = op.PerMember[ledgerWatch]{New: func() *ledgerWatch { return &ledgerWatch{make(chan struct{}, 1)} }}

func (w ledgerWatch) Rebuild(*op.Tx) {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w ledgerWatch) Applied(tx *op.Tx, effects op.Effects) {
	changes := func(e op.Event) bool { return e.Topic == erase.LedgerTopic || e.Topic == access.NarrowedTopic }
	// A new backup counts too, since a restore asks for a ledger that is no older than it.
	if slices.ContainsFunc(effects.Events, changes) || safeguard.Changed(effects) || lastGood.AnyChanged(effects) {
		w.Rebuild(tx)
	}
}

// KeepLedger keeps a current copy of the ledger in the folder, until ctx ends.
// It is apart from Run, so that it never waits for a long backup.
func (s *Schedule) KeepLedger(ctx context.Context) {
	changed := ledgerWatches.Of(s.Source.path.Member()).changed
	var copiedAt time.Time // zero while a copy is owed
	for ctx.Err() == nil {
		if now := s.Now().Round(0); copiedAt.IsZero() || now.Sub(copiedAt).Abs() >= renewLedgerEvery {
			if copiedAt = now; !s.tendLedger(ctx) {
				copiedAt = time.Time{}
			}
		}
		next := pulse.Next(lookEvery)
		if copiedAt.IsZero() {
			next = retryLedgerAfter
		}
		select {
		case <-changed:
			copiedAt = time.Time{}
		case <-time.After(next):
		case <-ctx.Done():
		}
	}
}

var errBehind = errors.New("this member cannot tell whether it knows of every erasure")

func (s *Schedule) tendLedger(ctx context.Context) (copied bool) {
	path := s.Source.path
	if path.Ready(ctx) != nil {
		return false
	}
	err := s.copyLedger(ctx)
	if errors.Is(err, errBehind) || ctx.Err() != nil {
		return false
	}
	report, wasFailing := failedInput{Member: path.Member().Name}, false
	if path.Look(func(tx *op.Tx) { wasFailing = ledgerFailures.Has(tx, report.Member) }) != nil || wasFailing == (err != nil) {
		return err == nil
	}
	if err != nil {
		report.Cause = err.Error()
		s.Log.Error("cannot keep the ledger beside the backups, so a restore could undo an erasure, a hold or a revocation; it will be tried again", "error", err)
	}
	_, unreported := op.DoOne(ctx, path, op.Server, op.NewCall(ledgerCopiedOp, report))
	return err == nil && unreported == nil
}

// copyLedger dates the copy before it catches up, so that no earlier erasure can be missing from it.
func (s *Schedule) copyLedger(ctx context.Context) error {
	path := s.Source.path
	var asOf time.Time
	var name string
	if err := path.Look(func(tx *op.Tx) {
		asOf, name = tx.Time(), filepath.Join(s.Dir, "folkmoot-"+signing.Lineage(tx)+"-"+s.Source.cluster())
	}); err != nil {
		return errBehind
	}
	old, _ := erase.ReadLedger(name + ledgerSuffix) // one that cannot be read is replaced
	if _, err := op.DoOne(ctx, path, op.Server, op.Call{Row: catchUpRow}); err != nil {
		return errBehind
	}
	var current signing.Signed
	var lost erase.Ledger
	if err := path.Look(func(tx *op.Tx) {
		current = erase.SignLedger(tx, asOf)
		if earlier, _, err := old.OpenIn(tx); err == nil {
			lost = earlier.Unknown(tx)
		}
	}); err != nil {
		return errBehind
	}
	// A survivor that was recovered may never have heard of an erasure, of which the file is then the only record.
	if len(lost.Entries) > 0 {
		aside := name + "-" + lost.WrittenAt.UTC().Format(fileTime) + ledgerSuffix
		if err := s.writeLedger(aside, old.Signed); err != nil {
			return err
		}
		s.Log.Error("the ledger beside the backups has erasures that this cluster has lost; request them again", "erasures", len(lost.Entries), "kept_as", aside)
	}
	return s.writeLedger(name+ledgerSuffix, current)
}

func (s *Schedule) writeLedger(path string, ledger signing.Signed) error {
	draft, err := s.newDraft(path, "folkmoot-ledger-")
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := json.NewEncoder(draft).Encode(ledger); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return draft.Publish(true)
}

var ledgerFailures = table.New[string]("backup.ledger.failure") // by member

// ledgerCopiedOp is run when a member's copying starts to fail, and with no cause when it works again.
var ledgerCopiedOp = op.Write(op.Spec{Name: "backup.ledger", Resource: "member:member", Internal: true}, func(tx *op.Tx, in failedInput) (op.None, error) {
	if in.Cause == "" {
		ledgerFailures.Delete(tx, in.Member)
	} else {
		ledgerFailures.PutUntil(tx, in.Member, in.Cause, tx.Now().Add(ledgerFailureLasts))
	}
	return op.None{}, nil
})
