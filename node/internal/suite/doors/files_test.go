package doors_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

func TestSessionsAndAgentsAsFiles(t *testing.T) {
	t.Parallel()
	m, ctx := nodetest.Start(t), t.Context()
	u := newUser(t, m, m.Agent("ann", "contributor"), nil)

	h := u.open("session/new", both)
	u.must(h.WriteAt(ctx, []byte("\uFEFFName = one\r\n\r\npurpose=\"a b\"\r\n"), 0))
	if name, err := drain(ctx, h, 31); name != "one\n" {
		t.Fatal(name, err)
	}
	u.wantList("session/one", "agent ctl env id name")
	u.wantError(u.write("session/new", replacing, "name=one\n"), op.KindConflict, "write: the name one is taken")
	u.wantError(u.write("session/new", replacing, "name=x\n", "colour=red\n"), op.KindInvalid, `write: "colour" is not a key`)
	u.wantError(u.write("session/new", replacing, "name='x\n"), op.KindInvalid, "quotes")
	u.wantList("session", "idx new one")

	u.echo("session/one/agent/new", "name=a model=m\n", "cwd='/my files'")
	u.wantList("session/one", "agent cfg chat ctl env id idlewait log name plan prompt state statewait")
	u.want("session/idx", strings.TrimSpace(u.cat("session/one/id"))+"\t-\t-\t-\t-\tsession/one\n"+
		strings.TrimSpace(u.cat("session/one/agent/a/id"))+"\tidle\t/my files\t-\tm\tsession/one/agent/a\n")
	u.echo("session/one/cfg", strings.Replace(u.cat("session/one/cfg"), "=50", "=7", 1))
	u.must(u.write("session/one/cfg", appending, "model=n\n"))
	u.want("session/one/cfg", "backend=\nmodel=n\ncwd=\"/my files\"\nagent=\nmax_steps=7\ntimeout=30m0s\n")
	u.echo("session/one/cfg", "tools=invoke,memory.recall\n")
	u.want("session/one/cfg", "backend=\nmodel=n\ncwd=\"/my files\"\nagent=\nmax_steps=7\ntimeout=30m0s\ntools=invoke,memory_recall\n")
	u.echo("session/one/cfg", "tools=\n")
	u.want("session/one/cfg", "backend=\nmodel=n\ncwd=\"/my files\"\nagent=\nmax_steps=7\ntimeout=30m0s\n")
	u.echo("session/one/plan", "- [ ] a")
	u.must(u.write("session/one/plan", appending, "- [ ] b\r\n"))
	u.want("session/one/plan", "- [ ] a\n- [ ] b\n")
	u.echo("session/one/env", "A=two words\nexport B=' b'\nC=3\n")
	u.must(u.write("session/one/env", appending, "C\nD=4\n"))
	u.want("session/one/env", "A=two words\nB=\" b\"\nD=4\n")

	u.wantError(u.write("session/one/prompt", replacing, "early\n"), op.KindPrecondition, "--backend")
	answer := startRunner(m)
	prompt := u.open("session/one/prompt", replacing)
	u.echo("session/one/name", "two\n")
	u.echo("session/two/ctl", "rn b\n")
	u.must(u.rename("session/two/agent/b", "session/two/agent/c"))
	u.must(errors.Join(prompt.WriteAt(ctx, []byte("a\n"), 0), prompt.WriteAt(ctx, []byte("b\n"), 2), prompt.Close(ctx)))
	u.want("session/two/agent/c/state", "queued\n")
	answer("ééééééééé")
	if chat := u.cat("session/two/chat"); !strings.HasSuffix(chat, "\nuser: a\nb\nassistant: ééééééééé\n") || int64(len(chat)) != u.node("session/two/chat").Size {
		t.Errorf("the chat is %q", chat)
	}
	u.wantError(u.write("session/two/ctl", replacing, "dance\n"), op.KindInvalid, "write: \"dance\" is not a command")
	u.wantError(u.write("session/two/prompt", replacing, "a", strings.Repeat("b", 1<<20)), op.KindTooLarge, "write: ")
	u.wantError(u.write("session/two/prompt", replacing, "\xff"), op.KindInvalid, "UTF-8")
	u.want("session/two/state", "idle\n")

	bob, eve := newUser(t, m, m.Agent("bob", "contributor"), nil), newUser(t, m, m.Agent("eve", "observer"), nil)
	for _, name := range []string{"prompt", "cfg", "plan", "env"} {
		bob.wantError(bob.write("session/two/"+name, replacing, "a=b\n"), op.KindDenied, "open: ")
	}
	for _, name := range []string{"session/new", "session/two/agent/new", "generate", "doc/a.md"} {
		eve.wantError(eve.write(name, replacing, "name=b\n"), op.KindDenied, "open: ")
	}
	bob.wantError(bob.write("session/two/ctl", replacing, "kill\n"), op.KindDenied, "write: ")
	u.echo("session/two/ctl", "kill\n")
	u.wantList("session", "idx new")

	u.echo("generate", "why?\n")
	answer("because")
	u.want("generate", "because\n")
}

