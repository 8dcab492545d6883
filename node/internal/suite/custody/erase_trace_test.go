package custody_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestBulkNoKeyOpensATraceOnAnyMemberOnceItIsDone(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	w := newTeam(t, c.Members[0])
	w.applyContract()
	w.fill("Jane Zebra-Roe", "Zebra")
	w.fill("John Doe", "quokka")
	w.Do(w.Admin, "hold.place", `{"subject":"Jane Zebra-Roe"}`)
	w.Do(w.Admin, "hold.release", `{"subject":"Jane Zebra-Roe"}`)
	for _, m := range c.Members {
		m.Do(w.ann, "memory.retrieve", `{"key":"Zebra"}`)
		if m.Remnants("Zebra") == nil {
			t.Fatalf("before the erasure, no trace is found on %s", m.Name())
		}
	}

	subject, away := w.erase(`"subject":"Jane Zebra-Roe","shared":"erase"`), c.Members[1]
	away.Stop()
	prefix := w.erase(`"prefix":"Zebra:"`)
	nodetest.Eventually(t, "the two members that are there have resealed", func() bool {
		finished := 0
		for _, m := range w.Want(w.Admin, "erase.status", fmt.Sprintf(`{"id":%q}`, prefix), `{"state":"pending","receipt":null}`)["members"].([]any) {
			if m.(map[string]any)["done"] == true {
				finished++
			}
		}
		return finished == 2
	})
	away.Restart()
	w.Restart()
	w.await(subject)
	w.await(prefix)

	for _, m := range c.Members {
		if files := m.Remnants("Zebra"); files != nil {
			t.Errorf("%s has traces in %v", m.Name(), files)
		}
		m.Want(w.Admin, "audit.verify", `{}`, `{"ok":true}`)
	}
	if away.Remnants("quokka") == nil {
		t.Error("another subject's data is not found, so the search proves nothing")
	}
	w.Member = away
	for call, answer := range w.sight("quokka") {
		if !strings.Contains(answer, "quokka") {
			t.Errorf("%s has lost another's data: %s", call, answer)
		}
	}
}
