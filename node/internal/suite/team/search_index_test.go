package team_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/node/internal/nodetest"
)

func TestAPatternIsFoundByItsIDAuthorStartAndFirstReasoning(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("warm-start", `"name":"Optimization of Kubernetes","reasoning":"pods wait for images"`)
	s.add("other", `"name":"Something else"`)
	reviser := s.Agent("marguerite", "contributor")
	for _, note := range []string{"clearer", "shorter"} {
		s.Do(reviser, "pattern.revise", nodetest.Object("id", "warm-start", "reasoning", note))
		s.Do(s.Admin, "pattern.promote", `{"id":"warm-start"}`)
	}
	for _, query := range []string{"warm-start", "marguerite", "kube", "optimiz", "images", "shorter"} {
		s.finds(nodetest.Object("query", query), "warm-start")
		s.Want(s.author, "memory.recall", nodetest.Object("query", query), `{"items":[{"id":"warm-start"}]}`)
	}
	s.finds(`{"query":"author"}`, "other warm-start")
}

func TestASearchThatMatchesOnlyStagedPatternsSaysSo(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("active", `"name":"alpha"`)
	s.Do(s.author, "pattern.stage", s.draft("open", `"name":"alpha beta"`))
	s.Do(s.author, "pattern.stage", s.draft("closed", `"name":"gamma","subjects":["patient-1"]`))
	reader := s.Agent("reader", "observer")
	for query, want := range map[string]bool{"alpha": false, "beta": true, "gamma": false, "delta": false} {
		notice, _ := s.Do(reader, "pattern.search", nodetest.Object("query", query))["notice"].(string)
		if strings.Contains(notice, "only staged patterns match") != want {
			t.Errorf("a search for %s says %q", query, notice)
		}
	}
}

// fill imports more patterns than a member indexes before it is ready.
func (s shelf) fill() {
	s.t.Helper()
	patterns := make([]string, 600)
	for i := range patterns {
		patterns[i] = s.draft(fmt.Sprint("filler", i), fmt.Sprintf(`"name":"filler %d","status":"active","interests":["cost"]`, i))
	}
	s.Do(s.Admin, "pattern.import", nodetest.Object("content", `{"patterns":[`+strings.Join(patterns, ",")+`]}`))
}

func TestThePolicysLanguageStemsWhatItsScriptDoesNotSettle(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.fill()
	s.add("z", `"name":"Die Häuser","description":"Перезапуск сервера"`)
	s.finds(`{"query":"сервер"}`, "z")
	s.finds(`{"query":"Häusern"}`, "")
	s.Want(s.Admin, "policy.set", `{"language":"german"}`, `{"language":"german"}`)
	s.finds(`{"query":"Häusern"}`, "z")
	s.Want(s.author, "memory.recall", `{"query":"Häusern"}`, `{"items":[{"id":"z"}]}`)
	s.finds(`{"query":"сервер"}`, "z")
	s.WantError(s.Admin, "policy.set", `{"language":"klingon"}`, "invalid", "german")
}

func TestEveryMemberFindsEachWriteAtOnceAndAfterARestart(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	leader, follower := c.Leader(), c.Follower()
	s := shelf{leader, t, leader.Agent("author", "contributor")}
	s.fill()
	for i := range 6 {
		if i%3 == 2 {
			follower.Restart()
		}
		id := fmt.Sprint("z", i)
		s.add(id, `"name":"newest"`)
		shelf{follower, t, s.author}.finds(`{"query":"newest"}`, id)
		s.Do(s.Admin, "pattern.delete", nodetest.Object("id", id))
	}
}

func TestASearchThatIsPipelinedBehindAWriteFindsIt(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), Password: m.Admin})
	defer client.Close()
	pipeline := client.Pipeline()
	pipeline.Do(t.Context(), "MEMORY.STASH", `{"key":"first","value":"kingfisher"}`)
	found := pipeline.Do(t.Context(), "MEMORY.RECALL", `{"query":"kingfisher"}`)
	pipeline.Do(t.Context(), "PATTERN.STAGE", shelf{}.draft("p", `"name":"n","interests":["latency"]`))
	pipeline.Do(t.Context(), "PATTERN.PROMOTE", `{"id":"p","override":true}`)
	listed := pipeline.Do(t.Context(), "INTEREST.LIST", `{}`)
	_, err := pipeline.Exec(t.Context())
	if nodetest.Must(t, err); !strings.Contains(fmt.Sprint(found.Val()), "first") {
		t.Errorf("the recall gave %v", found.Val())
	}
	if !strings.Contains(fmt.Sprint(listed.Val()), "latency") {
		t.Errorf("the interests are %v", listed.Val())
	}
}

func TestAPatternIsNotFoundByAReviserWhoWasErased(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("p", `"name":"Warm starts"`)
	for _, name := range []string{"marguerite", "bartholomew", "cornelius"} {
		s.Do(s.Agent(name, "contributor"), "pattern.revise", `{"id":"p","reasoning":"clearer"}`)
		s.Do(s.Admin, "pattern.promote", `{"id":"p"}`)
	}
	s.Want(s.author, "memory.recall", `{"query":"marguerite"}`, `{"items":[{"id":"p"}]}`)
	erase(t, s.Member, `"agent":"marguerite"`)
	s.finds(`{"query":"marguerite"}`, "")
	s.finds(`{"query":"bartholomew"}`, "p")
	for _, field := range []string{"query", "agent"} {
		s.Want(s.author, "memory.recall", nodetest.Object(field, "marguerite"), `{"items":[]}`)
		s.Want(s.author, "memory.recall", nodetest.Object(field, "bartholomew"), `{"items":[{"id":"p"}]}`)
	}
}