func TestStateWaitStartsFromTheBusyStateThatWasRead(t *testing.T) {
	t.Parallel()
	m, now := nodetest.Start(t), time.Now()
	credits, answer := files.NewCredits(func() time.Time { return now }), startRunner(m)
	u, sameToken := newUser(t, m, m.Admin, credits), newUser(t, m, m.Admin, credits)
	m.Do(m.Admin, "agent.spawn", `{"name":"w","text":"go"}`)
	blocks := func() {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		h := u.open("session/w/statewait", reading)
		var reader sync.WaitGroup
		reader.Go(func() {
			if state, err := drain(ctx, h, 0); !errors.Is(err, context.Canceled) {
				t.Errorf("statewait gave %q, %v", state, err)
			}
		})
		nodetest.Eventually(t, "the read waits", func() bool { return u.waiting.Load() == 1 })
		m.Do(m.Admin, "agent.set", `{"session":"w","model":"m"}`) // changes no state, but gives the read time to return
		cancel()
		reader.Wait()
		nodetest.Eventually(t, "the wait ends", func() bool { return u.waiting.Load() == 0 })
	}

	u.want("session/w/state", "queued\n")
	u.want("session/w/state", "queued\n")
	answer("done")
	u.want("session/w/statewait", "idle\n")
	sameToken.want("session/w/statewait", "idle\n")
	blocks()

	u.echo("session/w/prompt", "again")
	u.want("session/w/state", "queued\n")
	var readers sync.WaitGroup
	for range 20 {
		readers.Go(func() { u.want("session/w/idlewait", "idle\n") })
	}
	answer("done")
	readers.Wait()
	now = now.Add(time.Minute)
	blocks()

	if state, err := drain(t.Context(), u.open("session/w/statewait", files.Flags{Read: true, Peek: true}), 0); state != "" || err != nil {
		t.Errorf("a peek gave %q, %v", state, err)
	}
}

