//go:build real

package doors_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func TestRealEveryFormRecordsWhatThePersonMeant(t *testing.T) {
	// Every office is behind one address, since the browser would start a process for each new one.
	var serving atomic.Pointer[nodetest.Member]
	pages := http.NewServeMux()
	pages.Handle("/", balancer(serving.Load))
	pages.HandleFunc("/blank", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<!doctype html><link rel="icon" href="data:,">`)) // with no icon, the browser would ask a member for one
	})
	front := httptest.NewServer(pages)
	defer front.Close()

	var running []*nodetest.Member
	control := http.NewServeMux()
	control.HandleFunc("/office", func(w http.ResponseWriter, r *http.Request) {
		for _, m := range running {
			m.Stop()
		}
		var m *nodetest.Member
		tokens := map[string]string{}
		switch {
		case r.FormValue("bare") != "":
			m = nodetest.Start(t)
			running = []*nodetest.Member{m}
		case r.FormValue("members") == "":
			m, tokens = startOffice(t)
			running = []*nodetest.Member{m}
		default:
			elects := func(c *node.Config) { c.ElectionTimeout = time.Second }
			m, tokens = startOffice(t, elects)
			running = []*nodetest.Member{m, m.Join("m2", elects), m.Join("m3", elects)}
			m = (&nodetest.Cluster{Members: running}).Follower()
		}
		tokens["admin"] = m.Admin
		serving.Store(m)
		_ = json.NewEncoder(w).Encode(map[string]any{"tokens": tokens})
	})
	// The leader hands nothing over, and the script goes on before the others have noticed.
	control.HandleFunc("/end-leader", func(w http.ResponseWriter, _ *http.Request) {
		leader := (&nodetest.Cluster{Members: running}).Leader()
		leader.Stop()
		running = slices.DeleteFunc(running, func(m *nodetest.Member) bool { return m == leader })
		_, _ = w.Write([]byte("{}"))
	})
	server := httptest.NewServer(control)
	defer server.Close()

	var names []string
	for _, form := range consoleForms(t) {
		names = append(names, form.name())
	}
	runInChromium(t, "forms.js", map[string]any{"origin": front.URL, "control": server.URL, "forms": names})
}
