package team_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/runner/modeltest"
)

// events is a stream of these data.
func events(data ...string) modeltest.Reply {
	return modeltest.Raw("data: " + strings.Join(data, "\n\ndata: ") + "\n\n")
}

func calls(list string) string { return `{"choices":[{"delta":{"tool_calls":[` + list + `]}}]}` }

const (
	stopped = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	hello   = `{"choices":[{"delta":{"content":"hello"}}]}`
	// The two calls that each dialect makes.
	first  = `"function":{"name":"describe","arguments":"{\"operation\":\"one\"}"}`
	second = `"function":{"name":"describe","arguments":"{\"operation\":\"two\"}"}`
	both   = `not_found: there is no operation "one"; the tool describe lists them|not_found: there is no operation "two"; the tool describe lists them`
)

func TestEachFormOfAnswer(t *testing.T) {
	type replies = []modeltest.Reply
	busy, good := modeltest.Refuse(http.StatusServiceUnavailable, "Loading model"), modeltest.Say("hello")
	crowded := modeltest.Refuse(http.StatusInternalServerError, "Context size has been exceeded.")
	const overflow = `{"code":400,"message":"the request exceeds the available context size","type":"invalid_request_error"}`
	elsewhere := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return good })

	// Each reply must be asked for once, and no more. Tools' results are answered with themselves.
	cases := map[string]struct {
		replies         replies
		answer, failure string
	}{
		"calls with no index":    {replies: replies{events(calls(`{"id":"a",`+first+`}`), calls(`{"id":"b",`+second+`}`), stopped, "[DONE]")}, answer: both},
		"calls with one index":   {replies: replies{events(calls(`{"index":0,"id":"a",`+first+`},{"index":0,"id":"b",`+second+`}`), stopped)}, answer: both},
		"calls with one id":      {replies: replies{events(calls(`{"index":0,"id":"a",`+first+`},{"index":1,"id":"a",`+second+`}`), stopped)}, answer: both},
		"calls with neither":     {replies: replies{events(calls(`{`+first+`},{`+second+`}`), "[DONE]")}, answer: both},
		"arguments as an object": {replies: replies{events(calls(`{"function":{"name":"describe","arguments":{"operation":"one"}}},{`+second+`}`), stopped)}, answer: both},
		"a head that is repeated": {replies: replies{events(
			calls(`{"id":"a","function":{"name":"describe","arguments":"{\"operation\":"}}`), calls(`{"id":"a","function":{"name":"describe","arguments":"\"one\"}"}}`),
			calls(`{"index":1,"id":"b",`+second+`}`), stopped)}, answer: both},
		"no stream": {replies: replies{modeltest.Respond(200, "application/json",
			`{"choices":[{"message":{"content":null,"tool_calls":[{"id":"a",`+first+`},{"id":"b",`+second+`}]},"finish_reason":"tool_calls"}]}`)}, answer: both},
		"comments, CRLF, reasoning and data on two lines": {replies: replies{modeltest.Raw("\ufeffdata:" + hello + "\r\n\r\n: ping\r\n\r\ndata:\r\n\r\nevent: message\r\n" +
			`data: {"choices":[{"delta":{"reasoning_content":"hm","content":null}}],` + "\r\n" + `data: "error":null}` + "\r\n\r\ndata: [DONE]")}, answer: "hello"},

		"a server that is loading":   {replies: replies{busy, modeltest.Refuse(429, "slow down"), good}, answer: "hello"},
		"a context that others fill": {replies: replies{crowded, crowded, good}, answer: "hello"},
		"a context that stays full":  {replies: replies{crowded, crowded, crowded, crowded}, failure: "raise llama-server's --ctx-size"},
		"a break before any text":    {replies: replies{events(calls(`{` + first + `}`)), good}, answer: "hello"},
		"a model that has no tools":  {replies: replies{modeltest.Refuse(400, "small:latest does not support tools"), good}, answer: "hello"},
		"a server that stays down":   {replies: replies{busy, busy, busy, busy}, failure: "it answered 503: Loading model (tried 4 times)"},
		"a break after text":         {replies: replies{events(hello)}, failure: "its answer broke off"},
		"an error after text":        {replies: replies{events(hello, `{"error":{"message":"out of memory","code":500}}`, "[DONE]")}, failure: "500: out of memory"},
		"an error as a field":        {replies: replies{modeltest.Raw("error: " + overflow + "\n\ndata: [DONE]\n\n")}, failure: "send compact"},
		"an error as a string":       {replies: replies{modeltest.Respond(404, "application/json", `{"error":"model not found"}`)}, failure: "404: model not found; check the model's name"},
		"an error as plain text":     {replies: replies{modeltest.Respond(400, "text/plain", "no\r\nway")}, failure: "400: no way"},
		"a key that is repeated":     {replies: replies{modeltest.Refuse(401, "Incorrect API key provided: sk-right")}, failure: "provided: [key]; check its --backend-key-file"},
		"a page":                     {replies: replies{modeltest.Respond(200, "text/html", "<p>hello")}, failure: "not a chat completion"},
		"an event that is not JSON":  {replies: replies{events(hello, "{oops", stopped)}, failure: "not a chat completion"},
		"an answer that is cut":      {replies: replies{modeltest.Sequence(events(hello), modeltest.Finish("length"))}, failure: "its limit of tokens"},
		"an answer that is too long": {replies: replies{modeltest.Say(strings.Repeat("x", 1<<20+1))}, failure: "passed 1 MiB"},
		"too many calls":             {replies: replies{modeltest.Use(make([]modeltest.Call, 65)...)}, failure: "more than 64 tool calls"},
		"a redirect": {replies: replies{func(w http.ResponseWriter, _ modeltest.Request) {
			w.Header().Set("Location", elsewhere.URL+"/chat/completions")
			w.WriteHeader(http.StatusTemporaryRedirect)
		}}, failure: "a redirect is not followed"},
	}
	var mu sync.Mutex
	asked := map[string]int{}
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if results := r.Results(); results != nil {
			return modeltest.Say(strings.Join(results, "|"))
		}
		mu.Lock()
		defer mu.Unlock()
		asked[r.Model]++
		script := cases[r.Model].replies
		return script[min(asked[r.Model], len(script))-1]
	})
	t.Setenv("OPENAI_API_KEY", "sk-wrong")
	t.Setenv("OPENAI_BASE_URL", elsewhere.URL)
	keyFile := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(keyFile, []byte("\ufeffsk-right\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	u := startUser(t, backends("m="+model.URL+"/"), func(c *node.Config) { c.BackendKeyFiles = []string{"m=" + keyFile} })

	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			a := u.in(t).spawn("go", "model", name)
			got := a.outcome()
			equal(t, "the answer", got.Answer, c.answer)
			has(t, got.Error, c.failure)
			if chat := a.chat(); strings.Count(chat, "hello") > 1 || strings.Contains(chat, "sk-right") {
				t.Errorf("the chat is %q", chat)
			}
			mu.Lock()
			defer mu.Unlock()
			equal(t, "the number of attempts", asked[name], len(c.replies))
		})
	}
	equal(t, "the requests that went elsewhere", len(elsewhere.Requests()), 0)
	toolless := 0
	for _, r := range model.Requests() {
		if equal(t, "the key", r.Header.Get("Authorization"), "Bearer sk-right"); r.Tools == nil {
			toolless++
		}
	}
	equal(t, "the requests with no tools", toolless, 1)
}

