package engine

import (
	"cmp"
	"context"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	freeFailures    = 5
	delayPerFailure = 100 * time.Millisecond
	maxFailureDelay = 2 * time.Second
	forgetFailures  = time.Minute
	maxSources      = 10_000
)

// SignIn implements op.Path.
func (e *Engine) SignIn(ctx context.Context, token string, from op.Origin) (op.Principal, error) {
	if err := e.awaitMigration(ctx); err != nil {
		return op.Principal{}, err
	}
	// Without a majority a known token still signs in, for the reads that need none.
	who, err := e.holder(ctx, token, from, e.confirm(ctx, time.Second))
	if err == nil {
		e.recorder.Add(e.signInRecord(who, from, audit.OK))
	}
	return who, err
}

// Identify implements op.Path. A token that this member knows needs no
// confirming here, since each call looks its rights up again.
func (e *Engine) Identify(ctx context.Context, token string, from op.Origin) (op.Principal, error) {
	if err := e.awaitMigration(ctx); err != nil {
		return op.Principal{}, err
	}
	if who, ok, err := e.lookUp(token, from); ok || err != nil {
		return who, err
	}
	return e.holder(ctx, token, from, e.confirm(ctx, patience))
}

func (e *Engine) lookUp(token string, from op.Origin) (who op.Principal, ok bool, err error) {
	err = e.Look(func(tx *op.Tx) { who, ok = identity.Holder(tx, token, from) })
	return who, ok, err
}

// holder finds a token's identity. It refuses an unknown token only on confirmed state, since the token may be new.
func (e *Engine) holder(ctx context.Context, token string, from op.Origin, unconfirmed error) (op.Principal, error) {
	who, ok, err := e.lookUp(token, from)
	switch {
	case ok || err != nil:
		return who, err
	case unconfirmed != nil:
		return op.Principal{}, unconfirmed
	}

	e.RefuseSignIn(ctx, who.Name, from, "")
	refusal := op.Unauthenticated("invalid username-password pair or user is disabled. Use a current Folkmoot token; identity.rotate makes a new one")
	if refusal.Code = "WRONGPASS"; from.Door != op.DoorRedis {
		refusal.Message = "the token is wrong or disabled, or has expired; a human steward makes a new one with identity.rotate"
	}
	if from.Door != op.DoorRedis && strings.HasPrefix(token, op.SSOTokenPrefix) {
		refusal.Message = "the single sign-on has ended; sign in again, at a terminal with `folkmoot login`"
	}
	return op.Principal{}, refusal
}

// RefuseSignIn records a failed sign-in, and slows an address that keeps failing. why is empty for a wrong token.
func (e *Engine) RefuseSignIn(ctx context.Context, name string, from op.Origin, why string) {
	record := e.signInRecord(op.Principal{Name: name}, from, string(op.KindUnauthenticated))
	if why != "" {
		record.Labels = []op.Label{audit.DetailLabel(printable(why, maxDetailBytes))}
	}
	if e.recorder.allowance.Admit(record) {
		e.recorder.Add(record)
	}
	failures := e.signIns.fail(from.Addr, e.clock.source.Elapsed())
	if e.signIns.logging.Allow() {
		cause, _, _ := strings.Cut(cmp.Or(why, "the token is wrong or disabled"), ";") // the rest may name the person
		e.log.Warn("sign-in failed: "+cause, "door", from.Door, "from", from.Addr, "recent_failures", failures)
	}
	retry.Sleep(ctx, failureDelay(failures))
}

func (e *Engine) signInRecord(who op.Principal, from op.Origin, outcome string) audit.Record {
	return audit.Record{
		AtMillis: e.wall().UnixMilli(), Actor: who.Name, Op: audit.OpSignIn,
		Resource: op.Resource("address", from.Addr.Unmap().String()), Outcome: outcome, Door: from.Door,
	}
}

// failureDelay slows only the attempts that fail, so nobody can be locked out.
func failureDelay(failures int) time.Duration {
	return min(time.Duration(max(failures-freeFailures, 0))*delayPerFailure, maxFailureDelay)
}

// signIns counts each address's recent failures.
type signIns struct {
	logging *rate.Limiter

	mu      sync.Mutex
	sources map[netip.Addr]source
}

type source struct {
	failures int
	last     time.Duration
}

func newSignIns() *signIns {
	return &signIns{logging: rate.NewLimiter(rate.Every(time.Second), 20), sources: map[netip.Addr]source{}}
}

func (s *signIns) fail(from netip.Addr, now time.Duration) (failures int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sources) >= maxSources {
		clear(s.sources)
	}
	if known := s.sources[from]; now-known.last < forgetFailures {
		failures = known.failures
	}
	s.sources[from] = source{failures + 1, now}
	return failures + 1
}
