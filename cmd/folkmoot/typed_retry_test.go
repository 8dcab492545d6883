//go:build real

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"folkmoot/cmd/internal/process"
)

// received is a call that reached a mock.
type received struct {
	Path      string
	RequestID string `json:"request_id"`
	Wait      any
}

// mockMembers serves each handler as a member that is not ready. It returns the clients' setting, and a function that lists the calls.
func mockMembers(t *testing.T, handlers ...http.HandlerFunc) ([]string, func() []received) {
	var (
		mutex sync.Mutex
		calls []received
		urls  []string
	)
	for _, handler := range handlers {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/readyz" {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			call := received{Path: r.URL.Path}
			if body, _ := io.ReadAll(r.Body); json.Unmarshal(body, &call) != nil {
				t.Errorf("the body is %q", body)
			}
			mutex.Lock()
			calls = append(calls, call)
			mutex.Unlock()
			handler(w, r)
		}))
		t.Cleanup(server.Close)
		urls = append(urls, server.URL)
	}
	return []string{"FOLKMOOT_URL=" + strings.Join(urls, ",")}, func() []received {
		mutex.Lock()
		defer mutex.Unlock()
		return calls
	}
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func refusing(kind string) http.HandlerFunc {
	return answering(http.StatusConflict, `{"error":{"kind":"`+kind+`","message":"no"}}`)
}

// noMembers stands in for the cluster, of which runClient wants the first member.
var noMembers = process.Cluster{{}}

func (c typedClient) retryWhatIsSafe(t *testing.T) {
	var (
		fine   = answering(http.StatusOK, `{"items":null}`)
		broken = func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
		hung   = func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	)
	const ok, noID = `^ok \{"items":\[\]\}`, `{"request_id":""}`
	for name, try := range map[string]struct {
		operation, input string
		first, second    http.HandlerFunc
		attempts         int
		want             string
	}{
		"a write is repeated":         {"task.add", "{}", broken, fine, 2, ok},
		"so is an unknown one":        {"task.add", "{}", refusing("unknown"), fine, 2, ok},
		"but not without an id":       {"task.add", noID, broken, fine, 1, `^UnknownError: .*may have been applied`},
		"nor after a proxy's error":   {"task.add", noID, answering(http.StatusBadGateway, ""), fine, 1, `^UnknownError`},
		"nor a later version's":       {"task.invent", "{}", broken, fine, 1, `^UnknownError`},
		"unless it was declined":      {"task.add", noID, refusing("unavailable"), fine, 2, ok},
		"a read is repeated":          {"task.list", "{}", broken, fine, 2, ok},
		"a refusal is final":          {"task.add", "{}", refusing("not_found"), fine, 1, `^NotFoundError: no\n`},
		"so is a later version's":     {"task.add", "{}", refusing("novel"), fine, 1, `^FolkmootError: no\n`},
		"a denial leaves the doubt":   {"task.add", "{}", broken, refusing("denied"), 2, `^UnknownError: .*retry was refused`},
		"a lost secret is an error":   {"identity.add", "{}", broken, fine, 2, `^ConflictError: identity.add was applied`},
		"a redirect is not followed":  {"task.add", "{}", answering(http.StatusTemporaryRedirect, ""), fine, 1, `^InvalidError`},
		"a wait leaves a hung member": {"task.claim", `{"wait":"1h1m"}`, hung, fine, 2, ok},
	} {
		t.Run(name, func(t *testing.T) {
			settings, list := mockMembers(t, try.first, try.second)
			matches(t, c.run(t, noMembers, settings, "user", "call", try.operation, try.input), try.want)
			calls := list()
			if len(calls) != try.attempts {
				t.Fatalf("the members got %+v", calls)
			}
			first, last := calls[0], calls[len(calls)-1]
			same(t, "the retry's id", last.RequestID, first.RequestID)
			if left, _ := last.Wait.(float64); first.Wait != nil && (left < 3600 || left > 3659.5) {
				t.Errorf("the retry waits for %v", last.Wait)
			}
		})
	}
}

func (c typedClient) loseALeaseThatCannotBeRenewed(t *testing.T) {
	settings, list := mockMembers(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/task.claim" {
			fmt.Fprint(w, `{"task":{"id":"task_1"},"fence":1}`)
		} else {
			refusing("unavailable")(w, r)
		}
	})
	matches(t, c.run(t, noMembers, settings, "user", "hold"), `^LeaseLostError: the lease on task_1 is lost`)
	for _, call := range list()[1:] {
		same(t, "a call after the claim", call.Path, "/v1/task.renew")
	}
}
