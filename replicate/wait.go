package replicate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// signal wakes one goroutine. Raising it twice is the same as raising it once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// broadcast wakes every waiter. Take next before reading the state it guards.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}

// watched is a value that can be read without a lock, and waited on.
type watched[T any] struct {
	value   atomic.Pointer[T]
	changed broadcast
}

func (w *watched[T]) get() (value T) {
	if p := w.value.Load(); p != nil {
		return *p
	}
	return value
}

func (w *watched[T]) set(value T) {
	w.value.Store(&value)
	w.changed.wake()
}

func (w *watched[T]) watch() (T, <-chan struct{}) {
	changed := w.changed.next()
	return w.get(), changed
}

func (w *watched[T]) await(ctx context.Context, wanted func(T) bool) error {
	for {
		value, changed := w.watch()
		if wanted(value) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tasks is a wait group that refuses new work once somebody waits for it.
type tasks struct {
	mu      sync.RWMutex
	stopped bool
	running sync.WaitGroup
}

func (t *tasks) enter() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !t.stopped {
		t.running.Add(1)
	}
	return !t.stopped
}

func (t *tasks) leave() { t.running.Done() }

// Go runs task on a new goroutine, and reports whether it did.
func (t *tasks) Go(task func()) bool {
	if !t.enter() {
		return false
	}
	go func() {
		defer t.leave()
		task()
	}()
	return true
}

func (t *tasks) stopAndWait() {
	t.mu.Lock()
	t.stopped = true
	t.mu.Unlock()
	t.running.Wait()
}

// pause waits for d or for early, which may be nil. It reports whether ctx is
// still alive.
func pause(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
