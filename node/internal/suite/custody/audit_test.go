package custody_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func TestTheTrailSaysWhoDidWhatAndHoldsNoValues(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	m := c.Follower()
	ann, eve := m.Agent("ann", "contributor"), m.Agent("eve", "observer")
	m.Do(m.Admin, "access.grant", `{"to":"eve","subject":"patient*"}`)
	m.Do(ann, "memory.stash", `{"key":"chart","value":"a secret diagnosis","subjects":[" patient 7 "]}`)
	// A write's record commits with the write, so there is nothing to wait for.
	c.Leader().Want(m.Admin, "audit.list", `{"actor":"ann"}`,
		`{"items":[{"op":"memory.stash","resource":"memory:ann/chart","outcome":"ok","door":"go","at":"2030-01-01T00:00:00Z"}]}`)

	m.Clock.Advance(time.Hour / 2)
	_ = m.Refused(eve, "memory.stash", `{"key":"chart","value":"another secret"}`)
	m.Do(eve, "memory.retrieve", `{"key":"chart","agent":"ann"}`)
	m.Do(eve, "memory.list", `{"agent":"ann"}`)
	_ = m.Refused(eve, "memory.retrieve", `{"key":"none"}`)
	m.WantTrail(`{"actor":"eve"}`, `[{"op":"memory.stash","outcome":"denied"},{"op":"memory.retrieve"},{"op":"memory.list"},{"outcome":"not_found"}]`)
	m.WantTrail(`{"subject":"patient 7"}`, `[{"op":"memory.stash"},{"op":"memory.retrieve"},{"op":"memory.list"}]`)
	m.WantTrail(`{"resource":"ann/chart","since":"2030-01-01T01:30:00+01:00"}`, `[{"actor":"eve"}]`)

	page := m.Want(m.Admin, "audit.list", `{"actor":"eve","newest":true,"limit":3}`, `{"items":[{"outcome":"not_found"},{},{}]}`)
	m.Want(m.Admin, "audit.list", `{"actor":"eve","newest":true,"after":"`+page["next"].(string)+`"}`, `{"items":[{"outcome":"denied"}],"next":""}`)
	if all, _ := json.Marshal(m.Do(m.Admin, "audit.list", `{"limit":1000}`)); strings.Contains(string(all), "secret") || strings.Contains(string(all), ann) {
		t.Errorf("the trail holds a value or a token: %s", all)
	}
	m.WantError(ann, "audit.list", ``, "denied", "steward")
	kept, _ := json.Marshal(m.Want(m.Admin, "audit.verify", ``, `{"ok":true}`))
	m.Do(ann, "memory.forget", `{"key":"chart"}`)
	_, records, _ := strings.Cut(string(kept), `"records"`)
	m.Want(m.Admin, "audit.verify", `{"records"`+records, string(kept))
	m.Want(m.Admin, "audit.verify", `{"records":100000}`, `{"ok":false}`)
}

func TestThePolicyDecidesWhetherRedisCommandsAreRecorded(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), Password: m.Agent("ann", "contributor")})
	defer client.Close()
	client.MSet(t.Context(), "quiet", 1)
	m.Do(m.Admin, "policy.set", `{"audit":"ALL"}`)
	client.MSet(t.Context(), "a", 1, "b\xff\n", 2, strings.Repeat("é", 1000), 3, "a", 4)
	client.Get(t.Context(), "a")

	m.WantTrail(`{"op":"MSET"}`, `[{"resource":"key:a","door":"redis"},{"resource":"key:b\\xff\\n"},{"resource":"key:`+strings.Repeat("é", 254)+`…"}]`)
	m.WantTrail(`{"op":"get"}`, `[{"actor":"ann","resource":"key:a"}]`)
	m.WantTrail(`{"op":"signin"}`, `[{"actor":"ann","outcome":"ok","resource":"address:127.0.0.1"}]`)
}

func TestACallerWithNoTokenCannotFillTheTrail(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	eve := m.Agent("eve", "observer")
	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), Protocol: 2, DisableIdentity: true})
	defer client.Close()
	flood := client.Pipeline()
	const attempts = 5000
	for range attempts / 2 {
		flood.Get(t.Context(), "k")
		flood.Set(t.Context(), "k", "v", 0)
	}
	if _, err := flood.Exec(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "NOAUTH") {
		t.Fatalf("got %v", err)
	}
	_ = m.Refused("a wrong token", "whoami", ``)
	_ = m.Refused(eve, "identity.list", ``)
	m.Restart()

	if records := m.Do(m.Admin, "audit.verify", ``)["records"].(float64); records > 1010 {
		t.Errorf("the trail grew to %v records", records)
	}
	if folded := m.Trail(`{"op":"audit.folded"}`, 1)[0].(map[string]any)["count"].(float64); folded < attempts-1000 {
		t.Errorf("%v attempts were counted", folded)
	}
	m.Want(m.Admin, "audit.actors", `{"subject":"patient-7"}`, `{"gaps":1}`)
	m.WantTrail(`{"op":"signin"}`, `[{"outcome":"unauthenticated"}]`)
	m.WantTrail(`{"actor":"eve"}`, `[{"outcome":"denied"}]`)
	m.WantTrail(`{"op":"audit.gap"}`, `[]`)
}

func TestBulkAHugeCommandFailsAloneAndLeavesFewRecords(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.Audit = "all" })
	keys := make([]string, 30_000)
	for i := range keys {
		keys[i] = fmt.Sprintf("%0500d", i)
	}
	for tier, want := range map[string]string{"observer": "NOPERM", "contributor": "ERR this touches too many audited keys"} {
		client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), Password: m.Agent(tier, tier), ReadTimeout: -1, WriteTimeout: -1})
		if err := client.Del(t.Context(), keys...).Err(); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("as %s: %v", tier, err)
		}
		_ = client.Close()
		if records := m.Trail(`{"op":"del","limit":1000,"actor":"`+tier+`"}`, 1); len(records) > 32 {
			t.Errorf("the failure as %s left %d records", tier, len(records))
		}
	}
}

func TestBulkAQuickPageStopsEarlyAndSkipsNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.Audit = "all" })
	m.Do(m.Admin, "session.create", `{"name":"s"}`)
	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), ReadTimeout: time.Minute})
	defer client.Close()
	writes := client.Pipeline()
	for range 20_000 {
		writes.Incr(t.Context(), "n")
	}
	if _, err := writes.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}
	const filter, found = `{"op":"session.create","newest":true`, `{"items":[{"actor":"admin"}],"next":""}`
	m.Want(m.Admin, "audit.list", filter+`}`, found)
	next := m.Want(m.Admin, "audit.list", filter+`,"quick":true}`, `{"items":[]}`)["next"]
	m.Want(m.Admin, "audit.list", fmt.Sprintf(`%s,"quick":true,"after":%q}`, filter, next), found)
}
