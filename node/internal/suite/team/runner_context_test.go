package team_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/runner/modeltest"
)

// wordServer is a model server for which each word is a token. It answers with the words it saw that start with #.
type wordServer struct {
	fingerprint string
	context     int  // past which it drops the oldest messages, as Ollama does
	caches      bool // and leaves out of its count the words with which the last request began too

	mu   sync.Mutex
	last []string
}

func (s *wordServer) answer(r modeltest.Request) modeltest.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	var words []string
	for oldest := range r.Messages {
		words = nil
		for i, m := range r.Messages {
			if i >= oldest || m.Role == "system" {
				words = append(words, strings.Fields(m.Content)...)
			}
		}
		if len(words) <= s.context {
			break
		}
	}
	words = words[max(0, len(words)-s.context):]
	cached := 0
	for s.caches && cached < min(len(words)-1, len(s.last)) && words[cached] == s.last[cached] {
		cached++
	}
	s.last = slices.Clone(words)
	usage := op.Encode(fields{
		"system_fingerprint": s.fingerprint, "usage": fields{"prompt_tokens": len(words) - cached, "completion_tokens": 3},
	})
	return modeltest.Sequence(modeltest.Words("saw "+marked(words)), events(stopped, string(usage), "[DONE]"))
}

// marked returns the distinct words that start with #.
func marked(words []string) string {
	words = slices.DeleteFunc(words, func(word string) bool { return word[0] != '#' })
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), " ")
}

func filler(words int) string { return strings.Repeat(" word", words) }

func (a agent) compact() string {
	a.t.Helper()
	a.do("agent.ctl", nil, "command", "compact")
	return a.outcome().Error
}

func TestHistoryThatAServerDropsIsNoticed(t *testing.T) {
	t.Parallel()
	ollama := modeltest.Start(t, (&wordServer{fingerprint: "fp_ollama", context: 2000}).answer)
	gateway := modeltest.Start(t, (&wordServer{context: 2000}).answer)
	u := startUser(t, backends("ollama="+ollama.URL, "gateway="+gateway.URL))

	// Only the first message, which is short, does not fit.
	a := u.spawn("#one"+filler(30), "tools", []string{"none"})
	a.answer()
	used := int(a.show().InputTokens)
	has(t, a.ask("#two"+filler(2010-used)).Error, "OLLAMA_CONTEXT_LENGTH", "send compact to")

	b := u.spawn("#one"+filler(1700), "backend", "gateway")
	b.answer()
	has(t, b.ask("#two"+filler(500)).Error, "OLLAMA_CONTEXT_LENGTH", "send compact to")

	for _, each := range []agent{a, b} {
		each.ask("#three" + filler(2500))
		equal(t, "the compaction's error", each.compact(), "")
		equal(t, "what is left", each.ask("go on").Answer, "saw #one #three #two")
	}
}

func TestACacheIsNotTakenForDroppedHistory(t *testing.T) {
	t.Parallel()
	for _, fingerprint := range []string{"fp_ollama", "other"} {
		model := modeltest.Start(t, (&wordServer{fingerprint: fingerprint, context: 1 << 20, caches: true}).answer)
		a := startUser(t, backends("m="+model.URL)).spawn("#one" + filler(2000))
		a.answer()
		for _, words := range []int{600, 1, 600, 3000, 600} {
			equal(t, "the error from "+fingerprint, a.ask(filler(words)).Error, "")
		}
		before := len(model.Requests())
		equal(t, "the compaction's error", a.compact(), "")
		if fingerprint == "other" {
			equal(t, "the requests, once its counts are known to say nothing", len(model.Requests())-before, 1)
		}
	}
}

func TestAnAnswerThatOtherRequestsCrowdOutBeginsAgain(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
		if asked.Add(1) > 1 {
			return modeltest.Say("the whole answer")
		}
		return modeltest.Sequence(modeltest.Words("half"), events(`{"error":{"code":500,"message":"Context size has been exceeded."}}`))
	})
	a := startUser(t, backends("m="+model.URL)).spawn("go")
	equal(t, "the answer", a.answer(), "the whole answer")
	const note = "note: that answer broke off, and is asked for again\n"
	equal(t, "the chat", a.chat(), "user: go\nassistant: half\n"+note+"assistant: the whole answer\n")
}

