// Package mcp is the door for the Model Context Protocol, over streamable HTTP.
// Tools are rows of the operation table, and resources are read through it.
package mcp

import (
	"context"
	"net/http"
	"sync"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/keeper"
	"folkmoot/node/internal/op/menu"
)

const (
	maxSessions      = 2000
	maxSessionsOfOne = 100
	sessionIdle      = time.Hour

	sessionHeader = "Mcp-Session-Id"
	// From this version on, the protocol has no sessions, and each request stands alone.
	firstSessionless = "2026-07-28"
)

// Door serves /mcp.
type Door struct {
	path   op.Path
	clock  keeper.Clock
	menu   func() *menu.Menu
	ctx    context.Context // ends when the door closes
	cancel context.CancelFunc

	mu          sync.Mutex
	sessions    map[string]*session
	sessionless map[agentKey]*agent
}

// New makes the door. Sessions time out, and leases are renewed, by the clock.
func New(path op.Path, clock keeper.Clock) *Door {
	d := &Door{
		path: path, clock: clock, sessions: map[string]*session{}, sessionless: map[agentKey]*agent{},
		menu: sync.OnceValue(func() *menu.Menu { return menu.New(path.Member().Catalog) }),
	}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

// Close ends every session. Call it once no more requests can come.
func (d *Door) Close() error {
	d.cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.sessions {
		d.drop(s)
	}
	return nil
}

func (d *Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := d.serve(w, r); err != nil {
		httpapi.Refuse(w, err)
	}
}

func (d *Door) serve(w http.ResponseWriter, r *http.Request) error {
	who, err := d.identify(r)
	if err != nil {
		return err
	}
	if limits := d.path.Member().Limits; r.ContentLength > int64(limits.InputBytes()) {
		return limits.InputTooLarge()
	}
	chosen, err := choose(d.menu(), r.URL.Query())
	if err != nil {
		return err
	}
	key, sessionless := keyOf(r, who), r.Header.Get("Mcp-Protocol-Version") >= firstSessionless
	if sessionless || r.Header.Get(sessionHeader) == "" && r.Method != http.MethodPost { // the SDK explains the second
		s := d.newSession(who, chosen, sessionless)
		if s.agent = d.newAgent(key); sessionless {
			s.agent = d.sessionlessAgent(key)
		}
		defer s.end()
		return s.serve(w, r)
	}
	s, err := d.enter(r.Header.Get(sessionHeader), key, chosen)
	if err != nil {
		return err
	}
	defer d.leave(s)
	if r.Method == http.MethodDelete {
		defer s.agent.leave(d.ctx) // once the calls that are running have ended
	}
	return s.serve(w, r)
}

func (d *Door) identify(r *http.Request) (op.Principal, error) {
	who, err := httpapi.Caller(r, d.path, op.DoorMCP)
	if err == nil && who.Name == "" {
		err = op.Client{Path: d.path, Who: who}.Call(r.Context(), "whoami", op.None{}, nil) // the policy decides
	}
	return who, err
}

// enter finds a caller's session, or opens one if id is empty. To anyone else, that session does not exist.
func (d *Door) enter(id string, key agentKey, chosen menu.Selection) (*session, error) {
	who := key.who
	d.mu.Lock()
	defer d.mu.Unlock()
	if id == "" {
		if err := d.makeRoom(who.Name); err != nil {
			return nil, err
		}
		s := d.newSession(who, chosen, false)
		d.sessions[s.id], s.users, s.agent = s, 1, d.newAgent(key)
		return s, nil
	}
	s := d.sessions[id]
	if s == nil || s.caller.Who != who || d.hasLapsed(s) {
		return nil, op.NotFound("this MCP session has ended, or is not yours; send initialize to begin another")
	}
	s.users++
	return s, nil
}

func (d *Door) leave(s *session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s.users, s.lastUsed = s.users-1, d.clock.Elapsed()
	if !s.isConnected() { // it was deleted, or never initialized
		d.drop(s)
	}
}

func (d *Door) hasLapsed(s *session) bool {
	limit := sessionIdle
	if d.path.Member().Hipaa.Load() {
		limit = op.HipaaIdle
	}
	return s.users == 0 && d.clock.Elapsed()-s.lastUsed > limit
}

// makeRoom gives up only the caller's own idle sessions, since hosts often exit without ending theirs.
func (d *Door) makeRoom(name string) error {
	var own int
	var oldest *session
	for _, s := range d.sessions {
		if d.hasLapsed(s) {
			d.drop(s)
		} else if s.caller.Who.Name == name {
			if own++; s.users == 0 && (oldest == nil || s.lastUsed < oldest.lastUsed) {
				oldest = s
			}
		}
	}
	switch {
	case own < maxSessionsOfOne && len(d.sessions) < maxSessions:
	case oldest != nil:
		d.drop(oldest)
	default:
		return op.Unavailable("a member keeps %d MCP sessions, and %d for one identity; end one, or use another member", maxSessions, maxSessionsOfOne)
	}
	return nil
}

func (d *Door) drop(s *session) {
	delete(d.sessions, s.id)
	s.end()
}

// both returns a context that also ends with other.
func both(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	if other.Err() != nil {
		cancel()
	}
	return ctx, func() { stop(); cancel() }
}
