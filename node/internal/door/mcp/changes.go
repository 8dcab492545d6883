package mcp

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	maxSubscriptions = 1000
	maxURIBytes      = 4096
	kindIdentity     = "identity"
	kindPolicy       = "policy"

	// settle gathers a burst of changes into one round of notifications.
	settle = 100 * time.Millisecond
)

var followedKinds = []string{kindContract, kindDoc, kindPattern, kindIdentity, kindPolicy}

// changes is how far a session has been told of them.
type changes struct {
	mu         sync.Mutex
	cursor     string   // of event.list
	allowed    []string // nil until the host has listed its tools, or listens
	subscribed map[string]resource
	// contents are the newest ids in each subscribed inbox and queue. An event names only a mail or a task, so they tell which has changed.
	contents map[string][]string
	refollow context.CancelFunc // ends the wait for events, so that the next has further kinds
}

type events struct {
	op.List[resource]
	Reset bool
}

func (c *changes) firstSight(allowed []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.allowed == nil {
		c.allowed = allowed
	}
}

// mark fixes the point from which changes are told, unless it has been fixed.
func (s *session) mark(ctx context.Context) (cursor string, err error) {
	c := &s.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cursor == "" {
		var now events
		err = s.caller.Call(ctx, "event.list", fields{"kinds": followedKinds}, &now)
		c.cursor = now.Next
	}
	return c.cursor, err
}

// subscribe admits what the caller may read, even if it does not exist yet.
func (s *session) subscribe(ctx context.Context, request *sdk.SubscribeRequest) error {
	uri := request.Params.URI
	if len(uri) > maxURIBytes {
		return protocolError(op.TooLarge("a URI has at most %d bytes", maxURIBytes))
	}
	if _, err := s.mark(ctx); err != nil {
		return protocolError(err)
	}
	r, _, err := s.read(ctx, uri)
	if err != nil && op.AsError(err).Kind != op.KindNotFound {
		return protocolError(err)
	}
	contents, isList := s.contentsOf(ctx, r)
	c := &s.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, again := c.subscribed[uri]; !again && len(c.subscribed) == maxSubscriptions {
		return protocolError(op.TooLarge("a session has at most %d subscriptions; end one", maxSubscriptions))
	}
	if c.subscribed == nil {
		c.subscribed, c.contents = map[string]resource{}, map[string][]string{}
	}
	if c.subscribed[uri] = r; isList {
		if c.contents[uri] = contents; c.refollow != nil {
			c.refollow()
		}
	}
	return nil
}

// contentsOf reports false for a resource that is neither the inbox nor a queue.
func (s *session) contentsOf(ctx context.Context, r resource) (ids []string, isList bool) {
	switch r.Kind {
	case kindMail:
		return s.newest(ctx, newestOpenMail), true
	case kindTask:
		return s.newest(ctx, newestPending, []byte(r.Name)), true
	}
	return nil, false
}

// changedLists returns the subscribed inbox and queues whose contents differ from when it last looked.
func (s *session) changedLists(ctx context.Context) (uris []string) {
	c := &s.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	for uri, was := range c.contents {
		if now, _ := s.contentsOf(ctx, c.subscribed[uri]); !slices.Equal(was, now) {
			uris, c.contents[uri] = append(uris, uri), now
		}
	}
	return uris
}

// nextEvents waits for changes. It follows mail and tasks, which change often, only for a host that has asked for them.
func (s *session) nextEvents(ctx context.Context, cursor string) (batch events, err error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	c, kinds := &s.changes, slices.Clone(followedKinds)
	c.mu.Lock()
	c.refollow = cancel
	for uri := range c.contents {
		if kind := c.subscribed[uri].Kind; !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	c.mu.Unlock()
	err = s.caller.Call(waiting, "event.list", fields{"kinds": kinds, "after": cursor, "wait": "24h", "limit": op.MaxListItems}, &batch)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		batch.Next, err = cursor, nil
	}
	return batch, err
}

func (s *session) unsubscribe(_ context.Context, request *sdk.UnsubscribeRequest) error {
	s.changes.mu.Lock()
	defer s.changes.mu.Unlock()
	delete(s.changes.subscribed, request.Params.URI)
	delete(s.changes.contents, request.Params.URI)
	return nil
}

// follow tells the host of changes, until ctx ends or the caller is refused.
func (s *session) follow(ctx context.Context, cursor string) {
	for {
		batch, err := s.nextEvents(ctx, cursor)
		if err == nil {
			err = s.tell(ctx, batch)
		}
		rest := settle
		if err == nil {
			cursor = batch.Next
		} else if rest = time.Second; op.AsError(err).Kind != op.KindUnavailable {
			return
		}
		if !retry.Sleep(ctx, rest) {
			return
		}
	}
}

func (s *session) tell(ctx context.Context, batch events) error {
	// A change of rights, like a gap in the events, may change all that the caller reads.
	everything, allowed := batch.Reset, []string(nil)
	changed := map[resource]bool{}
	for _, event := range batch.Items {
		switch event.Kind {
		case kindContract:
			everything = true
		case kindIdentity:
			everything = everything || event.Name == s.caller.Who.Name
		case kindPolicy: // which gives a caller with no token its tier
			everything = everything || s.caller.Who.Name == ""
		case kindDoc, kindPattern:
			changed[event.folded()] = true
		}
	}
	if everything {
		var err error
		if allowed, err = s.allowed(ctx); err != nil {
			return err
		}
	}

	c, lists := &s.changes, s.changedLists(ctx)
	c.mu.Lock()
	toolsChanged := everything && !slices.Equal(s.chosen.Shown(c.allowed), s.chosen.Shown(allowed))
	if c.cursor = batch.Next; everything {
		c.allowed = allowed
	}
	var updated []string
	for uri, r := range c.subscribed {
		if everything || changed[r.folded()] || slices.Contains(lists, uri) {
			updated = append(updated, uri)
		}
	}
	c.mu.Unlock()

	if toolsChanged {
		s.announceTools()
	}
	if everything || len(changed) > 0 {
		s.announceResources()
	}
	for _, uri := range updated {
		if err := s.server.ResourceUpdated(ctx, &sdk.ResourceUpdatedNotificationParams{URI: uri}); err != nil {
			return err
		}
	}
	return nil
}

func (r resource) folded() resource { return resource{r.Kind, strings.ToLower(r.Name)} }