func TestASilentEndpointFailsTheTurn(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
		return modeltest.Sequence(modeltest.Words("so far"), modeltest.Await(nil))
	})
	u := startUser(t, backends("m="+model.URL), func(c *node.Config) { c.BackendTimeout = 50 * time.Millisecond })
	has(t, u.spawn("go", "model", "any").outcome().Error, "silent for 50ms", "--backend-timeout")
}

func TestBadBackendFlagsAreRefusedAtStart(t *testing.T) {
	t.Parallel()
	url := []string{"m=http://127.0.0.1:1/v1"}
	var many []string
	for i := range 65 {
		many = append(many, fmt.Sprint("b", i, "=exec:cat"))
	}
	for want, c := range map[string]node.Config{
		"write --backend as NAME=":     {Backends: []string{"http://127.0.0.1:1/v1?key=hunter2"}},
		"other than new and idx":       {Backends: []string{"new=exec:cat"}},
		"names m twice":                {Backends: []string{"m=exec:cat", "m=exec:hunter2"}},
		"http://HOST/v1, https://":     {Backends: []string{"m=localhost:11434"}},
		"cannot carry a key":           {Backends: []string{"m=http://me:hunter2@127.0.0.1:1/v1"}},
		"no command after exec":        {Backends: []string{"m=exec: "}},
		"which is not a backend":       {BackendModels: []string{"m=small"}},
		"key-file cannot be read":      {Backends: url, BackendKeyFiles: []string{"m=hunter2"}},
		"an API key and nothing else":  {Backends: url, BackendKeyFiles: []string{"m=runner_endpoint_test.go"}},
		"a command is given no API":    {Backends: []string{"m=exec:cat"}, BackendKeyFiles: []string{"m=key"}},
		"--concurrency is from 1":      {Backends: url, Concurrency: -1},
		"given more than 64 times":     {Backends: many},
		"--backend-timeout cannot be ": {Backends: url, BackendTimeout: -1},
	} {
		c.DataDir = t.TempDir()
		n, err := node.Start(t.Context(), c)
		if err == nil {
			_ = n.Close()
		}
		has(t, fmt.Sprint(err), want)
		lacks(t, fmt.Sprint(err), "hunter2")
	}
}
