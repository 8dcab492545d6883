package custody_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/core/embedder/embeddertest"
	"folkmoot/node/internal/nodetest"
)

// startEmbedding starts a member whose embedder is a mock with the model "small".
func startEmbedding(t *testing.T) (*team, *embeddertest.Server) {
	mock := embeddertest.New(t)
	return newTeam(t, nodetest.Start(t, mock.Flags("small"))), mock
}

func (w *team) remember(words string, subjects ...string) (id string) {
	w.t.Helper()
	return w.Do(w.ann, "memory.remember", fieldsOf("text", words, "subjects", append([]string{}, subjects...)))["id"].(string)
}

// awaitDoctor waits until what doctor says of a member's embedder has all these parts.
func awaitDoctor(t *testing.T, m *nodetest.Member, parts ...string) {
	t.Helper()
	said, failed := "", t.Failed()
	defer func() {
		if t.Failed() && !failed {
			t.Logf("doctor on %s last said: %s", m.Name(), said)
		}
	}()
	nodetest.Eventually(t, fmt.Sprintf("doctor to say %q", parts), func() bool {
		said = ""
		for _, f := range m.Do(m.Admin, "doctor", "")["findings"].([]any) {
			if f := f.(map[string]any); f["check"] == "embedder" {
				said += fmt.Sprintf("%s: %s; %v\n", f["status"], f["detail"], f["advice"])
			}
		}
		for _, part := range parts {
			if !strings.Contains(said, part) {
				return false
			}
		}
		return true
	})
}

// awaitEmbedded waits until the member has so many records, each with its vectors by the model.
func awaitEmbedded(t *testing.T, m *nodetest.Member, records int, model string) {
	t.Helper()
	awaitDoctor(t, m, fmt.Sprintf("ok: %d of %[1]d records are embedded with %s (", records, model))
}

// vectorBytes returns the start of a text's vector by the model "small", as it is stored.
func vectorBytes(words string) string {
	stored, _ := binary.Append(nil, binary.LittleEndian, embeddertest.Embedding("small", words)[:8])
	return string(stored)
}

// gate holds up the mock's requests that have some words, until it is opened or the test ends.
func gate(t *testing.T, mock *embeddertest.Server, words string) (open func()) {
	opened := make(chan struct{})
	mock.SetHook(func(r *embeddertest.Request) (int, string) {
		if r.Has(words) {
			select {
			case <-opened:
			case <-t.Context().Done():
			}
		}
		return 0, ""
	})
	return func() { close(opened) }
}

func awaitRequest(t *testing.T, mock *embeddertest.Server, words string) {
	t.Helper()
	nodetest.Eventually(t, "a request with "+words, func() bool { return len(mock.Requests(words)) > 0 })
}
