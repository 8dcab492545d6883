package files

import (
	"context"
	"sync"

	"folkmoot/node/internal/op/talk"
)

// longWait is how long one call waits before it is made again.
const longWait = "10m"

func (a agent) status(ctx context.Context) (talk.Status, error) {
	now, err := a.show(ctx)
	return talk.Status{State: now.State, Version: now.Version}, err
}

func (a agent) openState(_ context.Context, flags Flags) (file, error) {
	return &text{load: func(ctx context.Context) (string, error) {
		now, err := a.status(ctx)
		if err == nil && now.State != talk.Idle && !flags.Peek {
			a.tree.Credits.leave(a.tree.Identity, a.id, now.Version)
		}
		return now.State + "\n", err
	}}, nil
}

func (a agent) openStateWait(_ context.Context, flags Flags) (file, error) {
	if flags.Peek {
		return &text{load: constant("")}, nil
	}
	var after uint64 // kept, so that an interrupted or repeated read misses no change
	return &text{load: func(ctx context.Context) (string, error) {
		if after == 0 {
			after = a.tree.Credits.take(a.tree.Identity, a.id)
		}
		if after == 0 {
			now, err := a.status(context.WithoutCancel(ctx))
			if err != nil {
				return "", err
			}
			after = now.Version
		}
		now, err := a.tree.waits.join(ctx, wait{a, after, false})
		if err == nil {
			after = now.Version
		}
		return now.State + "\n", err
	}}, nil
}

func (a agent) openIdleWait(_ context.Context, flags Flags) (file, error) {
	if flags.Peek {
		return &text{load: constant("")}, nil
	}
	return &text{load: func(ctx context.Context) (string, error) {
		now, err := a.status(ctx)
		if err == nil && now.State != talk.Idle {
			now, err = a.tree.waits.join(ctx, wait{a, now.Version, true})
		}
		return now.State + "\n", err
	}}, nil
}

// wait is for any state after a version, or for the first idle one.
type wait struct {
	agent
	after uint64
	idle  bool
}

func (w wait) run(ctx context.Context) (talk.Status, error) {
	input := w.with(fields{"wait": longWait})
	if !w.idle {
		input["after"] = w.after
	}
	for {
		now, err := call[talk.Status](ctx, w.tree, "agent.wait", input)
		if err != nil || now.Version > w.after && (!w.idle || now.State == talk.Idle) {
			return now, err
		}
	}
}

// waits lets readers who wait for the same thing share one call.
type waits struct {
	mu      sync.Mutex
	running map[wait]*sharedWait
}

type sharedWait struct {
	readers int
	cancel  context.CancelFunc
	done    chan struct{}
	status  talk.Status
	err     error
}

func (ws *waits) join(ctx context.Context, w wait) (talk.Status, error) {
	s := ws.enter(ctx, w)
	defer ws.leave(w, s)
	select {
	case <-s.done:
		return s.status, s.err
	case <-ctx.Done():
		return talk.Status{}, ctx.Err()
	}
}

func (ws *waits) enter(ctx context.Context, w wait) *sharedWait {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	s := ws.running[w]
	if s == nil {
		s = &sharedWait{done: make(chan struct{})}
		ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
		go func() {
			defer close(s.done)
			s.status, s.err = w.run(ctx)
			ws.mu.Lock()
			defer ws.mu.Unlock()
			ws.forget(w, s)
		}()
		ws.running[w] = s
	}
	s.readers++
	return s
}

func (ws *waits) leave(w wait, s *sharedWait) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if s.readers--; s.readers == 0 {
		s.cancel()
		ws.forget(w, s)
	}
}

func (ws *waits) forget(w wait, s *sharedWait) {
	if ws.running[w] == s {
		delete(ws.running, w)
	}
}
