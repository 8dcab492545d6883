package custody_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// team is a member with two agents that write and a validator.
type team struct {
	*nodetest.Member
	t              *testing.T
	ann, bob, vera string
	redis          *redistest.Conn
}

const contract = `roles:
  boss: {human: true, reads: ["**"]}
  writer: {parent: planner, decider: boss, writes: ["notes/**"], reads: [plan.md], gates: [review]}
  planner: {parent: boss, decider: boss, writes: [plan.md]}
`

func newTeam(t *testing.T, m *nodetest.Member) *team {
	t.Helper()
	w := &team{Member: m, t: t, ann: m.Agent("ann", "contributor"), bob: m.Agent("bob", "contributor"), vera: m.Agent("vera", "validator")}
	w.dial()
	return w
}

func (w *team) dial() {
	w.redis = redistest.Dial(w.t, w.RedisAddr())
	w.redis.Check("AUTH "+w.Admin, "OK")
}

func (w *team) do(token, operation, format string, args ...any) map[string]any {
	w.t.Helper()
	return w.Do(token, operation, fmt.Sprintf(format, args...))
}

// erase requests an erasure of one field's JSON, and returns its id.
func (w *team) erase(selector string) string {
	w.t.Helper()
	return w.do(w.Admin, "erase.request", `{%s,"reason":"ticket 7"}`, selector)["id"].(string)
}

func (w *team) await(id string) map[string]any {
	w.t.Helper()
	return w.Want(w.Admin, "erase.status", fmt.Sprintf(`{"id":%q,"wait":"25s"}`, id), `{"state":"done"}`)
}

func (w *team) grantAll() { w.Do(w.Admin, "access.grant", `{"to":"*","subject":"*"}`) }

// fill stores one of everything about a subject. The word is in each text and in each name that a user chooses.
func (w *team) fill(subject, word string) {
	w.t.Helper()
	w.grantAll()
	say := func(token, operation, fields string) map[string]any {
		w.t.Helper()
		return w.do(token, operation, `{%s,"subjects":[%q],"request_id":"%s %s"}`, strings.ReplaceAll(fields, "@", word), subject, word, fmt.Sprintf("%s %.40x", operation, fields))
	}
	say(w.ann, "memory.stash", `"key":"@","value":"@"`)
	say(w.ann, "signal.send", `"type":"@","data":"@"`)
	say(w.ann, "session.create", `"name":"@","purpose":"@"`)
	w.do(w.ann, "session.add", `{"session":%q,"agent":"bob"}`, word)
	w.do(w.bob, "session.share", `{"session":%q,"key":%[1]q,"value":%[1]q}`, word)
	w.do(w.ann, "agent.create", `{"session":%q,"name":%[1]q}`, word)
	w.do(w.ann, "agent.prompt", `{"session":%q,"text":%[1]q,"keep_failure":true}`, word)
	const advice = `{"session":%q,"suggestion":%[1]q,"reasoning":"r","confidence":0.5,"interests":[%[1]q]}`
	conflict := w.do(w.ann, "conflict.open", `{"between":[%q,%q]}`, w.do(w.ann, "recommendation.add", advice, word)["id"], w.do(w.bob, "recommendation.add", advice, word)["id"])["id"]
	w.do(w.ann, "conflict.option", `{"id":%q,"suggestion":%q,"reasoning":"r","confidence":0.5,"serves":[%[2]q]}`, conflict, word)
	w.do(w.bob, "conflict.evidence", `{"id":%q,"option":"opt_1","interest":%q,"satisfied":true,"source":%[2]q}`, conflict, word)
	w.Want(w.vera, "conflict.resolve", fmt.Sprintf(`{"id":%q}`, conflict), `{"state":"synthesized"}`)

	say(w.ann, "pattern.stage", `"id":"@","type":"t","name":"@","reasoning":"@","confidence":0.5`)
	w.do(w.vera, "pattern.promote", `{"id":%q}`, word)
	w.do(w.bob, "pattern.outcome", `{"ids":[%q],"success":true,"note":%[1]q}`, word)
	w.do(w.bob, "pattern.revise", `{"id":%q,"description":%[1]q,"reasoning":"r"}`, word)
	w.do(w.vera, "pattern.promote", `{"id":%q}`, word)
	say(w.ann, "task.add", `"team":"@","type":"@","description":"@"`)
	w.do(w.bob, "task.claim", `{"team":%q}`, word)
	say(w.ann, "lock.acquire", `"paths":["@/**"],"reason":"@"`)
	say(w.ann, "mail.send", `"to":"bob","subject":"@","body":"@"`)
	say(w.ann, "flag.raise", `"to":"boss","text":"@"`)
	say(w.ann, "escalation.raise", `"to":"boss","text":"@"`)
	say(w.ann, "proposal.open", `"path":"plan.md","content":"@","reason":"@"`)

	run := w.do(w.ann, "run.begin", `{"role":"writer"}`)["id"]
	say(w.ann, "doc.write", `"path":"notes/@.md","content":"# @\n"`)
	w.do(w.ann, "doc.append", `{"path":"notes/%s.md","content":"more on %[1]s"}`, word)
	say(w.ann, "doc.append", `"path":"notes/shared.md","section":"@","content":"@","reason":"@"`)
	w.do(w.ann, "gate.request", `{"run":%q,"gate":"review"}`, run)
	w.do(w.ann, "run.abandon", `{"id":%q,"reason":"r"}`, run)

	w.redis.Check("SET "+word+":name "+word, "OK")
	w.redis.Check("SELECT 3", "OK")
	for _, key := range []string{":list ", ":deleted "} {
		w.redis.Check("RPUSH "+word+key+strings.Repeat(word+" ", 300), "300")
	}
	w.redis.Check("DEL "+word+":deleted", "1")
	w.redis.Check("SELECT 0", "OK")
}

