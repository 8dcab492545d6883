//go:build real

package team_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/nodetest/servertest"
	"folkmoot/node/internal/op/talk"
)

const (
	scriptedThought = "It needs a stash."
	scriptedSummary = "We stashed a value."
	scriptedName    = `{"name": "invoke", "arguments": `
)

// script is what the tiny model says after each cue. The templates in testdata choose the cue by the last message.
func script() servertest.Script {
	s := servertest.Script{}
	s.Say("<|stash|>", "<think>", scriptedThought, "</think>", "<tool_call>", "\n", scriptedName, `{"operation": "memory.stash", `,
		`"input": {"key": "beds", "value": {"free": [3, 4]}}}`, "}\n", "</tool_call>", servertest.End)
	s.Say("<|done|>", "It is ", "stashed.", servertest.End)
	s.Say("<|forgot|>", "My reasoning did not come back.", servertest.End)
	s.Say("<|summarize|>", scriptedSummary, servertest.End)
	s.Say("<|chat|>", "Noted.", servertest.End)
	return s
}

func chatTemplate(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	nodetest.Must(t, err)
	return string(text)
}

func startLlama(t *testing.T, flags ...string) *servertest.Server {
	s := script()
	// The model would rather call a tool that does not exist, so only the server's grammar gets it to invoke.
	s["\n"] = []string{`{"name": "missing", "arguments": `, scriptedName}
	model := s.Model(chatTemplate(t, "chat.jinja"))
	return servertest.StartLlama(t, servertest.FreeAddress(t), model, append(flags, "--jinja")...).Await(t)
}

// pairing returns the URL of a proxy that keeps the first request for an answer until the second has come.
func pairing(t *testing.T, address string) string {
	target, err := url.Parse(strings.TrimSuffix(address, "/v1"))
	nodetest.Must(t, err)
	forward, both := httputil.NewSingleHostReverseProxy(target), make(chan struct{})
	var posts atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			if posts.Add(1) == 2 {
				close(both)
			}
			select {
			case <-both:
			case <-t.Context().Done():
			}
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/v1"
}

// tokensOfText is text of about so many of the tiny model's tokens.
func tokensOfText(count int) string { return strings.Repeat(" a", count) }

// wantStash checks that a turn called invoke, with an object that arrived as one, and that the model got its reasoning back.
func (a agent) wantStash() {
	a.t.Helper()
	equal(a.t, "the answer", a.answer(), "It is stashed.")
	log := slices.DeleteFunc(a.log(), func(m talk.Message) bool { return m.Role == talk.Note }) // of an answer that began again
	step, result := log[len(log)-3], log[len(log)-2]
	equal(a.t, "the tool", step.ToolCalls[0].Name, "invoke")
	equal(a.t, "the reasoning", step.Reasoning, scriptedThought)
	equal(a.t, "the failure of "+result.Content, result.Failed, false)
	var stash struct{ Value json.RawMessage }
	a.call("memory.retrieve", fields{"key": "beds", "agent": a.is.Identity}, &stash)
	equal(a.t, "the stash", string(stash.Value), `{"free":[3,4]}`)
}

// wantCompactionInPieces compacts a conversation that has outgrown the context, and goes on from the summary.
func (a agent) wantCompactionInPieces(leastTokens uint64) {
	a.t.Helper()
	a.do("agent.ctl", nil, "command", "compact")
	a.outcome()
	log := a.log()
	summary := log[len(log)-1]
	equal(a.t, "the last message", summary.Role+": "+summary.Content, talk.Summary+": "+scriptedSummary)
	if summary.Usage.InputTokens < leastTokens {
		a.t.Errorf("the summary rests on %d tokens, of a conversation of over %d", summary.Usage.InputTokens, leastTokens)
	}
	equal(a.t, "the answer after the summary", a.ask("Chat on.").Answer, "Noted.")
}

func TestRealLlamaServerRunsAgents(t *testing.T) {
	// The two slots share a context that has room for one agent's tools, and not for two.
	server := startLlama(t, "--ctx-size", "12288", "--parallel", "2", "--kv-unified")
	u := startUser(t, backends("m="+pairing(t, server.URL)), withWorkspace(t))
	first, second := u.spawn("Stash the beds."), u.spawn("Stash the beds.")
	first.wantStash()
	second.wantStash()
	has(t, server.Log(), "Context size has been exceeded")

	has(t, first.ask("Chat."+tokensOfText(13_000)).Error, "400", "send compact to the agent's ctl")
	first.wantCompactionInPieces(13_000)
}

func TestRealLlamaServerWithLessContextThanTheToolsNeed(t *testing.T) {
	u := startUser(t, backends("m="+startLlama(t, "--ctx-size", "2048").URL))
	a := u.spawn("Chat." + tokensOfText(600))
	has(t, a.outcome().Error, "400", "alone fill its context", "agent.set")
	a.do("agent.set", nil, "tools", []string{"describe", "invoke"})
	a.do("agent.prompt", nil, "text", "Stash the beds.")
	a.wantStash()
}

func TestRealOllamaRunsAgents(t *testing.T) {
	const context = 12288
	server := servertest.StartOllama(t, script().Model(""), chatTemplate(t, "chat.gotmpl"), context)
	u := startUser(t, backends("m="+server.URL))
	first, second := u.spawn("Stash the beds."), u.spawn("Stash the beds.")
	first.wantStash()
	second.wantStash()
	equal(t, "the requests, with no trial while there is room", strings.Count(server.Log(), "/v1/chat/completions"), 4)
}

func TestRealOllamaDropsNoHistoryInSilence(t *testing.T) {
	const context = 4096
	u := startUser(t, backends("m="+servertest.StartOllama(t, script().Model(""), chatTemplate(t, "chat.gotmpl"), context).URL))
	has(t, u.spawn("Chat.").outcome().Error, "OLLAMA_CONTEXT_LENGTH", "alone fill its context")

	a := u.spawn("Chat about the task, which is in this first message."+tokensOfText(100), "tools", []string{"invoke"})
	room := func() int {
		a.answer()
		log := a.log()
		return context - int(log[len(log)-1].Usage.InputTokens)
	}
	a.do("agent.prompt", nil, "text", "Chat."+tokensOfText(room()-200))
	// This leaves no room for the first message alone, which is a thirtieth of the conversation.
	has(t, a.ask("Chat."+tokensOfText(room())).Error, "OLLAMA_CONTEXT_LENGTH", "send compact to the agent's ctl")
	has(t, a.ask("Chat."+tokensOfText(2000)).Error, "OLLAMA_CONTEXT_LENGTH")
	a.wantCompactionInPieces(5000)
}
