package console

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"folkmoot/node/internal/op"
)

const (
	// renewEvery is how often a member tells the cluster that a person with a shared session is not idle.
	renewEvery = time.Minute
	// An identity's oldest session makes room for its newest, so none can sign another out.
	maxSessionsOfOne = 20
)

// session is one browser's sign-in at this member. It holds who, and nothing of their rights.
type session struct {
	who           op.Principal
	csrf          string
	began, active time.Duration
	notices       []notice // for the next page
	// shared is set if the cookie is a token from single sign-on. The cluster then decides
	// when the session ends, and any member takes it up. Its active is the last renewal.
	shared  bool
	unsaved []newAgent
	draft   string // of a contract
}

type sessionKey [sha256.Size]byte

type sessions struct {
	elapsed func() time.Duration

	mu    sync.Mutex
	byKey map[sessionKey]*session
}

func (s *session) left(now time.Duration) time.Duration {
	return min(s.active+op.ConsoleIdleLimit, s.began+op.SignInLimit) - now
}

// cookie is named for the host and port, since a browser shares cookies between ports.
func cookie(r *http.Request, value string) *http.Cookie {
	host := sha256.Sum256([]byte(r.Host))
	return &http.Cookie{
		Name: fmt.Sprintf("folkmoot_%x", host[:4]), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: isSecure(r),
	}
}

func isSecure(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func sentCookie(r *http.Request) string {
	if sent, err := r.Cookie(cookie(r, "").Name); err == nil {
		return sent.Value
	}
	return ""
}

func keyOf(r *http.Request) sessionKey { return sha256.Sum256([]byte(sentCookie(r))) }

// begin replaces the browser's session with one whose cookie has that value.
func (all *sessions) begin(w http.ResponseWriter, r *http.Request, who op.Principal, value string) {
	all.keep(r, who, value, 0)
	http.SetCookie(w, cookie(r, value))
}

// keep stores a session whose person has been idle for so long.
func (all *sessions) keep(r *http.Request, who op.Principal, value string, idle time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byKey, keyOf(r))
	now, own, oldest := all.elapsed(), 0, sessionKey{}
	for key, s := range all.byKey {
		if s.left(now) <= 0 {
			delete(all.byKey, key)
		} else if s.who.Name == who.Name {
			if own++; own == 1 || s.active < all.byKey[oldest].active {
				oldest = key
			}
		}
	}
	if own >= maxSessionsOfOne {
		delete(all.byKey, oldest)
	}
	all.byKey[sha256.Sum256([]byte(value))] = &session{
		who: who, csrf: digest("csrf " + value), began: now, active: now - idle, shared: strings.HasPrefix(value, op.SSOTokenPrefix),
	}
}

// use runs f on the request's session, and reports whether it has one.
func (all *sessions) use(r *http.Request, f func(s *session, now time.Duration)) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	s, now := all.byKey[keyOf(r)], all.elapsed()
	if s == nil || s.left(now) <= 0 {
		return false
	}
	f(s, now)
	return true
}

func (all *sessions) end(w http.ResponseWriter, r *http.Request) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byKey, keyOf(r))
	gone := cookie(r, "")
	gone.MaxAge = -1
	http.SetCookie(w, gone)
}
