package team_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestALockRefusesWhatOverlapsIt(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	m.Want(ann, "lock.acquire", `{"paths":["./src//**","src\\**/"],"ttl":"10m","reason":"rename"}`,
		`{"id":"lock_1","fence":1,"holder":"ann","paths":["src/**"],"expires_at":"2030-01-01T00:10:00Z"}`)
	m.Clock.Advance(time.Minute)
	m.WantError(bob, "lock.acquire", `{"paths":["src/*.go"]}`, "conflict", `src/*.go is locked: ann holds src/** (lock_1, "rename", 9m0s left)`)
	m.Want(bob, "lock.acquire", `{"paths":["docs/a.md"]}`, `{"fence":2}`)

	for _, path := range []string{"src", "/src/a/b.go", "docs/../src/x", "**/*.go", "s*", "{lib,src}/x", "?rc/x", "Src/x"} {
		m.WantError(bob, "lock.acquire", fmt.Sprintf(`{"paths":["free",%q]}`, path), "conflict", "ann holds src/**")
	}
	for _, path := range []string{"docs/*.md", "docs/a*", "*/a.md", "docs/a.md/**", "docs", "docs/a.md/x"} {
		m.WantError(bob, "lock.acquire", fmt.Sprintf(`{"paths":[%q]}`, path), "conflict", "your own locks exclude you too")
	}
	m.Want(ann, "lock.acquire", `{"paths":["free","src2/x","docs/*.txt"]}`, `{"fence":3}`)
}

func TestSharedLocksExcludeOnlyExclusiveOnes(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	m.Do(ann, "lock.acquire", `{"paths":["db/**"],"shared":true}`)
	m.Want(bob, "lock.acquire", `{"paths":["db/orders"],"shared":true}`, `{"shared":true}`)
	m.WantError(m.Admin, "lock.acquire", `{"paths":["db/orders"]}`, "conflict", "ann shares db/**")
	m.Do(ann, "lock.release", `{"id":"lock_1"}`)
	m.WantError(m.Admin, "lock.acquire", `{"paths":["db/orders"]}`, "conflict", "bob shares db/orders")
	m.Do(bob, "lock.release", `{"id":"lock_2"}`)
	m.Do(m.Admin, "lock.acquire", `{"paths":["db/orders"]}`)
	m.WantError(ann, "lock.acquire", `{"paths":["db/*"],"shared":true}`, "conflict", "admin holds db/orders")
}

func TestALeaseLastsWhileItsHolderRenewsIt(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "validator")
	m.Do(ann, "lock.acquire", `{"paths":["deploy"],"ttl":"1m"}`)
	m.WantError(bob, "lock.renew", `{"id":"lock_1"}`, "denied", "only its holder")
	m.WantError(m.Admin, "lock.renew", `{"id":"lock_1"}`, "denied", "only its holder")
	m.WantError(bob, "lock.release", `{"id":"lock_1","reason":"mine now"}`, "denied", "ask a steward")

	m.Clock.Advance(50 * time.Second)
	m.Want(ann, "lock.renew", `{"id":"lock_1"}`, `{"fence":1,"expires_at":"2030-01-01T00:01:50Z"}`)
	m.Clock.Advance(50 * time.Second)
	m.Restart()
	m.WantError(bob, "lock.acquire", `{"paths":["deploy"]}`, "conflict", "10s left")

	m.Clock.Advance(15 * time.Second)
	m.Want(bob, "lock.list", "", `{"items":[]}`)
	m.WantError(ann, "lock.renew", `{"id":"lock_1"}`, "conflict", "lock_1 lapsed 5s ago")
	m.Want(bob, "lock.acquire", `{"paths":["deploy"]}`, `{"fence":2}`)
	m.WantError(ann, "lock.release", `{"id":"lock_1"}`, "conflict", "lapsed")
	m.Want(bob, "lock.release", `{"id":"lock_2"}`, `{"broken":false}`)
	m.WantError(bob, "lock.renew", `{"id":"lock_2"}`, "not_found", "released")
}

func TestAStewardBreaksALockWithAReason(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	m.Do(ann, "lock.acquire", `{"paths":["chart"],"subjects":["patient-7"]}`)
	m.WantError(m.Admin, "lock.release", `{"id":"lock_1","reason":" "}`, "denied", "give a reason")
	m.Want(m.Admin, "lock.release", `{"id":"lock_1","reason":"stuck"}`, `{"broken":true,"holder":"ann"}`)
	m.WantTrail(`{"resource":"identity:ann","subject":"patient-7"}`, `[{"actor":"admin","op":"lock.release","outcome":"ok"}]`)
	m.WantError(ann, "lock.renew", `{"id":"lock_1"}`, "conflict", `broken by admin 0s ago ("stuck")`)
	m.Want(m.Admin, "lock.acquire", `{"paths":["chart"]}`, `{"fence":2}`)
}

func TestListsFilterAndPage(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, eye := m.Agent("ann", "contributor"), m.Agent("eye", "observer")
	m.Do(ann, "lock.acquire", `{"paths":["src/z.go","src/y.go"]}`)
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/a*"],"shared":true}`)
	m.Do(ann, "lock.acquire", `{"paths":["docs/**"]}`)
	for filter, second := range map[string]string{``: "lock_2", `"holder":"ann",`: "lock_3", `"path":"src/*.go",`: "lock_2"} {
		first := m.Want(eye, "lock.list", `{`+filter+`"limit":1}`, `{"items":[{"id":"lock_1"}]}`)
		m.Want(eye, "lock.list", fmt.Sprintf(`{%s"limit":1,"after":%q}`, filter, first["next"]), `{"items":[{"id":"`+second+`"}]}`)
	}
	m.Want(eye, "lock.list", `{"path":"**/*.md","holder":"ann"}`, `{"items":[{"id":"lock_3"}],"next":""}`)
	m.WantError(eye, "lock.acquire", `{"paths":["x"]}`, "denied", "contributor")
}

func TestBadPathsAreRefused(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for paths, words := range map[string]string{`[]`: "at least one", `["a","../b"]`: "above the root", `["a\r"]`: "control", `["a["]`: "not closed"} {
		m.WantError(m.Admin, "lock.acquire", `{"paths":`+paths+`}`, "invalid", words)
	}
	m.Want(m.Admin, "lock.list", "", `{"items":[]}`)
}

func TestOnlyNearbyLocksCountTowardsTheBound(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	long := strings.Repeat("x", 900)
	for i := range 40 {
		m.Do(m.Admin, "lock.acquire", fmt.Sprintf(`{"paths":["logs/%d%s"],"shared":true}`, i, long))
	}
	m.WantError(m.Admin, "lock.acquire", `{"paths":["logs/*`+long+`y"]}`, "too_large", "more literal text")
	m.Do(m.Admin, "lock.acquire", `{"paths":["logs/*`+long+`y"],"shared":true}`)
	m.Do(m.Admin, "lock.acquire", `{"paths":["logs2/*`+long+`y","logs/1*`+long+`z"]}`)
}