func TestASummaryThatIsCutShortIsMadeInPieces(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Prompt(), "Summarize") && (len(r.Body) > 9<<10 || r.Model == "wordy") {
			return modeltest.Sequence(modeltest.Words("#half"), modeltest.Finish("length"))
		}
		return modeltest.Say("saw " + marked(strings.Fields(fmt.Sprint(r.Messages))))
	})
	a := startUser(t, backends("m="+model.URL)).spawn("go #one"+filler(3000)+" #two end", "model", "wordy")
	a.answer()
	has(t, a.compact(), "its limit of tokens", "kept as it was")
	a.do("agent.set", nil, "model", "")
	equal(t, "the compaction's error", a.compact(), "")
	equal(t, "what is left", a.ask("go on").Answer, "saw #one #two")
}

func TestToolsThatAloneOverflowCanBeTrimmed(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if len(r.Body) > 8<<10 {
			return modeltest.Refuse(400, "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it")
		}
		return modeltest.Say(strings.Join(r.ToolNames(), " "))
	})
	u := startUser(t, backends("m="+model.URL), withWorkspace(t))
	a := u.spawn("go")
	has(t, a.outcome().Error, "alone fill its context", "agent set agent-1 agent-1 --tools")
	has(t, a.ask(filler(300)).Error, "alone fill its context")
	offered := last(model).ToolNames()

	trim := func(names ...string) { a.do("agent.set", nil, "tools", append([]string{}, names...)) }
	trim("invoke", "Task.Comment", "file_read", "memory_recall", "erase.request")
	equal(t, "the tools that it may use", a.ask("go").Answer, "memory_recall task_comment invoke file_read")
	a.do("agent.set", nil, "model", "other")
	equal(t, "the tools after another change", len(a.show().Tools), 5)
	trim("none")
	equal(t, "no tools", a.ask("go").Answer, "")
	has(t, a.ask(filler(2000)).Error, "send compact to the agent's ctl")

	trim(offered...) // each of the runner's own can be named
	trim()
	a.ask("go")
	equal(t, "the default tools", fmt.Sprint(last(model).ToolNames()), fmt.Sprint(offered))
	for _, names := range [][]string{{"memory_recal"}, {"none", "invoke"}} {
		has(t, fmt.Sprint(u.Call(t.Context(), u.token, "agent.set", fields{"session": a.is.Session, "tools": names}, nil)), "there is no tool")
	}
}

func TestReasoningGoesBackAfterAToolCall(t *testing.T) {
	t.Parallel()
	reasoning := regexp.MustCompile(`"reasoning(_content)?":"`)
	// The model's name is the field in which it reasons.
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		think := func(text string) modeltest.Reply {
			return events(fmt.Sprintf(`{"choices":[{"delta":{%q:%q}}]}`, r.Model, text))
		}
		switch {
		case r.Model == "strict" && reasoning.Match(r.Body):
			return modeltest.Refuse(400, "property 'reasoning_content' is unsupported")
		case r.Last().Content == "use":
			return modeltest.Sequence(think("XYZZY "), think("first"), modeltest.Use(modeltest.Call{Name: "whoami"}))
		case r.Last().Role == "tool":
			return modeltest.Sequence(think("then"), modeltest.Say("done"))
		}
		return modeltest.Sequence(think("idly"), modeltest.Say("hello"))
	})
	u := startUser(t, backends("m="+model.URL))
	for _, field := range []string{"reasoning_content", "reasoning"} {
		a := u.spawn("use", "model", field, "subjects", []string{"MRN-1"})
		a.answer()
		has(t, string(last(model).Body), `"`+field+`":"XYZZY first"`)
		a.ask("greet")
		a.ask("greet")
		has(t, string(last(model).Body), `"`+field+`":"XYZZY first"`, `"`+field+`":"then"`)
		equal(t, "the fields of reasoning", len(reasoning.FindAll(last(model).Body, -1)), 2)
		lacks(t, a.chat(), "XYZZY")
		lacks(t, fmt.Sprint(a.log()), "idly")

		a.do("agent.set", nil, "model", "strict")
		equal(t, "the answer of a server that takes none", a.ask("greet").Answer, "hello")
	}

	equal(t, "whether it is stored", len(u.Remnants("XYZZY")) > 0, true)
	u.WantError(u.Human("bob", "validator"), "agent.log", `{"session":"agent-1"}`, "denied", "")
	id := u.Do(u.Admin, "erase.request", `{"subject":"MRN-1","reason":"asked"}`)["id"]
	u.Want(u.Admin, "erase.status", object("id", id, "wait", "30s"), `{"state":"done"}`)
	equal(t, "the files that still hold it", len(u.Remnants("XYZZY")), 0)
}
