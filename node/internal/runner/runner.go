// Package runner takes agents' turns under a lease and runs the model loop. It
// calls operations like any client, from inside a member or from another machine.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/runner/backend"
	"folkmoot/node/internal/runner/workspace"
)

const (
	// DefaultConcurrency is how many turns work at once, unless the operator says.
	DefaultConcurrency = 16
	// maxTurns counts also those that wait, which have given up their slots.
	maxTurns = 1024

	offerEvery = 40 * time.Second
	// failurePause keeps a runner that cannot reach its cluster from spinning.
	failurePause = 500 * time.Millisecond
	// partingTime is how long a runner that stops has to hand its turns over.
	partingTime = 2 * time.Second
)

// Config describes a runner.
type Config struct {
	Name        string
	Backends    backend.Config
	Workspace   workspace.Config // the backends' key files are forbidden too
	Concurrency int
	Catalog     *op.Catalog
	Logger      *slog.Logger
}

// Runner runs turns on its backends.
type Runner struct {
	name   string
	log    *slog.Logger
	names  []string // of the backends, the default first
	models map[string]backend.Model
	menu   func() *menu.Menu

	workspace *workspace.Workspace
	fileTools []workspace.Tool

	slots, turns *semaphore.Weighted
	offered      atomic.Bool
}

// New checks the configuration. It opens no connection.
func New(c Config) (*Runner, error) {
	backends, err := backend.Open(c.Backends)
	switch {
	case err != nil:
		return nil, err
	case len(backends) == 0:
		return nil, errors.New("a runner needs a backend; add --backend NAME=http://HOST/v1 or --backend NAME=exec:COMMAND")
	case c.Concurrency < 0 || c.Concurrency > maxTurns:
		return nil, fmt.Errorf("--concurrency is from 1 to %d; for more, start another runner", maxTurns)
	case c.Backends.Stall < 0:
		return nil, errors.New("--backend-timeout cannot be negative")
	}
	r := &Runner{
		name: c.Name, log: c.Logger, models: map[string]backend.Model{},
		menu:  sync.OnceValue(func() *menu.Menu { return menu.New(c.Catalog) }),
		slots: semaphore.NewWeighted(int64(cmp.Or(c.Concurrency, DefaultConcurrency))), turns: semaphore.NewWeighted(maxTurns),
	}
	for _, b := range backends {
		r.names, r.models[b.Name] = append(r.names, b.Name), b.Model
		c.Workspace.Forbidden = append(slices.Clip(c.Workspace.Forbidden), b.KeyFile)
	}
	if r.workspace, err = workspace.Open(c.Workspace); err != nil {
		return nil, err
	}
	if r.fileTools = r.workspace.Tools(); len(r.fileTools) > 0 && !r.workspace.Confined() {
		r.log.Warn("this system cannot confine a shell, so agents have one only with --unconfined-shell", "unconfined_shell", c.Workspace.UnconfinedShell)
	}
	return r, nil
}

// Close lets go of the workspaces. Call it once Run has returned.
func (r *Runner) Close() error { return r.workspace.Close() }

// Backends returns the names of its backends, the default first.
func (r *Runner) Backends() []string { return r.names }

// Offer tells the cluster of the runner's backends, so that it accepts prompts for them. Run does so too.
func (r *Runner) Offer(ctx context.Context, link Link) error {
	err := link.Call.once(ctx, 0, "runner.offer", fields{"runner": r.name, "backends": r.names}, nil)
	if err == nil {
		r.offered.Store(true)
	}
	return err
}

// Offered reports whether the cluster has been told.
func (r *Runner) Offered() bool { return r.offered.Load() }

// Run takes turns until ctx ends, and then leaves those in progress to other
// runners. It fails only if the cluster does not know it as a runner.
func (r *Runner) Run(ctx context.Context, link Link) error {
	// Turns outlast the claiming, or the runner would claim what it hands over. Their reports outlast them.
	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReporting()
	working, stopWorking := context.WithCancel(reporting)

	var turns sync.WaitGroup
	loops, ctx := errgroup.WithContext(ctx)
	loops.Go(func() error { return r.keepOffering(ctx, link) })
	loops.Go(func() error {
		return r.keepClaiming(ctx, link, func(claim talk.Claim, begun func()) {
			turns.Go(func() {
				defer r.turns.Release(1)
				r.take(working, reporting, link, claim, begun)
			})
		})
	})
	err := loops.Wait()

	defer time.AfterFunc(partingTime, stopReporting).Stop()
	stopWorking()
	if r.Offered() && err == nil {
		// If this fails, the offer lapses by itself.
		_ = link.Call.insist(reporting, 0, "runner.offer", fields{"runner": r.name, "backends": []string{}}, nil)
	}
	turns.Wait()
	return err
}

func dismissed(err error) bool {
	return op.KindOf(err) == op.KindUnauthenticated || op.KindOf(err) == op.KindDenied
}

func (r *Runner) keepOffering(ctx context.Context, link Link) error {
	var pause time.Duration
	if r.Offered() {
		pause = offerEvery
	}
	for failing := false; retry.Sleep(ctx, pause); {
		err := r.Offer(ctx, link)
		switch {
		case err == nil:
			pause = offerEvery
		case dismissed(err):
			return err
		case !failing && ctx.Err() == nil:
			r.log.Warn("the runner cannot offer its backends, and keeps trying", "error", err)
			fallthrough
		default:
			pause = failurePause
		}
		failing = err != nil
	}
	return nil
}

// keepClaiming asks for a turn whenever there is a free slot. It holds none
// while it waits, since a parent whose children have answered needs one.
func (r *Runner) keepClaiming(ctx context.Context, link Link, start func(claim talk.Claim, begun func())) error {
	for r.turns.Acquire(ctx, 1) == nil && r.slots.Acquire(ctx, 1) == nil {
		r.slots.Release(1)
		var claim talk.Claim
		err := link.Call.once(ctx, longPoll, "turn.claim", fields{"backends": r.names, "lease": lease.String(), "wait": longPoll.String()}, &claim)
		if claim.Turn != nil {
			begun := make(chan struct{})
			start(claim, sync.OnceFunc(func() { close(begun) }))
			select {
			case <-begun:
			case <-ctx.Done():
			}
			continue
		}
		r.turns.Release(1)
		if dismissed(err) {
			return err
		} else if err != nil {
			retry.Sleep(ctx, failurePause)
		}
	}
	return nil
}
