//go:build unix

package team_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"folkmoot/node"
)

func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestACommandAsBackend(t *testing.T) {
	t.Setenv("FOLKMOOT_JOIN", "a-secret-invite")
	t.Setenv("OPENAI_API_KEY", "a-secret-key")
	t.Setenv("FOLKMOOT_TOKEN", "a-secret-token")
	project, _ := filepath.EvalSymlinks(t.TempDir())
	u := startUser(t, backends("echo=exec:cat", `sh=exec:eval "$(tail -n 1 | sed 's/^user: //')"`, "deaf=EXEC: echo heard"),
		func(c *node.Config) { c.BackendModels, c.Workspaces = []string{"sh=usual"}, []string{project} })
	u.Do(u.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	run := func(t *testing.T, line string) agent { return u.in(t).spawn(line, "backend", "sh") }

	t.Run("gets the conversation as text, after the profile and the plan", func(t *testing.T) {
		u := u.in(t)
		u.call("doc.write", fields{"path": "agents/terse.md", "content": "Be terse.\n", "subjects": []string{"p-1"}}, nil)
		a := u.spawn("one", "profile", "terse", "backend", "deaf", "name", "scribe")
		a.answer()
		a.do("agent.set", nil, "backend", "echo", "plan", "- [ ] count")
		a.do("agent.prompt", nil, "text", "two")
		equal(t, "its input", a.answer(), "system: You are scribe, an agent in the Folkmoot session scribe. Others know you as "+a.is.Identity+
			".\n\nBe terse.\n\nYour plan:\n- [ ] count\nuser: one\nassistant: heard\nuser: two\n")
		equal(t, "its subjects", fmt.Sprint(a.show().Subjects), "[p-1]")
	})
	t.Run("generates with no system prompt and no token", func(t *testing.T) {
		var out struct{ Text string }
		u.in(t).call("generate", fields{"text": "hello"}, &out)
		equal(t, "its input", out.Text, "user: hello\n")
		u.in(t).call("generate", fields{"text": `echo "[$FOLKMOOT_TOKEN]"`, "backend": "sh"}, &out)
		equal(t, "its token", out.Text, "[]\n")
	})
	t.Run("need not read its input", func(t *testing.T) {
		equal(t, "the answer", u.in(t).spawn(strings.Repeat("long ", 50_000), "backend", "deaf").answer(), "heard\n")
	})
	t.Run("inherits no secret, and has the agent's token for the turn", func(t *testing.T) {
		u, gate := u.in(t), fifo(t)
		u.call("session.create", fields{"name": "ward"}, nil)
		u.call("session.setenv", fields{"session": "ward", "variables": []string{"LD_PRELOAD=x.so"}}, nil)
		a := agent{user: u}
		u.call("agent.create", fields{"session": "ward", "name": "nurse", "backend": "sh", "cwd": "/"}, &a.is)
		a.do("agent.prompt", nil, "text", `env; printf %s "$FOLKMOOT_TOKEN" >`+gate+`.token; echo "in $(pwd)."; cat `+gate)
		a.awaitChat(".\n")
		here, _ := os.Getwd()
		chat := a.chat()
		has(t, chat, "SESSION_LD_PRELOAD=x.so\n", "FOLKMOOT_URL="+u.URL()+"\n", "FOLKMOOT_AGENT=nurse\n", "FOLKMOOT_SESSION=ward\n", "FOLKMOOT_MODEL=usual\n", "FOLKMOOT_CWD=/\n", "in "+here+".")
		kept, _ := os.ReadFile(gate + ".token")
		token := string(kept)
		lacks(t, chat, "a-secret", "\nLD_PRELOAD", u.Admin, u.token, token)
		equal(t, "its identity", u.Do(token, "whoami", "")["name"], any(a.is.Identity))
		release(t, gate)
		a.answer()
		equal(t, "its token after the turn", u.Refused(token, "whoami", "").Kind, "unauthenticated")
	})
	t.Run("does not show its token by accident", func(t *testing.T) {
		gate := fifo(t)
		a := run(t, `printf 'is fm_'; cat `+gate+`; printf '%s fm' "${FOLKMOOT_TOKEN#fm_}"`)
		a.awaitChat("assistant: is ")
		release(t, gate)
		equal(t, "the answer", a.answer(), "is [token] fm")
		has(t, run(t, `set -x; false "$FOLKMOOT_TOKEN"`).outcome().Error, "false [token]")
	})
	t.Run("starts in a cwd that is inside a workspace", func(t *testing.T) {
		equal(t, "its folder", u.in(t).spawn("pwd", "backend", "sh", "cwd", ".").answer(), project+"\n")
	})
	t.Run("streams whole characters", func(t *testing.T) {
		gate := fifo(t)
		a := run(t, `printf 'caf\303'; cat `+gate+`; printf '\251 \377\303'`)
		a.awaitChat("assistant: caf")
		release(t, gate)
		equal(t, "the answer", a.answer(), "café \uFFFD\uFFFD")
		has(t, a.chat(), "\nassistant: café \uFFFD\uFFFD\n")
	})
	t.Run("fails the turn with the end of its complaints", func(t *testing.T) {
		failure := run(t, `(echo first; seq 2000; echo no such model) >&2; exit 3`).outcome().Error
		has(t, failure, "the backend sh failed", "exit status 3", "no such model")
		lacks(t, failure, "first")
	})
	t.Run("cannot write without end", func(t *testing.T) {
		has(t, run(t, "yes").outcome().Error, "passed 1 MiB")
	})
	for _, command := range []string{"stop", "kill"} {
		t.Run("ends with its children at "+command, func(t *testing.T) {
			pipe := fifo(t)
			a := run(t, "sleep 600 >"+pipe+" & wait")
			held, err := os.Open(pipe) // opens once the child has it, and ends once the child is gone
			if err != nil {
				t.Fatal(err)
			}
			defer held.Close()
			a.do("agent.ctl", nil, "command", command)
			if _, err := io.ReadAll(held); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func release(t *testing.T, gate string) {
	if err := os.WriteFile(gate, nil, 0); err != nil {
		t.Fatal(err)
	}
}
