package node

import (
	"context"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/custody/doctor"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	lookAtSpaceEvery = 500 * time.Millisecond
	remindEvery      = time.Hour
)

// machine is what doctor checks of the member's surroundings.
func (n *Node) machine() doctor.Machine {
	c := n.cfg
	m := doctor.Machine{
		DataDir: c.DataDir, KeyFile: c.KeyFile, TLSCert: c.TLSCert, TLSKey: c.TLSKey, BackupKeyFile: c.BackupKeyFile,
		EmbedderKeyFile: c.EmbedderKeyFile, OIDCSecretFile: c.OIDCSecretFile, AuditForwardKey: c.AuditForwardKey,
		MinFree: c.MinFree, Now: c.Clock.Now,
	}
	if n.schedule != nil {
		m.BackupEvery = n.schedule.Every
	}
	return m
}

// warnInTime logs what is about to run out, until ctx ends.
func (n *Node) warnInTime(ctx context.Context) error {
	log, space, remindAt := n.cfg.Logger, quota.OK, n.cfg.Clock.Elapsed()
	for retry.Tick(ctx, lookAtSpaceEvery) {
		remind := n.cfg.Clock.Elapsed() >= remindAt
		var usage quota.Usage
		var governedUntil, now time.Time
		err := n.engine.Look(func(tx *op.Tx) {
			policy, _ := identity.CurrentPolicy(tx)
			if usage = quota.Measure(tx, policy.Quota); remind {
				governedUntil, now = identity.GovernedUntil(tx), tx.Time()
			}
		})
		switch {
		case err != nil:
			continue
		case usage.Space != quota.OK && (usage.Space != space || remind):
			log.Warn(usage.Warning, "space", usage.Space, "used_bytes", usage.UsedBytes, "quota_bytes", usage.QuotaBytes, "free_bytes", usage.FreeBytes)
		case usage.Space != space:
			log.Info("there is enough space again")
		}
		if space = usage.Space; remind {
			remindAt = n.cfg.Clock.Elapsed() + remindEvery
		}
		if !governedUntil.IsZero() && governedUntil.Sub(now) < doctor.StewardNotice {
			log.Warn("every human steward's token expires; renew one in time with `folkmoot identity rotate --ttl DURATION`", "last_expires_at", governedUntil)
		}
	}
	return nil
}
