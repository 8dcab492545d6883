package console

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"

	"folkmoot/node/internal/op"
)

const (
	idleLimit = 15 * time.Minute
	ageLimit  = 12 * time.Hour
	// An identity's oldest session makes room for its newest, so none can sign another out.
	maxSessionsOfOne = 20
)

// session is one browser's sign-in at this member. It holds who, and nothing of their rights.
type session struct {
	who           op.Principal
	csrf          string
	began, active time.Duration
	notices       []notice // for the next page
}

type sessionKey [sha256.Size]byte

type sessions struct {
	elapsed func() time.Duration

	mu    sync.Mutex
	byKey map[sessionKey]*session
}

func (s *session) left(now time.Duration) time.Duration {
	return min(s.active+idleLimit, s.began+ageLimit) - now
}

// cookie is named for the host and port, since a browser shares cookies between ports.
func cookie(r *http.Request, value string) *http.Cookie {
	host := sha256.Sum256([]byte(r.Host))
	return &http.Cookie{
		Name: fmt.Sprintf("folkmoot_%x", host[:4]), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
}

func keyOf(r *http.Request) (key sessionKey) {
	if sent, err := r.Cookie(cookie(r, "").Name); err == nil {
		key = sha256.Sum256([]byte(sent.Value))
	}
	return key
}

func (all *sessions) begin(w http.ResponseWriter, r *http.Request, who op.Principal) {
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
	value := rand.Text()
	all.byKey[sha256.Sum256([]byte(value))] = &session{who: who, csrf: rand.Text(), began: now, active: now}
	http.SetCookie(w, cookie(r, value))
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
