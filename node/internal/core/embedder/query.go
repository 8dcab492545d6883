package embedder

import (
	"context"
	"errors"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/search/vector"
)

// queryTimeout is the longest that a search waits for the embedder.
const queryTimeout = 1500 * time.Millisecond

// byWords starts the notice of a search that the embedder could not help. The embedder's own words are for doctor, not for callers.
const byWords = "searched by words alone, since "

const (
	noticeDown    = byWords + "the embedder is not answering; `folkmoot doctor` says why"
	noticeSlow    = byWords + "the embedder is too slow or not answering; `folkmoot doctor` says more"
	noticeModel   = byWords + "this member's embedder does not have the cluster's model; use another member, or see `folkmoot doctor`"
	noticeMissing = byWords + "this member has no embedder; use another member"
	noticeNested  = byWords + "a transaction or script cannot wait for the embedder; send the search by itself"
)

// answer is the result of a query's errand.
type answer struct {
	numbers []float32
	model   *model // that the embedder had when it was asked
	err     error
}

// Query returns the vector of a search's text, or else a notice that says why the search must go by words.
// With no text, or no embedder in the cluster, it returns neither.
//
// It uses op.Tx.Fetch, so call it once the input is checked and before any costly work, in a read that has Spec.Here.
func Query(tx *op.Tx, text string) (v *vector.Vector, notice string) {
	l, s := locals.Of(tx.Member()), currentState(tx)
	own := l.model.Load()
	switch {
	case strings.TrimSpace(text) == "" || l.client == nil && len(s.Offers) == 0:
		return nil, ""
	case l.client == nil:
		return nil, noticeMissing
	case own == nil:
		return nil, noticeDown
	case l.slow.Load():
		return nil, noticeSlow
	case !own.sameAs(s.Model):
		return nil, noticeModel
	}
	a, fetched := tx.Fetch(func(ctx context.Context) any { return l.ask(ctx, text, own) }).(answer)
	switch {
	case !fetched:
		return nil, noticeNested
	case a.err != nil:
		return nil, noticeDown
	case len(a.numbers) != s.Model.size() || !a.model.sameAs(s.Model):
		return nil, noticeModel
	}
	return vector.New(modelOfVectors(tx), a.numbers), ""
}

func (l *local) ask(ctx context.Context, text string, own *model) answer {
	ctx, cancel := within(ctx, queryTimeout)
	defer cancel()
	numbers, err := l.client.embedToFit(ctx, text)
	if _, slow := errors.AsType[slowError](err); slow {
		l.slow.Store(true)
		l.slowed.raise()
	}
	if len(numbers) != own.size() { // it may have been restarted with another model
		l.doubted.raise()
	}
	return answer{numbers, own, err}
}

// watchWhileSlow lets queries use the embedder again once it answers in time. Until then, none of them waits for it.
func (l *local) watchWhileSlow(ctx context.Context) {
	for {
		select {
		case <-l.slowed:
		case <-ctx.Done():
			return
		}
		for failures := 1; ctx.Err() == nil; failures++ {
			if _, err := l.client.identify(ctx, queryTimeout); err == nil {
				break
			}
			retry.Sleep(ctx, retry.Backoff(failures, firstPause, longestPause))
		}
		l.slow.Store(false)
	}
}
