package engine

import (
	"maps"
	"slices"
	"sync"

	"folkmoot/node/internal/op"
)

// wakeup is a read that waits on this member.
type wakeup struct {
	topics []string
	woken  chan struct{}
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
		nudge(ws.byTopic[event.Topic])
	}
}

func (ws *wakeups) wakeTopic(topic string) { ws.wake([]op.Event{{Topic: topic}}) }

func (ws *wakeups) wakeAll() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, waiting := range ws.byTopic {
		nudge(waiting)
	}
}

func nudge(waiting map[*wakeup]bool) {
	for w := range waiting {
		select {
		case w.woken <- struct{}{}:
		default:
		}
	}
}
