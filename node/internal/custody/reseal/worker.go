package reseal

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Minute
	// A scrub also fails, harmlessly, while the leader or the membership changes.
	failuresToWarn = 5
)

// watcher is the ledger as this member has applied it.
type watcher struct {
	mu      sync.Mutex
	ledger  ledger
	changed chan struct{}
}

var watchers = op.PerMember[watcher]{New: func() *watcher { return &watcher{changed: make(chan struct{})} }}

func (w *watcher) Rebuild(tx *op.Tx) {
	l := loadLedger(tx)
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.changed)
	w.ledger, w.changed = l, make(chan struct{})
}

func (w *watcher) Applied(tx *op.Tx, effects op.Effects) {
	if slices.ContainsFunc(effects.Events, func(e op.Event) bool { return e.Topic == Topic }) {
		w.Rebuild(tx)
	}
}

func watch(m *op.Member) (ledger, <-chan struct{}) {
	w := watchers.Of(m)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ledger, w.changed
}

// Config is what a member reseals.
type Config struct {
	Path   op.Path
	Dir    *datadir.Dir
	Store  *ttlstore.Store
	Logger *slog.Logger
	// Certificate says when the client doors' certificate expires, and why it is not being renewed.
	Certificate func() (expires time.Time, warning string)
	// Damaged is told of a damaged store, which ends the member's part. It may wait until ctx ends.
	Damaged func(ctx context.Context, damage error)
}

var workers op.PerMember[worker]

// worker does this member's part in each round. It keeps nothing of its own on
// disk: until its report is in the ledger, a restart begins the scrub again.
type worker struct {
	Config
	scrub   *scrub
	trouble atomic.Pointer[string] // why it keeps failing
}

// Start runs the member's part in rounds until stop is called. Call it before a door opens.
func Start(cfg Config) (stop func()) {
	w := workers.Of(cfg.Path.Member())
	w.Config = cfg
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	return func() { cancel(); running.Wait() }
}

// Trouble says why the member's part in a round keeps failing, or is empty.
func Trouble(m *op.Member) string {
	if trouble := workers.Of(m).trouble.Load(); trouble != nil {
		return *trouble
	}
	return ""
}

// Certificate returns what the member's Config.Certificate says.
func Certificate(m *op.Member) (expires time.Time, warning string) {
	return workers.Of(m).Certificate()
}

// KeyFileWarning says what is amiss with the member's key file, or is empty.
func KeyFileWarning(m *op.Member) string { return workers.Of(m).Dir.KeyFileWarning() }

func (w *worker) run(ctx context.Context) {
	m := w.Path.Member()
	for failures := 0; ctx.Err() == nil; {
		l, changed := watch(m)
		regrouped := cluster.Raft(m).MembersChanged()
		var retry <-chan time.Time
		switch err := w.catchUp(ctx, l); {
		case errors.Is(err, ttlstore.ErrDamaged):
			w.Damaged(ctx, err)
			return
		case err != nil:
			retry, regrouped = time.After(min(firstRetry<<min(failures, 16), lastRetry)), nil
			if failures++; failures >= failuresToWarn && ctx.Err() == nil {
				w.Logger.Warn("cannot finish resealing, and will try again", "round", l.Asked, "error", err)
				w.trouble.Store(new(err.Error()))
			}
		default:
			failures = 0
			w.trouble.Store(nil)
		}
		select {
		case <-changed:
		case <-regrouped:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// catchUp does what the ledger leaves for this member to do.
func (w *worker) catchUp(ctx context.Context, l ledger) error {
	m := w.Path.Member()
	id := cluster.Raft(m).ID()
	own := l.Reports[id]
	if own.Round < l.Asked {
		if w.scrub == nil || w.scrub.Round < l.Asked {
			w.scrub = w.newScrub(l.Asked)
		}
		if err := w.scrub.run(ctx); err != nil {
			return err
		}
		own = w.scrub.report
	} else if l.reached(cluster.Raft(m).Members()) <= l.Done {
		return nil
	}
	_, err := op.DoOne(ctx, w.Path, op.Server, op.NewCall(reportOp, reporting{ID: id, Name: m.Name, Report: own}))
	return err
}
