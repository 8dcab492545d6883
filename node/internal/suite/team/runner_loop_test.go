package team_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/runner/modeltest"
)

// task returns the last prompt, without any that it was joined to.
func task(r modeltest.Request) string {
	prompts := strings.Split(r.Prompt(), "\n\n")
	return prompts[len(prompts)-1]
}

// obey is a model that calls a tool for each line of its prompt, written as NAME ARGUMENTS, and answers with their results.
func obey(r modeltest.Request) modeltest.Reply {
	if results := r.Results(); results != nil {
		return modeltest.Say(strings.Join(results, "\n"))
	}
	var calls []modeltest.Call
	for line := range strings.SplitSeq(task(r), "\n") {
		name, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
		calls = append(calls, modeltest.Call{Name: name, Arguments: arguments})
	}
	return modeltest.Use(calls...)
}

func last(model *modeltest.Server) modeltest.Request {
	all := model.Requests()
	return all[len(all)-1]
}

func TestToolsAreOperationsUnderTheAgentsIdentity(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, obey)
	u := startUser(t, backends("m="+model.URL))
	u.Do(u.Admin, "access.grant", `{"to":"*","subject":"*"}`)

	t.Run("they run in order, and are recorded", func(t *testing.T) {
		a := u.in(t).spawn(`memory_stash {"key":"k","value":{"z":12345678901234567890,"a":"<é>"}}
			memory_retrieve {"key":"k"}
			invoke {"operation":"whoami"}
			describe {"operation":"task.renew"}
			set_plan {"plan":"- [x] look"}`)
		has(t, a.answer(), `{"z":12345678901234567890,"a":"<é>"}`, `"name":"`+a.is.Identity+`"`, `"operation":"task.renew"`)
		var roles []string
		for _, m := range a.log() {
			roles = append(roles, m.Role)
		}
		equal(t, "the log", strings.Join(roles, " "), "user assistant tool tool tool tool tool assistant")
		equal(t, "the usage", a.show().Usage, talk.Usage{InputTokens: 2 * modeltest.InputTokens, OutputTokens: 2 * modeltest.OutputTokens})
		var own struct{ Plan string }
		a.do("agent.plan", &own)
		equal(t, "the plan", own.Plan, "- [x] look")
		has(t, fmt.Sprint(u.Do(u.Admin, "audit.list", `{"op":"memory.stash"}`)), "actor:"+a.is.Identity, "door:runner")

		asked := last(model)
		equal(t, "the model", asked.Model, modeltest.Model)
		equal(t, "the key", asked.Header.Get("Authorization"), "")
		offered := strings.Join(asked.ToolNames(), " ")
		has(t, offered, "doc_write", "describe", "invoke", "spawn")
		lacks(t, offered, "pattern_promote", "file_read", "shell")
	})
	t.Run("one agent recalls what another remembered, and takes its tag", func(t *testing.T) {
		u.in(t).spawn(`memory_remember {"text":"Allergic to quinces.","subjects":["P-9"]}`).answer()
		a := u.in(t).spawn(`memory_recall {"query":"quince"}`)
		has(t, a.answer(), "Allergic to quinces.")
		equal(t, "its subjects", fmt.Sprint(a.show().Subjects), "[P-9]")
		has(t, strings.Join(last(model).ToolNames(), " "), "memory_remember", "memory_recall")
	})
	t.Run("input with one reading is taken, and a tool that has gone is only refused", func(t *testing.T) {
		a := u.in(t).spawn(`lock_acquire {"paths":"fitted.go","shared":"true"}
			invoke {"operation":"task.add","input":"{\"team\":\"t\",\"type\":\"x\",\"max_attempts\":\"7\"}"}
			call {"operation":"whoami"}`)
		has(t, a.answer(), `"paths":["fitted.go"],"shared":true`, `"max_attempts":7`, "the tool call is now named invoke")
	})
	t.Run("a refusal goes back to the model", func(t *testing.T) {
		a := u.in(t).spawn(`identity_add {"name":"boss","tier":"steward"}
			turn_claim {"backends":["m"]}
			doc_read {"path":"missing.md"}
			memory_stash {"key":
			set_plan {"steps":1}
			file_read {"path":"go.mod"}`)
		has(t, a.answer(), "denied: ", "is not a runner", "For doc.write, use the tool doc_write.", "must be one JSON object", `{"plan":`, `no operation "file_read"`)
		for _, m := range a.log() {
			equal(t, "whether it failed", m.Failed, m.Role == talk.Tool)
		}
	})
	t.Run("a long result is cut, and its subjects are kept", func(t *testing.T) {
		u, people := u.in(t), make([]string, 120)
		for i := range people {
			people[i] = fmt.Sprintf("p-%03d", i)
		}
		u.call("doc.write", fields{"path": "list/a.md", "content": strings.Repeat("é", 100_000), "subjects": people[:60]}, nil)
		u.call("doc.write", fields{"path": "list/b.md", "content": "b", "subjects": people[60:]}, nil)
		a := u.spawn(`doc_list {"path":"list/"}` + "\n" + `doc_read {"path":"list/a.md"}`)
		has(t, a.answer(), "é\n[cut short: ")
		if size := len(last(model).Last().Content); size > 73<<10 {
			t.Errorf("the model was shown %d bytes", size)
		}
		equal(t, "the subjects", fmt.Sprint(a.show().Subjects), fmt.Sprint(people))

		parent := u.spawn(`spawn {"text":"doc_read {\"path\":\"list/b.md\"}"}`)
		parent.answer()
		equal(t, "the subjects that a child read of", fmt.Sprint(parent.show().Subjects), fmt.Sprint(people[60:]))
	})
	t.Run("whatever quotes a subject's data brings the subject", func(t *testing.T) {
		u := u.in(t)
		about := func(subject string, in fields) fields { in["subjects"] = []string{subject}; return in }
		calls := []string{`memory_stash {"key":"k","value":1,"ttl":"never ever","subjects":["a-refused"]}`}
		for _, read := range []string{"agent_chat", "agent_log", "agent_plan", "agent_wait"} {
			u.spawn("whoami", "name", read, "subjects", []string{read}).answer()
			calls = append(calls, fmt.Sprintf(`%s {"session":%[1]q}`, read))
		}
		for _, read := range []string{"doc_diff", "goal_list"} {
			u.call("doc.write", about(read, fields{"path": read + ".md", "content": "- [ ] x"}), nil)
			calls = append(calls, fmt.Sprintf(`%s {"path":"%[1]s.md"}`, read))
		}
		a := u.spawn(strings.Join(calls, "\n"))
		a.answer()
		equal(t, "the subjects", fmt.Sprint(a.show().Subjects), "[a-refused agent_chat agent_log agent_plan agent_wait doc_diff goal_list]")

		u.call("mail.send", about("mailed", fields{"to": "admin", "subject": "s", "body": "b"}), nil)
		u.Want(u.Admin, "queue.list", `{"kind":"mail"}`, `{"items":[{"subjects":["mailed"]}]}`)
	})
	t.Run("no tool runs past the last step, and the agent can go on", func(t *testing.T) {
		a := u.in(t).spawn(`doc_write {"path":"late.md","content":"x"}`, "max_steps", 1)
		has(t, a.outcome().Error, "limit of 1 steps")
		equal(t, "the document", u.Refused(u.token, "doc.read", `{"path":"late.md"}`).Kind, "not_found")
		a.do("agent.set", nil, "max_steps", 2)
		a.do("agent.prompt", nil, "text", "whoami")
		has(t, a.answer(), a.is.Identity)
	})
	t.Run("a generation has none", func(t *testing.T) {
		u.in(t).call("generate", fields{"text": `doc_write {"path":"free.md","content":"x"}`}, nil)
		equal(t, "the tools", len(last(model).Tools), 0)
		equal(t, "the messages", len(last(model).Messages), 1)
		equal(t, "the document", u.Refused(u.token, "doc.read", `{"path":"free.md"}`).Kind, "not_found")
	})
}

func TestAWorkspaceAddsFileToolsAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	model, project := modeltest.Start(t, obey), t.TempDir()
	u := startUser(t, backends("m="+model.URL), func(c *node.Config) { c.Workspaces = []string{project} })
	u.call("lock.acquire", fields{"paths": []string{"held.txt"}}, nil)
	a := u.spawn(`file_write {"path":"notes.txt","content":"one"}
		file_edit {"path":"notes.txt","old":"one","new":"two"}
		file_write {"path":"held.txt","content":"x"}
		file_read ` + fmt.Sprintf(`{"path":%q}`, filepath.Join(u.Config.DataDir, "admin.token")))
	answer := a.answer()
	has(t, answer, "ada")
	lacks(t, answer, u.Admin)
	has(t, strings.Join(last(model).ToolNames(), " "), "file_read", "file_write")
	written, _ := os.ReadFile(filepath.Join(project, "notes.txt"))
	equal(t, "the file", string(written), "two")
	files, _ := os.ReadDir(project)
	equal(t, "the number of files", len(files), 1)

	inside := filepath.Join(project, "notes.txt")
	for _, c := range []node.Config{{DataDir: filepath.Join(project, "data")}, {KeyFile: filepath.Join(project, "key")}, {BackendKeyFiles: []string{"m=" + inside}}, {TLSCert: inside, TLSKey: inside}} {
		c.DataDir, c.Backends, c.Workspaces = cmp.Or(c.DataDir, t.TempDir()), u.Config.Backends, u.Config.Workspaces
		n, err := node.Start(t.Context(), c)
		if err == nil {
			_ = n.Close()
		}
		has(t, fmt.Sprint(err), "would expose")
	}
}

