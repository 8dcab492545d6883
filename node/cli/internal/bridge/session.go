package bridge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// session is what it takes to open the host's session again, on a node that has forgotten it.
type session struct {
	mu         sync.Mutex // held while one is opened
	link       link
	greeting   message
	subscribed sync.Map // URIs
}

// link names a session at the node.
type link struct{ id, version string }

func (s *session) current() link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link
}

// note keeps track of a request that has succeeded.
func (s *session) note(m message) {
	switch m.Method {
	case "resources/subscribe":
		s.subscribed.Store(m.Params.URI, true)
	case "resources/unsubscribe":
		s.subscribed.Delete(m.Params.URI)
	}
}

func (s *session) interests() interests {
	following := interests{ToolsListChanged: true, ResourcesListChanged: true}
	for uri := range s.subscribed.Range {
		following.ResourceSubscriptions = append(following.ResourceSubscriptions, uri.(string))
	}
	slices.Sort(following.ResourceSubscriptions)
	return following
}

func (b *Bridge) initialize(ctx context.Context, greeting message) (err error) {
	s := &b.session
	s.mu.Lock()
	defer s.mu.Unlock()
	s.greeting = greeting
	s.link, err = b.greet(ctx, b.relay)
	return err
}

func (b *Bridge) greet(ctx context.Context, receive func(message)) (l link, err error) {
	err = b.request(ctx, http.MethodPost, link{}, b.session.greeting, func(response *http.Response) error {
		l.id = response.Header.Get(sessionHeader)
		return b.read(response, func(answer message) {
			if answer.Result != nil {
				l.version = answer.Result.ProtocolVersion
			}
			receive(answer)
		})
	})
	return l, err
}

// inSession tries again in a new session if the node has forgotten this one, in which case it has run nothing.
func (b *Bridge) inSession(ctx context.Context, try func(link) error) error {
	l := b.session.current()
	if err := try(l); !errors.Is(err, errSessionEnded) {
		return err
	}
	if err := b.reopen(ctx, l); err != nil {
		return err
	}
	return try(b.session.current())
}

func (b *Bridge) reopen(ctx context.Context, ended link) error {
	s := &b.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != ended { // another request came first
		return nil
	}
	l, err := b.greet(ctx, ignore)
	if err == nil {
		err = b.post(ctx, l, compose(map[string]any{"method": "notifications/initialized"}), ignore)
	}
	following := s.interests()
	for _, uri := range following.ResourceSubscriptions {
		if err == nil {
			err = b.post(ctx, l, compose(map[string]any{"id": uri, "method": "resources/subscribe", "params": map[string]string{"uri": uri}}), ignore)
		}
	}
	if err == nil {
		s.link = l
		b.missed(following, nil)
	}
	return err
}

// listen relays the session's notifications, through restarts of the node.
func (b *Bridge) listen(ctx context.Context) {
	for {
		err := b.inSession(ctx, func(l link) error {
			return b.request(ctx, http.MethodGet, l, message{}, func(stream *http.Response) error { return b.read(stream, b.relay) })
		})
		if !op.KindOf(err).Undecided() {
			b.report(message{}, err)
			return
		}
		if !retry.Sleep(ctx, retryEvery) {
			return
		}
	}
}

func (b *Bridge) endSession(ctx context.Context) {
	if l := b.session.current(); l.id != "" {
		_ = b.request(ctx, http.MethodDelete, l, message{}, func(*http.Response) error { return nil }) // or else it times out
	}
}
