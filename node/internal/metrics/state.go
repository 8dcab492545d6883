package metrics

import (
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"

	"folkmoot/node/internal/core/audit/forward"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/engine"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
	"folkmoot/ttlstore/sparse"
)

// scrape takes the figures that are read only when they are asked for.
type scrape chan<- prometheus.Metric

// collector describes nothing beforehand, as some of its series come and go.
type collector func(scrape)

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

// send takes at most one label, as its name and its value.
func (s scrape) send(kind prometheus.ValueType, name, help string, value float64, label ...string) {
	half := len(label) / 2
	desc := prometheus.NewDesc(namespace+"_"+name, help, label[:half], nil)
	if metric, err := prometheus.NewConstMetric(desc, kind, value, label[half:]...); err == nil { // a member's name may not be UTF-8
		s <- metric
	}
}

func (s scrape) gauge(name, help string, value float64, label ...string) {
	s.send(prometheus.GaugeValue, name, help, value, label...)
}

func (s scrape) counter(name, help string, value uint64) {
	s.send(prometheus.CounterValue, name, help, float64(value))
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// Watch adds the state of a member. Call it before its doors open.
func (m *Metrics) Watch(e *engine.Engine, store *ttlstore.Store, dataDir string) {
	m.path = e
	m.registry.MustRegister(collector(func(s scrape) {
		s.gauge("build_info", "The version that is running.", 1, "version", e.Member().Version)
		s.raft(e, store.Stamp().Index)
		s.storage(store.Stats(), dataDir)
		_ = e.Look(s.policy) // a store that cannot be read stops the member
		_ = e.Look(s.forwarding)

		waiting, dropped := e.AuditBacklog()
		s.gauge("audit_buffer_bytes", "Audit records that wait to be committed.", float64(waiting))
		s.counter("audit_dropped_total", "Audit records that were lost to a full buffer.", dropped)

		held, limit, evicted := share.MemoryOf(e.Member()).Figures()
		s.gauge("client_memory_bytes", "What clients make the member hold.", float64(held))
		s.gauge("client_memory_limit_bytes", "What clients may make the member hold.", float64(limit))
		s.counter("clients_evicted_total", "Connections and requests that were ended for want of that memory.", evicted)

		clients := redisproto.ClientCounts.Of(e.Member())
		s.connections(op.DoorRedis, int(clients.Connected.Load()))
		s.gauge("redis_blocked_connections", "Redis connections in a call that may wait.", float64(clients.Waiting.Load()))
		s.gauge("redis_subscribed_connections", "Redis connections with a subscription.", float64(clients.Subscribed.Load()))
	}))
}

// WatchHTTP adds the HTTP door's connections.
func (m *Metrics) WatchHTTP(web *httpapi.Server) {
	m.registry.MustRegister(collector(func(s scrape) { s.connections(op.DoorHTTP, web.Connections()) }))
}

func (s scrape) connections(door string, open int) {
	s.gauge("connections", "Open client connections.", float64(open), "door", door)
}

func (s scrape) raft(e *engine.Engine, applied uint64) {
	leader, _ := e.Raft().Leader()
	role, furthest := "learner", applied
	for _, m := range e.Raft().Members() {
		if m.ID == e.Raft().ID() && m.Voter {
			role = "follower"
		}
		s.gauge("member_reachable", "Whether this member reaches that one.", flag(m.Reachable), "member", m.Name)
		s.gauge("member_differs", "Whether that member's data differed from this one's at the same entry.", flag(m.Differs), "member", m.Name)
		s.gauge("member_disk_stalled", "Whether that member waits for a disk that does not answer.", flag(m.Stalled), "member", m.Name)
		if m.Reachable {
			furthest = max(furthest, m.Applied)
			s.gauge("member_clock_skew_seconds", "How far that member's clock is ahead of this one's.", m.Skew.Seconds(), "member", m.Name)
		}
	}
	if leader.Local {
		role = "leader"
	}
	for _, name := range []string{"leader", "follower", "learner"} {
		s.gauge("raft_role", "1 for the role that this member has.", flag(name == role), "role", name)
	}
	s.gauge("raft_has_leader", "Whether this member knows of a leader.", flag(leader.ID != ""))
	alarms := cluster.Alarms.Of(e.Member())
	s.gauge("cut_off", "Whether this member has gone 5 s without confirming that it is current.", flag(alarms.CutOff.Load()))
	s.gauge("store_damaged", "Whether it has found damage, and waits until it can be spared for a repair.", flag(alarms.Damaged.Load()))
	s.gauge("raft_term", "The term of the leader that it knows.", float64(leader.Term))
	s.gauge("raft_applied_index", "The last entry that it has applied.", float64(applied))
	s.gauge("raft_lag_entries", "How far it is behind the furthest member that it reaches.", float64(furthest-applied))
}

func (s scrape) storage(stats ttlstore.Stats, dataDir string) {
	const sizeHelp = "How much of the disk the store's or the log's files take."
	s.gauge("file_bytes", sizeHelp, float64(sparse.Size(filepath.Join(dataDir, datadir.StoreFile))), "file", "store")
	s.gauge("file_bytes", sizeHelp, float64(replicate.SizeOfLog(dataDir)), "file", "log")
	s.gauge("records", "Records in the store.", float64(stats.Records))
	s.gauge("cache_bytes", "Values in the cache.", float64(stats.CacheBytes))
	s.counter("cache_hits_total", "Values that were read from the cache.", stats.CacheHits)
	s.counter("cache_misses_total", "Values that were read from the store's file.", stats.CacheMisses)
	s.counter("cleaner_steps_total", "Transactions in which the store took back the room of dead records.", stats.CleanerSteps)
}

func (s scrape) forwarding(tx *op.Tx) {
	if status := forward.StatusOf(tx); status.On() {
		s.gauge("audit_forward_lag_records", "Audit records that the syslog receiver is not yet known to have.", float64(status.Waiting))
		s.gauge("audit_forward_lag_seconds", "How long the oldest of those has waited.", status.Lag(tx).Seconds())
	}
}

func (s scrape) policy(tx *op.Tx) {
	policy, _ := identity.CurrentPolicy(tx)
	usage := quota.Measure(tx, policy.Quota)
	s.gauge("used_bytes", "What the records take, without the audit trail.", float64(usage.UsedBytes))
	s.gauge("quota_bytes", "The most that they may take, or 0 for no quota.", float64(usage.QuotaBytes))
	if usage.FreeBytes > 0 || usage.Space == quota.Full {
		s.gauge("disk_free_bytes", "Free space on the data directory's disk.", float64(usage.FreeBytes))
	}
	for _, state := range []string{quota.OK, quota.Warning, quota.Full} {
		s.gauge("space", "1 for the state of the quota and the disk.", flag(state == usage.Space), "state", state)
	}
	if until := identity.GovernedUntil(tx); !until.IsZero() {
		s.gauge("last_steward_token_expiry_timestamp_seconds", "When the last token of a human steward ends, if all do.", float64(until.Unix()))
	}
}
