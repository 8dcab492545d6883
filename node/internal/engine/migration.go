package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
)

// A member reads no table until the store says that its records have this version's format.
// The leader migrates older records by ordinary entries, before it takes any call or fires any
// timer. An empty store has nothing to migrate, so a new cluster's first entry finishes the work.
// A store never goes back to an older format, so a check made before a view is opened holds for the view.

const (
	shortMigration = time.Second
	// handBackAfter gives an older member that has just handed over the lead the time to stop.
	handBackAfter     = time.Second
	probeUpgradeEvery = 100 * time.Millisecond
	logMigrationEvery = 5 * time.Second
)

// rebuild starts the observers afresh, unless the store has old records. It lets callers in if the migration has finished.
func (e *Engine) rebuild() error {
	m, empty, err := e.migration()
	if err != nil || !m.Finished() && !empty {
		e.member.Hipaa.Store(true) // The policy cannot be read yet, so the doors assume the stricter profile.
		return err
	}
	if err = e.observe(op.Observer.Rebuild); err == nil && m.Finished() {
		e.markMigrated()
	}
	return err
}

func (e *Engine) markMigrated() {
	if !e.migrated.Swap(true) {
		close(e.onceMigrated)
	}
}

func (e *Engine) migration() (m table.Migration, empty bool, err error) {
	err = e.inspectAnyFormat(0, func(tx *op.Tx) { m, empty = table.CurrentMigration(tx), tx.StoredBytes() == 0 })
	return m, empty, err
}

// awaitMigration gives a short migration the time to finish. It does not wait for members to be upgraded.
func (e *Engine) awaitMigration(ctx context.Context) error {
	if e.migrated.Load() {
		return nil
	}
	if older, _ := e.olderVoters(); older == nil {
		_ = e.confirm(ctx, patience) // This member may only have to catch up.
		select {
		case <-e.onceMigrated:
		case <-time.After(shortMigration):
		case <-ctx.Done():
		case <-e.closing:
		}
	}
	return e.checkMigrated()
}

// checkMigrated returns nil if the tables can be read, and otherwise says what the member is waiting for.
func (e *Engine) checkMigrated() error {
	if e.migrated.Load() {
		return nil
	}
	m, empty, err := e.migration()
	older, _ := e.olderVoters()
	switch leader, _ := e.raft.Leader(); {
	case err != nil:
		return err
	case older != nil && m.Began == 0:
		var names []string
		for _, member := range older {
			names = append(names, member.Name)
		}
		return op.Unavailable("this member runs a later version than %s, and serves nothing until every running member has been upgraded; "+
			"use one of those meanwhile", strings.Join(names, " and "))
	case empty && leader.ID == "":
		return e.unavailable()
	case empty || m.Finished():
		return errCatchingUp
	case leader.ID == "":
		return op.Unavailable("the records must be migrated to format %d, and no leader is known yet; "+
			"that takes a majority of the members", table.Format)
	}
	percent := 100 * m.Done / max(m.Total, 1)
	return op.Unavailable("the records are being migrated to format %d, and %d%% are done; try again shortly", table.Format, percent)
}

// olderVoters returns the reachable voters that cannot read this version's entries, and whether a majority can.
func (e *Engine) olderVoters() (older []replicate.Member, majority bool) {
	voters, upgraded := 0, 0
	for _, m := range e.raft.Members() {
		if !m.Voter {
			continue
		}
		if voters++; m.Reachable && m.Format >= entryFormat {
			upgraded++
		} else if m.Reachable {
			older = append(older, m)
		}
	}
	return older, 2*upgraded > voters
}

// awaitUpgrades holds back this version's first entry, which would stop every older member.
// Meanwhile it gives the lead to one of those, since only they can serve the old records.
func (e *Engine) awaitUpgrades(ctx context.Context) {
	for began := time.Now(); ctx.Err() == nil; retry.Sleep(ctx, probeUpgradeEvery) {
		e.raft.Probe(ctx)
		older, majority := e.olderVoters()
		if older == nil && majority {
			return
		}
		if older != nil && time.Since(began) > handBackAfter {
			attempt, cancel := context.WithTimeout(ctx, patience)
			_ = e.raft.Transfer(attempt, older[0].ID) // If it fails, the next pass tries again.
			cancel()
		}
	}
}

// migrate returns once the migration has finished or the term has ended. No member can get past its error.
func (l *leader) migrate(ctx context.Context) error {
	e := l.engine
	if m, empty, err := e.migration(); err != nil {
		return err
	} else if m.Began == 0 && !empty {
		e.awaitUpgrades(ctx)
	}
	for !e.migrated.Load() && ctx.Err() == nil {
		b, err := l.begin()
		if err != nil {
			return err
		}
		var m table.Migration
		failure := b.asServer(func(tx *op.Tx) {
			if m = (table.Migration{Format: table.Format}); tx.StoredBytes() > 0 {
				m = e.migrateStep(tx, table.CurrentMigration(tx))
			}
			m.Save(tx)
		})
		if failure != nil {
			b.Writer.Close()
			e.halt(b.Damage)
			return fmt.Errorf("cannot migrate the records to format %d: %w", table.Format, failure)
		}
		if b.commit(ctx) != nil {
			retry.Sleep(ctx, retryEvery)
		} else if !m.Finished() {
			e.log.Debug("took a step of the migration", "done", m.Done, "total", m.Total)
		}
	}
	return nil
}

// logMigration says on every member why it is not serving yet.
func (e *Engine) logMigration(ctx context.Context) {
	began, logged := time.Now(), false
	for next := time.After(0); ; next = time.After(logMigrationEvery) {
		select {
		case <-e.onceMigrated:
			if logged {
				e.log.Info("the records have been migrated", "format", table.Format, "waited", time.Since(began).Round(time.Millisecond))
			}
			return
		case <-ctx.Done():
			return
		case <-next:
		}
		_, empty, _ := e.migration()
		if older, _ := e.olderVoters(); empty && older == nil {
			continue
		}
		if why := e.checkMigrated(); why != nil {
			logged = true
			e.log.Info("not serving yet: " + op.AsError(why).Message)
		}
	}
}