func (w *team) applyContract() {
	w.do(w.Admin, "contract.apply", `{"content":%q}`, contract)
	w.Do(w.Admin, "identity.update", `{"name":"ann","roles":["writer"]}`)
	w.Do(w.Admin, "policy.set", `{"audit":"all"}`)
}

// sight returns, by operation, all that lists and searches show of what fill stores.
func (w *team) sight(word string) map[string]string {
	w.t.Helper()
	seen := map[string]string{}
	for _, call := range []string{
		`memory.list {}`, `memory.recall {"query":"@"}`, `signal.receive {}`, `session.list {}`, `conflict.list {}`, `lock.list {}`, `mail.sent {}`, `flag.list {}`,
		`escalation.list {}`, `proposal.list {}`, `doc.list {}`, `pattern.list {}`, `interest.list {}`, `pattern.search {"query":"@"}`,
		`pattern.history {"id":"@"}`, `pattern.outcomes {"id":"@"}`, `task.list {"team":"@"}`, `team.list {}`,
		`session.get {"session":"@","key":"@"}`, `recommendation.list {"session":"@"}`, `agent.chat {"session":"@"}`,
		`doc.read {"path":"notes/@.md"}`, `doc.read {"path":"notes/shared.md"}`, `doc.history {"path":"notes/shared.md"}`,
	} {
		operation, input, _ := strings.Cut(strings.ReplaceAll(call, "@", word), " ")
		out, _ := w.Try(w.ann, operation, input)
		seen[call] = text(out)
	}
	return seen
}

func text(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func (w *team) trail() string { return text(w.Do(w.Admin, "audit.list", `{"limit":1000}`)) }

func (w *team) wantDoc(path string, version int, content string) {
	w.t.Helper()
	input := map[string]any{"path": path}
	if version > 0 {
		input["version"] = version
	}
	w.Want(w.Admin, "doc.read", text(input), text(map[string]string{"content": content}))
}
