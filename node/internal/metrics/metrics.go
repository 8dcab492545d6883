// Package metrics serves a member's figures to Prometheus. No label holds a
// value, a key's name, an identity or a token, and each has few values.
package metrics

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/engine"
	"folkmoot/node/internal/op"
)

const (
	namespace  = "folkmoot"
	maxScrapes = 4 // at once
)

var (
	doorNames = []string{op.DoorRedis, op.DoorHTTP, op.DoorCLI, op.DoorGo, op.DoorMCP, op.DoorConsole, op.DoorFiles, op.DoorRunner, op.DoorServer}
	// secondsBuckets go from 50 µs to 13 s.
	secondsBuckets = prometheus.ExponentialBuckets(50e-6, 4, 10)
)

// Metrics is one member's.
type Metrics struct {
	registry *prometheus.Registry
	page     http.Handler
	path     *engine.Engine

	calls *prometheus.CounterVec
	doors map[string]door
	syncs prometheus.Histogram
}

// door has the series of a call that succeeds, so that it looks no label up.
type door struct {
	ok            prometheus.Counter
	reads, writes prometheus.Observer
}

// New makes the metrics of a member that has yet to start.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), doors: map[string]door{}}
	m.page = promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError})
	m.calls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Namespace: namespace, Name: "calls_total", Help: "Calls that this member answered.",
	}, []string{"door", "outcome"})
	latency := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: namespace, Name: "call_duration_seconds", Buckets: secondsBuckets,
		Help: "Time to answer a call, or calls that were sent together. Those that may wait are left out.",
	}, []string{"door", "kind"})
	m.syncs = prometheus.NewHistogram(prometheus.HistogramOpts{
		Namespace: namespace, Name: "log_sync_duration_seconds", Buckets: secondsBuckets, Help: "Time to make an append to the log durable.",
	})
	for _, name := range doorNames {
		m.doors[name] = door{m.calls.WithLabelValues(name, "ok"), latency.WithLabelValues(name, "read"), latency.WithLabelValues(name, "write")}
	}
	m.registry.MustRegister(m.calls, latency, m.syncs, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Called is an engine.Meter.
func (m *Metrics) Called(doorName string, calls []op.Call, results []op.Result, wrote bool, took time.Duration) {
	d, known := m.doors[doorName]
	if !known {
		return
	}
	succeeded := len(results)
	for _, result := range results {
		if result.Err != nil {
			succeeded--
			m.calls.WithLabelValues(doorName, string(result.Err.Kind.Info().Kind)).Inc()
		}
	}
	d.ok.Add(float64(succeeded))
	switch {
	case calls[0].MayWait():
	case wrote:
		d.writes.Observe(took.Seconds())
	default:
		d.reads.Observe(took.Seconds())
	}
}

// Synced notes how long an append to the log took.
func (m *Metrics) Synced(took time.Duration) { m.syncs.Observe(took.Seconds()) }

// ServeHTTP needs no majority, since that is when the figures are most wanted.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := m.admit(r); err != nil {
		httpapi.Refuse(w, err)
		return
	}
	m.page.ServeHTTP(w, r)
}

func (m *Metrics) admit(r *http.Request) error {
	from := httpapi.Origin(r, op.DoorHTTP)
	token, err := httpapi.Token(r)
	switch {
	case err != nil:
	case token != "":
		err = m.admitHolder(r.Context(), token, from)
	case !from.Anonymous().Loopback || m.path.Member().Hipaa.Load():
		err = op.Unauthenticated("off loopback, and under the hipaa profile, /metrics needs a token; make one with `folkmoot identity add NAME --only metrics`")
	}
	return err
}

// admitHolder is not a call on the path, since scrapes are not audited.
func (m *Metrics) admitHolder(ctx context.Context, token string, from op.Origin) error {
	who, err := m.path.Identify(ctx, token, from)
	if err != nil {
		return err
	}
	var holder identity.Identity
	unread := m.path.Look(func(tx *op.Tx) { holder, err = identity.Lookup(tx, who.Name) })
	if holder.Only != "" && holder.Only != op.OnlyMetrics {
		return holder.Only.Refusal(holder.Name)
	}
	return cmp.Or(unread, err)
}