func TestDocumentsAsFiles(t *testing.T) {
	t.Parallel()
	m, ctx := nodetest.Start(t), t.Context()
	u := newUser(t, m, m.Admin, nil)
	_, err := u.node("doc").Mkdir(ctx, "notes")
	u.must(err)
	u.echo("doc/notes/a.md", "one\n")
	u.echo("doc/notes.md")
	u.must(u.write("doc/notes/a.md", appending, "two\n"))
	u.want("doc/notes/a.md", "one\ntwo\n")

	m.Do(m.Admin, "doc.append", `{"path":"notes/a.md","content":"theirs"}`)
	u.wantError(u.write("doc/notes/a.md", replacing, "mine\n"), op.KindConflict, "open: notes/a.md is at version 3")
	u.must(u.write("doc/notes/sedAbc123", files.Flags{Read: true, Write: true, Exclusive: true}, "mine\n"))
	u.wantError(u.rename("doc/notes/sedAbc123", "doc/notes/a.md"), op.KindConflict, "read it again")
	u.want("doc/notes/a.md", "one\ntwo\ntheirs\n")
	u.must(u.rename("doc/notes/a.md", "doc/notes/a.md~"))
	u.must(u.rename("doc/notes/sedAbc123", "doc/notes/a.md"))
	u.want("doc/notes/a.md~", "one\ntwo\ntheirs\n")
	u.want("doc/notes/a.md", "mine\n")

	h := u.open("doc/notes/a.md", replacing)
	m.Do(m.Admin, "doc.append", `{"path":"notes/a.md","content":"meanwhile"}`)
	u.wantError(h.Close(ctx), op.KindConflict, "version")

	u.wantList("doc/notes", "a.md a.md~")
	u.must(u.node("doc/notes").Remove(ctx, "a.md~"))
	u.wantError(u.node("doc/notes").Remove(ctx, "a.md"), op.KindDenied, "history")
	u.wantError(u.node("doc").Remove(ctx, "notes"), op.KindConflict, "not empty")
	u.wantError(u.rename("doc/notes/a.md", "doc/b.md"), op.KindDenied, "cp")
	m.Want(m.Admin, "doc.list", ``, `{"items":[{"path":"notes.md"},{"path":"notes/a.md","version":5}]}`)

	m.Do(m.Agent("ann", "contributor"), "pattern.stage", `{"id":"p","type":"t","name":"Retry","reasoning":"r","confidence":0.9}`)
	u.wantList("pattern", "")
	m.Do(m.Admin, "pattern.promote", `{"id":"p"}`)
	u.wantList("pattern", "p")
	if shown := u.cat("pattern/p"); !strings.Contains(shown, `"name": "Retry"`) {
		t.Error(shown)
	}
	u.wantError(u.write("pattern/p", replacing, "x"), op.KindDenied, "only be read")
}

func TestOpenFilesAreBounded(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, "", nil)
	var last *files.Handle
	for range 4096 {
		last = u.open("session/idx", reading)
	}
	if _, err := u.node("session/idx").Open(t.Context(), reading); !errors.Is(err, files.ErrTooMany) {
		t.Fatal(err)
	}
	last.Discard()
	u.open("session/idx", reading)
}

// A shell ignores what close returns.
func TestNoWriteIsLostInSilence(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	u := newUser(t, m, m.Admin, nil)
	startRunner(m)
	u.echo("session/new", "name=s\n")
	u.wantError(u.write("session/s/prompt", replacing, "to nobody\n"), op.KindDenied, "exactly one agent")
	u.echo("session/s/agent/new", "name=a\n")
	u.wantError(u.write("session/s/agent/a/ctrl", replacing, "stop\n"), op.KindDenied, "open: ")
	for _, name := range []string{"plan.tmp", "plan2", "tmp1"} {
		u.echo("session/s/"+name, name)
		u.must(u.rename("session/s/"+name, "session/s/plan"))
		u.want("session/s/plan", name)
	}
	for _, name := range []string{"session/s/prompt", "session/s/plan", "doc/a.md"} {
		u.wantError(u.write(name, replacing, "a\ncaf", "\xe9\n"), op.KindInvalid, "write: that is not UTF-8")
	}
	for _, setting := range []string{"max_steps=1001", "timeout=2d", "backend=http://x"} {
		u.wantError(u.write("session/s/cfg", replacing, setting+"\n"), op.KindInvalid, "write: ")
	}
	u.echo("session/s/prompt", "a\ncaf\xc3", "\xa9\n")
	var writers sync.WaitGroup
	for range 100 {
		writers.Go(func() { u.echo("session/s/prompt", "more\n") })
	}
	writers.Wait()
	u.wantError(u.write("session/s/prompt", replacing, "too many\n"), op.KindTooLarge, "open: a has 100 prompts")
}

func TestAPollerDoesNotMakeTheLoopSpin(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	u, answer := newUser(t, m, m.Admin, nil), startRunner(m)
	m.Do(m.Admin, "agent.spawn", `{"name":"w","text":"go"}`)
	u.want("session/w/state", "queued\n") // and does not wait
	answer("done")
	u.echo("session/w/prompt", "again")
	u.want("session/w/state", "queued\n")
	var loop sync.WaitGroup
	loop.Go(func() {
		if state := u.cat("session/w/statewait"); state == "queued\n" {
			t.Error("statewait returned with no change")
		}
	})
	nodetest.Eventually(t, "the read waits", func() bool { return u.waiting.Load() == 1 })
	answer("done")
	loop.Wait()
}
