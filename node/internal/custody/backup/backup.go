// Package backup takes backups of a running cluster, by request or on a
// schedule, and keeps the record of the last good one.
package backup

import (
	"crypto/rand"
	"time"

	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the backup operations.
var Feature = op.Feature{
	Rows: append([]*op.Row{
		takeOp, scheduledOp, catchUpRow, doneOp, failedOp, ledgerCopiedOp, statusOp, restoreOp, replaceKeyOp, recoverOp,
	}, narrowRows...),
	Observers: []func(*op.Member) op.Observer{ledgerWatches.Observer},
}

// longestBackup is how long after its start a backup can be recorded as done.
const longestBackup = 7 * 24 * time.Hour

type good struct {
	At        time.Time `json:"at"`
	By        string    `json:"by"`
	Member    string    `json:"member"`
	Bytes     int64     `json:"bytes"`
	Verified  bool      `json:"verified"`
	Scheduled bool      `json:"scheduled"`
}

type failure struct {
	At    time.Time `json:"at"`
	Cause string    `json:"cause"`
}

var (
	begun       = table.New[archive.Manifest]("backup.begun") // by id
	lastGood    = table.New[good]("backup.good")
	lastFailure = table.New[failure]("backup.failure")
)

type onMember struct {
	Member string `json:"member"`
}

// The record of a backup's start is durable before its first byte leaves.
var (
	takeOp      = op.Write(op.Spec{Name: "backup.take", Tier: tiers.Steward, Human: true, Resource: "backup", Unlisted: true}, take)
	scheduledOp = op.Write(op.Spec{Name: "backup.scheduled", Resource: "backup", Internal: true}, take)
)

func take(tx *op.Tx, in onMember) (archive.Manifest, error) {
	m := archive.Manifest{ID: rand.Text(), TakenAt: tx.Time(), By: tx.Caller.Name, Member: in.Member, Lineage: signing.Lineage(tx)}
	tx.About("backup", m.ID)
	begun.PutUntil(tx, m.ID, m, tx.Now().Add(longestBackup))
	return m, nil
}

var doneOp = op.Write(op.Spec{
	Name: "backup.done",
	Help: "Record that a backup which you took is safely stored. `folkmoot backup FILE` does this itself.",
	Tier: tiers.Steward, Resource: "backup:id",
}, done)

type doneInput struct {
	ID       string `json:"id" max:"64" help:"the id in the backup's manifest"`
	Bytes    int64  `json:"bytes,omitempty" range:"0,1e18" help:"the size of its file"`
	Verified bool   `json:"verified,omitempty" help:"whether the file was read back and checked"`
}

// done takes the time from the record of the start, so that nobody can claim a backup that was not taken.
func done(tx *op.Tx, in doneInput) (op.None, error) {
	m, ok := begun.Get(tx, in.ID)
	if !ok || m.By != tx.Caller.Name {
		return op.None{}, op.NotFound("you have no unfinished backup %q; take one with `folkmoot backup FILE`", in.ID)
	}
	begun.Delete(tx, in.ID)
	noteGood(tx, m, in.Bytes, in.Verified)
	if m.By == op.ServerName {
		lastFailure.Delete(tx, "")
	}
	return op.None{}, nil
}

func noteGood(tx *op.Tx, m archive.Manifest, bytes int64, verified bool) {
	if last, _ := lastGood.Get(tx, ""); !last.At.After(m.TakenAt) {
		lastGood.Put(tx, "", good{m.TakenAt, m.By, m.Member, bytes, verified, m.By == op.ServerName})
	}
}

type failedInput struct {
	Member string `json:"member"`
	Cause  string `json:"cause,omitempty"`
}

var failedOp = op.Write(op.Spec{Name: "backup.failed", Resource: "member:member", Internal: true}, func(tx *op.Tx, in failedInput) (op.None, error) {
	lastFailure.Put(tx, "", failure{tx.Time(), "on " + in.Member + ": " + in.Cause})
	return op.None{}, nil
})

// Status is the result of backup.status.
type Status struct {
	LastAt        *time.Time `json:"last_at" help:"when the last good backup was taken, or null if there is none"`
	AgeSeconds    *int64     `json:"age_seconds,omitempty"`
	By            string     `json:"by,omitempty"`
	Member        string     `json:"member,omitempty"`
	Bytes         int64      `json:"bytes,omitempty"`
	Verified      bool       `json:"verified"`
	Scheduled     bool       `json:"scheduled"`
	FailedAt      *time.Time `json:"failed_at,omitempty" help:"when a scheduled backup failed, if none has succeeded since"`
	Failure       string     `json:"failure,omitempty"`
	LedgerFailure string     `json:"ledger_failure,omitempty" help:"why the ledger beside the scheduled backups is out of date"`
	Warning       string     `json:"warning,omitempty"`
}

var statusOp = op.Read(op.Spec{
	Name: "backup.status",
	Help: "Show when the last good backup was taken, and whether the schedule is failing.",
	Tier: tiers.Steward, Resource: "backup",
}, func(tx *op.Tx, _ op.None) (Status, error) { return CurrentStatus(tx), nil })

// CurrentStatus is what backup.status shows.
func CurrentStatus(tx *op.Tx) (s Status) {
	if last, ok := lastGood.Get(tx, ""); ok {
		age := int64(max(tx.Time().Sub(last.At), 0).Seconds())
		s = Status{LastAt: &last.At, AgeSeconds: &age, By: last.By, Member: last.Member, Bytes: last.Bytes, Verified: last.Verified, Scheduled: last.Scheduled}
	} else {
		s.Warning = "this cluster has no backup; take one with `folkmoot backup FILE`, or start a member with --backup-dir"
	}
	if failed, ok := lastFailure.Get(tx, ""); ok {
		s.FailedAt, s.Failure = &failed.At, failed.Cause
	}
	for member, cause := range ledgerFailures.Scan(tx, table.All) {
		s.LedgerFailure = "on " + member + ": " + cause
	}
	return s
}
