package doctor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/op"
)

func space(tx *op.Tx) Finding {
	policy, _ := identity.CurrentPolicy(tx)
	usage := quota.Measure(tx, policy.Quota)
	switch usage.Space {
	case quota.Full:
		return Explained(checkSpace, Fail, usage.Warning, "")
	case quota.Warning:
		return Explained(checkSpace, Warn, usage.Warning, "")
	}
	detail := "records take " + humanize.IBytes(uint64(usage.UsedBytes))
	if usage.QuotaBytes > 0 {
		detail += " of a quota of " + humanize.IBytes(uint64(usage.QuotaBytes))
	}
	if usage.FreeBytes > 0 {
		detail += ", and the disk has " + humanize.IBytes(uint64(usage.FreeBytes)) + " free"
	}
	return fine(checkSpace, "%s", detail)
}

// contractSlips finds nothing unless the contract was applied by a release that was less strict.
func contractSlips(tx *op.Tx) (findings []Finding) {
	for _, slip := range contracts.Current(tx).Slips() {
		f := Explained(checkContract, Warn, slip, "mend that line")
		f.Detail = "the contract is in force, and contract.show has how this line is read: " + f.Detail
		f.Advice += ", and use contract.apply"
		findings = append(findings, f)
	}
	return findings
}

// removedMembers has no finding while no removed member has any power.
func removedMembers(tx *op.Tx) (findings []Finding) {
	for _, owed := range cluster.Owed(tx) {
		findings = append(findings, Explained(checkReissue, Warn, owed, ""))
	}
	if ends := cluster.OverlapEnds(tx); !ends.IsZero() {
		findings = append(findings, Finding{checkReissue, Warn, "the replaced authority is still trusted, until " + stamp(ends),
			"before then, give each client that has ca.pem the new one, from `folkmoot cluster ca`"})
	}
	return findings
}

func keys(m *op.Member) []Finding {
	var faults []Finding
	if warning := reseal.KeyFileWarning(m); warning != "" {
		faults = append(faults, Explained(checkKeys, Fail, warning, ""))
	}
	if trouble := reseal.Trouble(m); trouble != "" {
		faults = append(faults, Explained(checkKeys, Fail, "no erasure can finish, since resealing keeps failing: "+trouble, "see the member's log"))
	}
	return orElse(faults, fine(checkKeys, "the key file holds the key in use"))
}

func backups(tx *op.Tx, now time.Time, machine Machine, limits Limits) (findings []Finding) {
	const mendFolder = "see that --backup-dir is mounted, has room, and can be written by the member's user; it is tried again by itself"
	cause := func(message string) string { return Explained("", "", message, "").Detail }
	s := backup.CurrentStatus(tx)
	if s.FailedAt != nil {
		findings = append(findings, Finding{checkBackup, Fail, fmt.Sprintf("the scheduled backup failed at %s, %s", stamp(*s.FailedAt), cause(s.Failure)), mendFolder})
	}
	if s.LedgerFailure != "" {
		findings = append(findings, Finding{checkBackup, Fail, "the ledger of erasures beside the backups is out of date, " + cause(s.LedgerFailure), mendFolder})
	}
	if s.LastAt == nil {
		return append(findings, Explained(checkBackup, Warn, s.Warning, ""))
	}
	age, limit := max(now.Sub(*s.LastAt), 0).Round(time.Second), limits.BackupAge.Or(cmp.Or(2*machine.BackupEvery, 48*time.Hour))
	if age > limit {
		return append(findings, Finding{checkBackup, Warn, fmt.Sprintf("the last backup is of %s, which is more than %v ago", stamp(*s.LastAt), limit),
			"take one with `folkmoot backup FILE`, and see that a member with --backup-dir is running"})
	}
	return append(findings, fine(checkBackup, "the last was taken %v ago, on %s", age, s.Member))
}

// StewardNotice is how long before the last human steward's token ends that the log and doctor say so.
const StewardNotice = 14 * 24 * time.Hour

func stewards(tx *op.Tx, now time.Time) Finding {
	switch until := identity.GovernedUntil(tx); {
	case until.IsZero():
		return fine(checkStewards, "a human steward has a token that does not expire")
	case !now.Before(until):
		return Finding{checkStewards, Fail, "the last human steward's token expired at " + stamp(until), "run `folkmoot admin reset` on a member's machine"}
	case until.Sub(now) < StewardNotice:
		return Finding{checkStewards, Warn, "the last human steward's token expires at " + stamp(until), "before then, one must run `folkmoot identity rotate --ttl DURATION`"}
	default:
		return fine(checkStewards, "a human steward has a token until %s", stamp(until))
	}
}
