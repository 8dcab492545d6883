package engine

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"folkmoot/node/internal/op"
)

// wakeup is a read that waits on this member.
type wakeup struct {
	topics []string
	woken  chan struct{}
	// afresh is set when what the read has passed over may have come to suit it.
	afresh atomic.Bool
}

// place returns where the next run may start to look, given where the last one stopped.
func (w *wakeup) place(reached uint64) uint64 {
	if w.afresh.Swap(false) {
		return 0
	}
	return reached
}

type wakeups struct {
	mu      sync.Mutex
	byTopic map[string]map[*wakeup]bool
}

// listen sets the topics that wake w, and reports whether they have changed.
func (ws *wakeups) listen(w *wakeup, topics []string) (changed bool) {
	if slices.Equal(w.topics, topics) {
		return false
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byTopic == nil {
		ws.byTopic = map[string]map[*wakeup]bool{}
	}
	for _, topic := range w.topics {
		if delete(ws.byTopic[topic], w); len(ws.byTopic[topic]) == 0 {
			delete(ws.byTopic, topic)
		}
	}
	for _, topic := range topics {
		if ws.byTopic[topic] == nil {
			ws.byTopic[topic] = map[*wakeup]bool{}
		}
		ws.byTopic[topic][w] = true
	}
	w.topics = topics
	w.afresh.Store(true) // it did not hear these topics' earlier events
	return true
}

func (ws *wakeups) count() int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	all := map[*wakeup]bool{}
	for _, waiting := range ws.byTopic {
		maps.Copy(all, waiting)
	}
	return len(all)
}

func (ws *wakeups) wake(events []op.Event) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, event := range events {
		nudge(ws.byTopic[event.Topic], event.ToAll)
	}
}

func (ws *wakeups) wakeTopic(topic string) { ws.wake([]op.Event{{Topic: topic}}) }

func (ws *wakeups) wakeAll() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, waiting := range ws.byTopic {
		nudge(waiting, true)
	}
}

func nudge(waiting map[*wakeup]bool, afresh bool) {
	for w := range waiting {
		if afresh {
			w.afresh.Store(true)
		}
		select {
		case w.woken <- struct{}{}:
		default:
		}
	}
}
