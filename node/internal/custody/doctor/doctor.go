// Package doctor examines a member, running or stopped, and says what to do about what it finds.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Feature is the operation that examines a running member.
var Feature = op.Feature{Rows: []*op.Row{doctorOp}}

// The statuses of a Finding.
const (
	OK      = "ok"
	Skipped = "skipped"
	Warn    = "warn" // it works, and will not for long or for sure
	Fail    = "fail"
)

// Finding is one thing that a check has seen.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status" choices:"ok,skipped,warn,fail"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty" help:"what to do, unless it is ok"`
}

// The checks, in the order in which they are shown.
const (
	CheckMember      = "member"
	checkMajority    = "majority"
	checkClocks      = "clocks"
	checkDisk        = "disk"
	checkSpace       = "space"
	CheckCertificate = "certificate"
	checkKeys        = "keys"
	checkReissue     = "reissue"
	checkPermissions = "permissions"
	checkBackup      = "backup"
	checkStewards    = "stewards"
	checkContract    = "contract"
	checkEmbedder    = "embedder"
	checkForward     = "forward"
	checkSSO         = "sso"
)

var order = []string{
	CheckMember, checkMajority, checkClocks, checkDisk, checkSpace, CheckCertificate,
	checkKeys, checkReissue, checkPermissions, checkBackup, checkStewards, checkContract, checkEmbedder, checkSSO, checkForward,
}

func sorted(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(order, a.Check) - slices.Index(order, b.Check) })
	return findings
}

func fine(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// Explained makes a finding of a message in the project's usual form: the cause, a semicolon, and the way forward.
func Explained(check, status, message, otherwise string) Finding {
	detail, advice, _ := strings.Cut(message, "; ")
	return Finding{check, status, detail, cmp.Or(advice, otherwise)}
}

// orElse is for a check that lists only what is wrong.
func orElse(faults []Finding, allWell Finding) []Finding {
	if len(faults) == 0 {
		return []Finding{allWell}
	}
	return faults
}

// Limits are the two that depend on the site.
type Limits struct {
	SlowSync  op.TTL `json:"slow_sync,omitempty" help:"warn if the disk takes longer to sync (default 50ms)"`
	BackupAge op.TTL `json:"backup_age,omitempty" help:"warn if the last backup is older (default: twice the member's --backup-every, or 48h)"`
}

func (l Limits) slowSync() time.Duration {
	return l.SlowSync.Or(50 * time.Millisecond)
}

// Machine is what a member was started with.
type Machine struct {
	DataDir, KeyFile, TLSCert, TLSKey, BackupKeyFile string
	EmbedderKeyFile, OIDCSecretFile, AuditForwardKey string
	Now                                              func() time.Time // its wall clock, since cluster time stands still without a majority
	MinFree                                          int64
	BackupEvery                                      time.Duration // zero if it has no schedule
}

var machines op.PerMember[Machine]

// SetMachine tells the operation what a running member was started with. Call it before the member serves.
func SetMachine(m *op.Member, machine Machine) { *machines.Of(m) = machine }

// Report is the result of the operation.
type Report struct {
	Member         string    `json:"member" help:"the one that answered, and was examined"`
	Time           time.Time `json:"time" help:"by its clock"`
	SlowSyncMillis int64     `json:"slow_sync_ms" help:"the limit that its disk was held to"`
	Findings       []Finding `json:"findings"`
}

var doctorOp = op.Then(op.Read(op.Spec{
	Name: "doctor",
	Help: "Check the member that answers, and its cluster, and say what to do. It works without a majority.",
	Tier: tiers.Observer, Resource: "cluster", Unconfirmed: true,
}, examineState), examineMachine)

func examineState(tx *op.Tx, limits Limits) (Report, error) {
	m := tx.Member()
	machine := machines.Of(m)
	now := machine.Now().UTC()
	expires, renewal := reseal.Certificate(m)
	findings := slices.Concat(certificate(expires, renewal), []Finding{space(tx)}, contractSlips(tx), embedding(tx), forwarding(tx), removedMembers(tx))
	if tx.Caller.Tier >= tiers.Steward {
		findings = slices.Concat(findings, machine.besideTheData(keys(m)), machine.permissions(), backups(tx, now, *machine, limits), []Finding{stewards(tx, now)})
	} else {
		for _, check := range []string{checkKeys, checkPermissions, checkBackup, checkStewards} {
			findings = append(findings, Finding{check, Skipped, "only a steward is shown this", "run it again with a steward's token"})
		}
	}
	return Report{m.Name, now, limits.slowSync().Milliseconds(), findings}, nil
}

// examineMachine does what takes time, outside the transaction.
func examineMachine(ctx context.Context, m *op.Member, out *Report) error {
	raft := cluster.Raft(m)
	raft.Probe(ctx)
	members := raft.Members()
	for _, alarm := range cluster.Raised(m) {
		out.Findings = append(out.Findings, Explained(CheckMember, Fail, alarm, ""))
	}
	syncs := Finding{checkDisk, Fail, "it has stalled", "look at this machine's kernel log and storage"}
	if !raft.Stalled() { // or the probe would hang too
		syncs = disk(machines.Of(m).DataDir, time.Duration(out.SlowSyncMillis)*time.Millisecond)
	}
	out.Findings = sorted(slices.Concat(withProbe(ctx, m, out.Findings), singleSignOn(ctx, m), skew(members), []Finding{
		fine(CheckMember, "it is running version %s", m.Version),
		majority(members),
		syncs,
	}))
	return nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
