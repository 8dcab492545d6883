package embedder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"folkmoot/node/internal/modelapi"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/table"
)

const (
	// requestTimeout is long, since an embedder may first have to load its model.
	requestTimeout = time.Minute

	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
	// gathering lets writes that follow each other share a batch.
	gathering = 50 * time.Millisecond
	// lookEvery is how often a member looks at a queue that it could not work on.
	lookEvery = time.Second
	// identifyEvery is how often a member checks which model its embedder has.
	identifyEvery = time.Minute
	// retryEvery is how often the texts that were refused get another chance.
	retryEvery = time.Hour
)

// worker is a member's part in embedding records. Only the member that state.Worker names sends any.
type worker struct {
	*local
	engine    Engine
	name      string
	unguarded bool
	log       *slog.Logger

	identified, retried time.Time
	cursor              string
	suspects            suspects
	// unstored is kept through a failover or a full store, so that nothing is embedded twice.
	unstored outcome
	// working is set if this member may be the cluster's worker.
	working bool
}

// pace is what the worker does after a step.
type pace int

const (
	goOn        pace = iota // there is more in the queue
	awaitWrite              // the queue is empty, or what is left must wait
	awaitWorker             // the queue is another member's
)

func (w *worker) run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		next, err := w.step(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			failures++
			w.pauseAfter(ctx, err, failures)
		case w.client == nil: // it has withdrawn any offer, and has no more to do
			return
		default:
			if failures = 0; w.trouble.Swap(nil) != nil {
				w.log.Info("embedding goes on")
			}
			w.await(ctx, next)
		}
	}
}

// embedderError is a failure of the embedder, and not of the cluster.
type embedderError struct{ error }

func (e embedderError) Error() string { return "the embedder fails: " + e.error.Error() }
func (e embedderError) Unwrap() error { return e.error }

// errBusy drops the words of a busy embedder's answer, which could repeat a text.
func errBusy(err error) error {
	f, _ := errors.AsType[*modelapi.Fault](err)
	f.Message = "it is busy"
	return f
}

func (w *worker) pauseAfter(ctx context.Context, err error, failures int) {
	_, ofEmbedder := errors.AsType[embedderError](err)
	if ofEmbedder {
		w.identified = time.Time{}
		if w.working {
			w.working = w.write(ctx, resignOp, w.name, nil) != nil
		}
	}
	// A cluster with no leader has warnings of its own.
	if (ofEmbedder || op.KindOf(err) != op.KindUnavailable) && w.trouble.Swap(new(err.Error())) == nil {
		w.log.Warn("records are not being embedded, and are found by words meanwhile", "error", err)
	}
	pause := retry.Backoff(failures, firstPause, longestPause)
	if f, ok := errors.AsType[*modelapi.Fault](err); ok {
		pause = max(pause, min(f.RetryAfter(0), requestTimeout))
	}
	retry.Sleep(ctx, pause)
}

func (w *worker) await(ctx context.Context, next pace) {
	applied := w.applied
	switch next {
	case goOn:
		return
	case awaitWorker:
		applied = nil
	}
	select {
	case <-applied:
	case <-w.doubted:
		w.identified = time.Time{}
	case <-time.After(lookEvery):
	case <-ctx.Done():
	}
	retry.Sleep(ctx, gathering)
}

// step does whichever is due of: storing a batch, identifying the model, offering it, and embedding the next batch.
func (w *worker) step(ctx context.Context) (pace, error) {
	if err := w.store(ctx); err != nil {
		return goOn, err
	}
	own, err := w.ownOffer(ctx)
	if err != nil {
		return goOn, embedderError{err}
	}
	var (
		b                 batch
		refused           int
		outdated, mayWork bool
	)
	err = w.engine.Pinned(ctx, func(tx *op.Tx) {
		s, members := currentState(tx), membersOf(tx)
		_, outdated = s.offersWith(own, members)
		if mayWork = !outdated && s.mayWork(w.name, members); mayWork {
			w.working, refused = s.Worker == w.name, table.CountVectors(tx).Refused
			b = takeBatch(tx, w.cursor, w.suspects)
		}
	})
	switch {
	case err != nil:
		return goOn, err
	case outdated:
		return awaitWrite, w.write(ctx, offerOp, own, nil)
	case !mayWork:
		return awaitWorker, nil
	case time.Since(w.retried) >= retryEvery:
		if refused > 0 {
			err = w.write(ctx, retryOp, op.None{}, nil)
		}
		if err == nil {
			w.retried, w.suspects = time.Now(), suspects{}
		}
		return goOn, err
	}
	return w.work(ctx, b)
}

// ownOffer returns what this member has to offer, and asks its embedder if that is due.
func (w *worker) ownOffer(ctx context.Context) (offer, error) {
	if w.client == nil {
		return offer{Member: w.name}, nil
	}
	if time.Since(w.identified) >= identifyEvery {
		m, err := w.client.identify(ctx, requestTimeout)
		if err != nil {
			return offer{}, err
		}
		if was := w.model.Load(); was == nil || !was.sameAs(m) {
			w.model.Store(&m)
			w.suspects = suspects{}
		}
		w.identified = time.Now()
	}
	return offer{w.name, *w.model.Load()}, nil
}

// work embeds a batch and stores the outcome, or as much of it as there was before the embedder failed.
func (w *worker) work(ctx context.Context, b batch) (pace, error) {
	var failure error
	if len(b.send) > 0 {
		asked, cleared := b.sending(), clearance{}
		asked.Member, asked.Unguarded = w.name, w.unguarded
		if err := w.write(ctx, sendOp, asked, &cleared); err != nil || !cleared.Worker {
			return awaitWorker, err
		}
		w.working = true
		b.send = slices.DeleteFunc(b.send, func(t *text) bool { return !slices.Contains(cleared.Texts, t.Digest) })
		if failure = w.embed(ctx, b.send); failure != nil {
			failure = embedderError{failure}
		}
	}
	w.cursor, w.unstored = b.next, b.outcome()
	next := awaitWrite
	if b.next != "" && len(w.unstored.Records) > 0 {
		next = goOn
	}
	return next, errors.Join(failure, w.store(ctx))
}

func (w *worker) store(ctx context.Context) error {
	if len(w.unstored.Records) == 0 {
		return nil
	}
	if err := w.write(ctx, storeOp, w.unstored, nil); err != nil {
		return fmt.Errorf("vectors cannot be stored: %w", err)
	}
	w.unstored = outcome{}
	return nil
}

// write runs one of the feature's rows, and decodes its result into output unless that is nil.
func (w *worker) write(ctx context.Context, row *op.Row, input, output any) error {
	result, err := op.DoOne(ctx, w.engine, op.Server, op.NewCall(row, input))
	if err != nil || output == nil {
		return err
	}
	return json.Unmarshal(result, output)
}
