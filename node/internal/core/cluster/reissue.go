package cluster

import (
	"bytes"
	"context"
	"encoding/base64"
	"log/slog"
	"strings"
	"time"

	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	defaultOverlap = 24 * time.Hour
	maxOverlap     = 90 * 24 * time.Hour

	// keysTopic has an event for each reissue, and each member that has destroyed its keys.
	keysTopic = "cluster.keys"
	// followWithin is how long an answer waits for a member to act on a removal or a reissue.
	followWithin = 5 * time.Second
)

// reissue is the latest. One entry holds it and the new signing key, so a reissue is never half done: each member only has to follow.
type reissue struct {
	Authority   []byte    `json:"authority"` // sealed by replicate
	OverlapEnds time.Time `json:"overlap_ends"`
}

const lastReissue = "last"

var reissues = table.New[reissue]("cluster.reissue")

type reissueInput struct {
	Overlap *op.Span `json:"overlap,omitempty" help:"how long clients that trust the old authority still connect (default 24h, at most 90 days, or 0)"`
}

type reissued struct {
	Certificate string    `json:"certificate" help:"of the new authority, as cluster.ca gives it"`
	PublicKey   string    `json:"public_key" help:"the new signing key, as signing.key gives it"`
	OverlapEnds time.Time `json:"overlap_ends_at" help:"from when clients need the new certificate"`
	Warning     string    `json:"warning,omitempty"`
}

var reissueOp = op.Then(op.Write(op.Spec{
	Name: "cluster.reissue",
	Help: "Replace the cluster's authority and signing key, which a removed member may still have, and end all invites.",
	Tier: tiers.Steward, Human: true, Resource: "cluster", WhenFull: true,
}, replaceKeys), func(ctx context.Context, m *op.Member, out *reissued) error {
	ctx, cancel := context.WithTimeout(ctx, followWithin)
	defer cancel()
	// It is done either way. The wait is so that this member's cluster.ca, ca.pem and invites agree with the answer.
	watchers.Of(m).await(ctx, func(a applied) bool { return a.adopted && string(Raft(m).AuthorityPEM()) == out.Certificate })
	return nil
})

func replaceKeys(tx *op.Tx, in reissueInput) (reissued, error) {
	overlap := defaultOverlap
	if in.Overlap != nil {
		overlap = time.Duration(*in.Overlap)
	} else if ends := OverlapEnds(tx); !ends.IsZero() {
		return reissued{}, op.Conflict("the last reissue's overlap runs until %s, and another shuts out the clients that still trust "+
			"the authority before it; wait, or give overlap to go ahead", ends.Format(time.RFC3339))
	}
	if overlap > maxOverlap {
		return reissued{}, op.Invalid("overlap is at most 90 days, since a retired machine can pose as a member until it ends")
	}
	last, _ := reissues.Get(tx, lastReissue)
	sealed, certificate, err := Raft(tx.Member()).NextAuthority(last.Authority, tx.Time(), overlap)
	if err != nil {
		return reissued{}, err
	}
	ends := tx.Time().Add(overlap)
	reissues.Put(tx, lastReissue, reissue{sealed, ends})
	signing.Replace(tx)
	forgetInvites(tx)
	tx.Emit(keysTopic, nil)
	return reissued{string(certificate), base64.StdEncoding.EncodeToString(signing.PublicKey(tx)), ends, disarmRemoved(tx)}, nil
}

// disarmRemoved settles what was owed, and ends the token in each admin.token that is out of reach.
// It spares the caller's own, which may be the last steward's.
func disarmRemoved(tx *op.Tx) (warning string) {
	var warnings []string
	for id, r := range unconfirmed(tx) {
		r.Reissued = true
		removals.Put(tx, id, r)
		switch owner, works := r.Token.Owner(tx); {
		case !works:
		case owner == tx.Caller.Name:
			warnings = append(warnings, tokenOwed(r.Name, owner))
		default:
			r.Token.End(tx)
			warnings = append(warnings, "the token of "+owner+" has been ended, since it is in admin.token on the removed member "+r.Name)
		}
	}
	return strings.Join(warnings, ". ")
}

// OverlapEnds returns until when clients that trust the replaced authority can connect, or zero if they cannot.
func OverlapEnds(tx *op.Tx) time.Time {
	if last, _ := reissues.Get(tx, lastReissue); last.OverlapEnds.After(tx.Time()) {
		return last.OverlapEnds
	}
	return time.Time{}
}

// ForgetAuthority is for a restored cluster, which has an authority of its own.
func ForgetAuthority(tx *op.Tx) { reissues.Delete(tx, lastReissue) }

// FollowReissues has the member adopt each authority that it applies, and then calls publish, until ctx ends.
// It keeps no record of its own, so after a kill it only does the last one again.
func FollowReissues(ctx context.Context, m *op.Member, publish func() error, logger *slog.Logger) {
	w := watchers.Of(m)
	for failures := 0; ; {
		state, ok := w.await(ctx, func(a applied) bool { return a.authority != nil && !a.adopted })
		if !ok {
			return
		}
		err := Raft(m).Adopt(state.authority)
		if err == nil {
			err = publish()
		}
		if err == nil {
			failures = 0
			w.change(func(a *applied) { a.adopted = bytes.Equal(a.authority, state.authority) })
			continue
		}
		logger.Warn("cannot take the cluster's new authority, and will try again", "error", err)
		if failures++; !retry.Sleep(ctx, retry.Backoff(failures, time.Second, time.Minute)) {
			return
		}
	}
}