func TestChildrenRunInParallelWhileTheirParentWaits(t *testing.T) {
	t.Parallel()
	for _, slots := range []int32{1, 3} {
		var running, most atomic.Int32
		full := make(chan struct{})
		fill := sync.OnceFunc(func() { close(full) })
		model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
			task := task(r)
			switch {
			case task == "fail":
				return modeltest.Refuse(400, "no")
			case !strings.HasPrefix(task, "part"):
				return obey(r)
			}
			now := running.Add(1)
			defer running.Add(-1)
			if now > slots {
				most.Store(now)
			} else if now == slots {
				fill()
			}
			modeltest.Await(full)(nil, r)
			return modeltest.Say("did " + task)
		})
		u := startUser(t, backends("m="+model.URL), func(c *node.Config) { c.Concurrency = int(slots) })
		a := u.spawn(`spawn {"text":"part 1"}
			spawn {"text":"part 2"}
			spawn {"text":"fail","name":"weak"}
			spawn {"text":"part 3"}
			spawn {"text":"part 4"}`)
		equal(t, "the answer", a.answer(), "did part 1\ndid part 2\nerror: weak failed: the backend m failed: it answered 400: no\ndid part 3\ndid part 4")
		equal(t, "the turns past the limit", most.Load(), 0)
		has(t, model.Requests()[1].Messages[0].Content, "Another agent spawned you")
	}
}

func TestATurnThatIsTakenAwayHangsUpOnItsModel(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if task(r) == "again" {
			return modeltest.Say("back")
		}
		return modeltest.Sequence(modeltest.Words("so far"), modeltest.Await(nil))
	})
	u := startUser(t, backends("m="+model.URL), func(c *node.Config) { c.Concurrency = 1 })
	for failure, interrupt := range map[string]func(agent){
		"stopped by ada": func(a agent) { a.do("agent.ctl", nil, "command", "stop") },
		"its time limit": func(a agent) { a.Clock.Advance(11 * time.Second) },
	} {
		a := u.spawn("go", "timeout", "10s")
		a.awaitChat("assistant: so far")
		equal(t, "the state", a.show().State, talk.Thinking)
		interrupt(a)
		has(t, a.outcome().Error, failure)
		<-last(model).Gone
		a.do("agent.prompt", nil, "text", "again")
		equal(t, "the next answer", a.answer(), "back")
	}
}

func TestCompactReplacesTheHistoryWithASummary(t *testing.T) {
	t.Parallel()
	// Its summary is the distinct words that start with #, and its context holds 9 KiB.
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		var said string
		for _, m := range r.Messages {
			said += m.Content + " "
		}
		switch summarizing := strings.Contains(r.Prompt(), "Summarize"); {
		case r.Model == "mute" && summarizing:
			return modeltest.Say(" ")
		case len(said) > 9<<10:
			return modeltest.Refuse(400, "This model's maximum context length is 2048 tokens.")
		case !summarizing:
			return modeltest.Say("noted")
		}
		return modeltest.Say(strings.Join(slices.DeleteFunc(strings.Fields(said), func(word string) bool { return word[0] != '#' }), " "))
	})
	u := startUser(t, backends("m="+model.URL))
	compact := func(a agent) talk.Status { a.do("agent.ctl", nil, "command", "compact"); return a.outcome() }
	shown := func(a agent) string {
		a.do("agent.prompt", nil, "text", "next")
		a.answer()
		return fmt.Sprint(last(model).Messages[1:])
	}

	a := u.spawn("#one filler", "model", "mute")
	a.answer()
	has(t, compact(a).Error, "summary was empty")
	has(t, shown(a), "filler")

	a.do("agent.set", nil, "model", "")
	compact(a)
	equal(t, "the tools of a compaction", len(last(model).Tools), 0)
	equal(t, "the history", shown(a), "[{user A summary of our conversation so far:\n#one\n\nnext  []}]")

	filler := strings.Repeat("filler ", 1500)
	a.do("agent.prompt", nil, "text", filler+"#two "+filler+"#three")
	has(t, a.outcome().Error, "send compact")
	compact(a)
	has(t, shown(a), "\n#one #two #three\n")
	has(t, a.chat(), "#one filler")
}
