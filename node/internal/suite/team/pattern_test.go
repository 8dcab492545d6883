package team_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func staging(id string) string {
	return fmt.Sprintf(`{"id":%q,"type":"optimization","name":"Eager loading","reasoning":"one query, not N","confidence":0.9}`, id)
}

func TestAPromotedPatternStaysAndAStagedOneExpires(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, val := m.Agent("ann", "contributor"), m.Agent("val", "validator")
	m.Want(ann, "pattern.stage", staging("pat_1"), `{"status":"staged","discovered_by":"ann","expires_at":"2030-01-02T00:00:00Z"}`)
	m.Want(ann, "pattern.stage", staging(""), `{"id":"pat_2"}`)
	m.Want(ann, "pattern.stage", staging(""), `{"id":"pat_3"}`)
	m.WantError(ann, "pattern.stage", staging("pat_1"), "conflict", "in use")
	m.Want(val, "queue.list", `{"limit":2}`, `{"items":[{"kind":"pattern","id":"pat_1"},{"id":"pat_2"}],"next":"pattern/pat_2"}`)
	m.Want(val, "queue.list", `{"after":"pattern/pat_2"}`, `{"items":[{"id":"pat_3"}]}`)
	m.Want(ann, "queue.list", ``, `{"items":[]}`)

	m.WantError(ann, "pattern.promote", `{"id":"pat_1"}`, "denied", "validator tier")
	m.WantError(val, "pattern.promote", `{"id":"pat_1","if_version":2}`, "conflict", "version 1")
	m.Do(val, "pattern.promote", `{"id":"pat_1","if_version":1,"reason":"measured"}`)
	m.Do(val, "pattern.reject", `{"id":"pat_2","reason":"a twin"}`)
	m.WantError(val, "pattern.promote", `{"id":"pat_2"}`, "conflict", "already rejected")
	m.Want(ann, "pattern.list", `{"status":"STAGED"}`, `{"items":[{"id":"pat_3"}]}`)

	m.Clock.Advance(24 * time.Hour)
	m.WantError(val, "pattern.promote", `{"id":"pat_3"}`, "not_found", "expired")
	m.Restart()
	m.Want(ann, "pattern.get", `{"id":"pat_1"}`, `{"status":"active","version":1,"discovered_by":"ann","owned_by":"ann",
		"validated_by":"val","contributors":["ann"],"emergent":false,"expires_at":null,"decision":{"reason":"measured"}}`)
	m.WantError(ann, "pattern.get", `{"id":"pat_1","version":2}`, "not_found", "version 2")
	m.Want(ann, "pattern.list", ``, `{"items":[{"status":"active"},{"status":"rejected","validated_by":""}]}`)
	m.Want(ann, "pattern.list", `{"status":"staged"}`, `{"items":[]}`)
	m.Want(ann, "pattern.list", `{"type":"security"}`, `{"items":[]}`)
	m.Want(ann, "pattern.list", `{"type":"Optimization","status":"active"}`, `{"items":[{"id":"pat_1"}]}`)
}

func TestAnIDThatIsStagedAgainHasANewVersion(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Want("", "pattern.stage", staging("p"), `{"version":1}`)
	m.Clock.Advance(25 * time.Hour)
	m.Want("", "pattern.stage", staging("p"), `{"version":2}`)
	m.WantError(m.Admin, "pattern.promote", `{"id":"p","if_version":1}`, "conflict", "read it again")
}

func TestAPatternNeedsReasoningAndAConfidence(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for fields, words := range map[string]string{
		`"confidence":0.5`:                    "needs reasoning",
		`"confidence":0.5,"reasoning":" \n"`:  "needs reasoning",
		`"reasoning":"r"`:                     "needs confidence",
		`"reasoning":"r","confidence":null`:   "needs confidence",
		`"reasoning":"r","confidence":1.01`:   "between 0 and 1",
		`"reasoning":"r","confidence":-0.01`:  "between 0 and 1",
		`"reasoning":"r","confidence":"high"`: "must be a number",
	} {
		m.WantError("", "pattern.stage", `{"type":"t","name":"n",`+fields+`}`, "invalid", words)
	}
	m.Want("", "pattern.stage", `{"type":"t","name":"n","reasoning":"r","confidence":0}`, `{"id":"pat_1","confidence":0}`)
}

func TestNobodyValidatesTheirOwnWorkButAHumanStewardWhoSaysSo(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for name, token := range map[string]string{"val": m.Human("val", "validator"), "bot": m.Agent("bot", "steward")} {
		m.Do(token, "pattern.stage", staging(name))
		m.WantError(token, "pattern.promote", `{"id":"`+name+`","override":true}`, "denied", "another validator")
		m.WantError(token, "pattern.reject", `{"id":"`+name+`"}`, "denied", "another validator")
	}
	m.Do(m.Admin, "pattern.stage", staging("own"))
	m.WantError(m.Admin, "pattern.promote", `{"id":"own"}`, "denied", "override")
	m.Want(m.Admin, "pattern.promote", `{"id":"own","override":true}`, `{"decision":{"override":true}}`)
}

func TestTwoValidatorsWhoPromoteAtOnceMakeOnePattern(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	m := members[0]
	validators := []string{m.Agent("v1", "validator"), m.Agent("v2", "validator")}
	const rounds = 10
	for round := range rounds {
		id := fmt.Sprint("p", round)
		m.Do(m.Admin, "pattern.stage", staging(id))
		results := make(chan error)
		for i, token := range validators {
			go func() {
				_, err := members[1+i].Try(token, "pattern.promote", `{"id":"`+id+`"}`)
				results <- err
			}()
		}
		first, second := <-results, <-results
		if lost, _ := errors.AsType[*node.Error](errors.Join(first, second)); (first == nil) == (second == nil) || lost.Kind != "conflict" {
			t.Fatalf("%s: want one success and one conflict, got %v and %v", id, first, second)
		}
	}
	if active := m.Do(m.Admin, "pattern.list", `{"status":"active"}`)["items"].([]any); len(active) != rounds {
		t.Errorf("%d active patterns, want %d", len(active), rounds)
	}
}
