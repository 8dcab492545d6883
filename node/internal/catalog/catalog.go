// Package catalog lists the features that make up the server.
package catalog

import (
	"slices"

	"folkmoot/node/internal/catalog/empathy"
	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/forward"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/embedder"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/doctor"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/custody/hold"
	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/custody/subject"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/govern/mail"
	"folkmoot/node/internal/govern/offer"
	"folkmoot/node/internal/govern/proposal"
	"folkmoot/node/internal/govern/run"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/team/agent"
	"folkmoot/node/internal/team/anticipate"
	"folkmoot/node/internal/team/conflict"
	"folkmoot/node/internal/team/event"
	"folkmoot/node/internal/team/lease"
	"folkmoot/node/internal/team/lock"
	"folkmoot/node/internal/team/memory"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/node/internal/team/queue"
	"folkmoot/node/internal/team/recommendation"
	"folkmoot/node/internal/team/roster"
	"folkmoot/node/internal/team/session"
	"folkmoot/node/internal/team/signal"
	"folkmoot/node/internal/team/task"
	"folkmoot/node/internal/team/trust"
)

// Extra are features that a test adds, before it starts any member.
var Extra []op.Feature

// New returns the operation table, with the rows of any doors that have their own.
func New(doors ...op.Feature) *op.Catalog {
	return op.NewCatalog(append([]op.Feature{
		identity.Feature,
		access.Feature,
		cluster.Feature,
		audit.Feature,
		signing.Feature,
		embedder.Feature,
		forward.Feature,
		erase.Feature,
		hold.Feature,
		subject.Feature,
		backup.Feature,
		export.Feature,
		reseal.Feature,
		doctor.Feature,
		live.Feature,
		memory.Feature,
		signal.Feature,
		session.Feature,
		agent.Feature,
		lock.Feature,
		task.Feature,
		lease.Feature,
		roster.Feature,
		pattern.Feature,
		trust.Feature,
		contracts.Feature,
		offer.Feature,
		doc.Feature,
		mail.Feature,
		proposal.Feature,
		run.Feature,
		queue.Feature,
		event.Feature,
		recommendation.Feature,
		conflict.Feature,
		anticipate.Feature,
		redis.Feature,
		keyrule.Feature,
		empathy.Feature,
	}, slices.Concat(doors, Extra)...)...)
}

// Bridge joins the features of a member that need each other. Call it before the member serves.
func Bridge(m *op.Member) {
	proposal.SetKeys(m, keyspace.Governed{})
	run.SetKeys(m, keyspace.Governed{})
	agent.SetOpenMail(m, mail.NewestOpen)
	keyspace.SetHooks(m, empathy.Hook)
}
