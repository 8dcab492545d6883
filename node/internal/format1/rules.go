package format1

import (
	"slices"
	"strings"
)

// rule says what becomes of the records of one old space.
type rule struct {
	space string
	// convert stores what replaces a record, which is then removed. If it is nil, the space is not touched.
	convert func(record)
}

// rules are applied in order. So a rule finds the spaces before it converted, and those after it as they were.
var rules = slices.Concat(
	// The restriction comes first, since it decides how every other record's expiry is stored.
	each(restriction, "fence"),
	// The key rules say whom a record with a key's label is about.
	each(keyRules, "keyrule"),

	each(nil, rawSpaces),
	each(same, `
		request identity identity.spawned identity.number identity.link policy contract contract.version
		cluster.invite cluster.lacking cluster.redis audit.receipt import reseal
		backup.begun backup.failure backup.good backup.ledger.failure erasure erasure.marks erasure.resealing
		memory session session.value presence agent.env agent.offer conflict interest.matcher interest.usage
		pattern pattern.revision pattern.past pattern.pair pattern.version
		doc doc.text doc.version doc.mending mail flag escalation library empathy.source`),
	each(docDelta, "doc.delta"),

	each(hold, "hold"),
	each(erasureJob, "erasure.job"),
	each(removal, "erasure.veil"),
	each(ledgerEntry, "erasure.ledger"),
	each(arrival, "key.arrival"),
	each(mirror, "empathy.mirror"),

	each(recommendation, "recommendation"),
	each(task, "task"),
	each(lock, "lock"),
	each(signal, "signal"),
	each(agent, "agent"),
	each(chunk, "agent.plan agent.chat agent.log agent.request"),
	each(outcome, "pattern.outcome"),
	each(patternRecord, "pattern.record"),
	each(orphansOf("session"), "session.clear agent.clear conflict.clear recommendation.clear"),
	each(orphansOf("agent"), "agent.shred"),

	each(proposal, "proposal"),
	each(proposalBody, "proposal.body"),
	each(run, "run"),
	each(openRun, "run.open"),
	each(runKey, "run.key"),
	each(runChange, "run.change"),

	// The rules above have taken what they need from these. The rest is derived from the records' headers now.
	each(suspendedExpiry, suspendedExpiries),
	each(drop, `
		label label.key fence.any identity.token identity.role identity.expiry key.arrival.end function
		session.name session.member session.end
		task.state task.ready task.listed task.dead task.dependant task.lease task.returning
		lock.held lock.holder lock.claim lock.lapse
		agent.name agent.identity agent.lineage agent.ready agent.lease agent.unclaimed agent.generation
		pattern.status pattern.outcome.author conflict.order conflict.waiting conflict.private conflict.sides
		recommendation.order recommendation.harmful recommendation.author recommendation.served
		mail.shelf flag.shelf escalation.shelf proposal.open proposal.of
		run.product run.covered run.waiting run.lapse run.forget`),
)

// rawSpaces are the same in both formats.
const rawSpaces = `
	counter signing audit.head audit.base erasure.work hold.cursor hold.resume import.left task.untold run.writes run.finished
	db key key.drop element element.drop redis.setting pubsub.name pubsub.subscriber
	script script-turn script-usage library-code`

func each(convert func(record), spaces string) (rules []rule) {
	for _, space := range strings.Fields(spaces) {
		rules = append(rules, rule{space, convert})
	}
	return rules
}

// same is for a table whose keys and JSON fields have not changed.
func same(r record) { r.adopt(r.key, nil) }

func drop(record) {}
