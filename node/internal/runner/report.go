package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/retry"
)

const (
	lease      = 15 * time.Second
	renewEvery = lease / 3
	// streamEvery is how long streamed text gathers, since each report is a write to the cluster.
	streamEvery       = 100 * time.Millisecond
	subjectsPerReport = 100
)

var (
	errOver   = errors.New("the turn is no longer this runner's")
	errCutOff = errors.New("the cluster could not be reached for as long as a lease lasts")
)

// reporter tells the cluster of one turn, one numbered report at a time.
type reporter struct {
	call  Call
	claim talk.ClaimRef
	// ctx outlasts the turn, since a report that is cut short leaves its number in doubt.
	ctx context.Context
	// end stops the turn's work.
	end context.CancelCauseFunc

	sending sync.Mutex
	seq     uint64
	over    bool

	gathering sync.Mutex
	text      strings.Builder
	subjects  []op.Subject
	hasText   chan struct{}

	openMail atomic.Pointer[[]string] // the agent's, as of the last message
}

// stream adds to the text of the next report. It never blocks.
func (r *reporter) stream(text string) {
	r.gathering.Lock()
	defer r.gathering.Unlock()
	r.text.WriteString(text)
	select {
	case r.hasText <- struct{}{}:
	default:
	}
}

// concern adds to the people that the conversation is about.
func (r *reporter) concern(subjects []op.Subject) {
	r.gathering.Lock()
	defer r.gathering.Unlock()
	r.subjects = append(r.subjects, subjects...)
}

func (r *reporter) gathered() (text string, subjects []op.Subject) {
	r.gathering.Lock()
	defer r.gathering.Unlock()
	text, subjects, r.subjects = r.text.String(), r.subjects, nil
	r.text.Reset()
	slices.Sort(subjects)
	return text, slices.Compact(subjects)
}

// send returns once the report, and all that has gathered, is durable. Any error also ends the turn.
func (r *reporter) send(report talk.Report) (err error) {
	r.sending.Lock()
	defer r.sending.Unlock()
	report.Text, report.Subjects = r.gathered()
	for ; err == nil && len(report.Subjects) > subjectsPerReport; report.Subjects = report.Subjects[subjectsPerReport:] {
		err = r.record(talk.Report{About: op.About{Subjects: report.Subjects[:subjectsPerReport]}})
	}
	if err == nil {
		err = r.record(report)
	}
	if err != nil && !r.over { // refused, so nothing that rests on it may follow
		_ = r.record(talk.Report{Error: "the turn could not be recorded: " + err.Error()})
		r.over = true
	}
	if err != nil {
		r.end(err)
	}
	return err
}

func (r *reporter) record(report talk.Report) error {
	if r.over {
		return errOver
	}
	ctx, cancel := context.WithTimeout(r.ctx, lease)
	defer cancel()
	report.ClaimRef, report.Seq = r.claim, r.seq+1
	var held talk.Held
	switch err := r.call.insist(ctx, 0, "turn.record", report, &held); {
	case op.KindOf(err).Undecided():
		r.over = true
		return errCutOff
	case err != nil:
		return err
	case !held.Held:
		r.over = true
		return errOver
	}
	if r.seq++; report.Message != nil {
		r.openMail.Store(&held.OpenMail)
	}
	return nil
}

// keepUp sends streamed text, the first at once, and renews the lease.
func (r *reporter) keepUp(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.hasText:
		case <-time.After(renewEvery):
		}
		if r.send(talk.Report{}) != nil || !retry.Sleep(ctx, streamEvery) {
			return
		}
	}
}

// watch ends the turn as soon as it is taken away, as by stop or kill.
func (r *reporter) watch(ctx context.Context) {
	in := fields{"agent": r.claim.Agent, "fence": r.claim.Fence, "wait": longPoll.String()}
	for held := (talk.Held{Held: true}); held.Held; {
		if r.call.insist(ctx, longPoll, "turn.watch", in, &held) != nil {
			return // the next report finds out
		}
	}
	r.end(errOver)
}
