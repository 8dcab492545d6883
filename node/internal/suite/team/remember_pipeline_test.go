package team_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/node/internal/nodetest"
)

// pipelined sends one operation's inputs in one pipeline. It returns each answer or error, and how many log entries they took.
func pipelined(t *testing.T, m *nodetest.Member, operation string, inputs ...string) (answers []string, entries int) {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), Password: m.Admin, ReadTimeout: -1})
	defer client.Close()
	applied := func() (index int) {
		m.Do(m.Admin, "memory.list", ``) // which waits until this member has applied every write
		for _, member := range m.Do(m.Admin, "cluster.status", ``)["members"].([]any) {
			index = max(index, int(member.(map[string]any)["applied"].(float64)))
		}
		return index
	}
	before, pipeline := applied(), client.Pipeline()
	for _, input := range inputs {
		pipeline.Do(t.Context(), operation, input)
	}
	commands, _ := pipeline.Exec(t.Context()) // each has its own error
	for _, c := range commands {
		answers = append(answers, fmt.Sprint(c.(*redis.Cmd).Result()))
	}
	return answers, applied() - before
}

func wantAnswers(t *testing.T, answers []string, parts map[int]string) {
	t.Helper()
	for i, part := range parts {
		if !strings.Contains(answers[i], part) {
			t.Errorf("answer %d lacks %s: %s", i, part, answers[i])
		}
	}
}

func TestPipelinedRemembersShareEntriesAndSeeEachOther(t *testing.T) {
	t.Parallel()
	m := nodetest.StartCluster(t, 3).Follower()
	m.Do(m.Admin, "memory.remember", `{"text":"An old one.","embedding":[0,1]}`)
	inputs := []string{
		`{"text":"The lift is out of order today."}`,
		`{"text":"The lift is out of order today."}`,
		`{"text":" "}`,
		`{"text":"Today the lift is out of order!"}`,
		`{"text":"The lift is out of order this day.","supersedes":"mem_2"}`,
		`{"text":"It works.","supersedes":"mem_2"}`,
		`{"text":"Alike in meaning.","embedding":[0.01,1]}`,
	}
	for n := range 100 {
		inputs = append(inputs, object("text", fmt.Sprint("Note", n), "embedding", []int{1, -n}))
	}
	answers, entries := pipelined(t, m, "MEMORY.REMEMBER", inputs...)
	wantAnswers(t, answers, map[int]string{
		0: `"id":"mem_2","twins":[]`, 1: `"id":"mem_2","twins":[]`, 2: "needs text", 3: `"id":"mem_3","twins":[{"id":"mem_2"`,
		4: `"id":"mem_4","twins":[{"id":"mem_3"`, 5: "mem_4 is current", 6: `"twins":[{"id":"mem_1"`, 106: `"id":"mem_105","twins":[{`,
	})
	if entries > len(inputs)/5 {
		t.Errorf("%d calls took %d log entries", len(inputs), entries)
	}

	draft := `{"type":"t","name":"Load rows eagerly","reasoning":"fewer queries","confidence":1}`
	answers, _ = pipelined(t, m, "PATTERN.STAGE", draft, draft)
	wantAnswers(t, answers, map[int]string{1: `"twins":[{"id":"pat_1"`})
}

func TestAHistoryOfCorrectionsHasALimit(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	inputs := []string{`{"text":"Original"}`}
	for n := 1; n <= 1001; n++ {
		inputs = append(inputs, object("text", fmt.Sprint(n), "supersedes", fmt.Sprint("mem_", n)))
	}
	answers, _ := pipelined(t, m, "MEMORY.REMEMBER", inputs...)
	wantAnswers(t, answers, map[int]string{1000: `"id":"mem_1001"`, 1001: "limit of 1000 corrections"})
	m.Want(m.Admin, "memory.recall", `{"query":"original"}`, `{"items":[{"id":"mem_1001"}]}`)
}
