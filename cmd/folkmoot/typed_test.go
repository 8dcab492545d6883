//go:build real

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"folkmoot/cmd/internal/process"
)

// typedClient is how a user of one language installs the client, checks programs and runs them.
type typedClient struct {
	language, extension string
	install             string // a script, in which $1 is the folder of packages
	typeCheck           string // a script, which is given the programs
	command             func(dir, program string) []string

	dir string // outside the checkout
}

var typedClients = []typedClient{{
	language: "python", extension: ".py",
	install: `python3 -m venv --without-pip venv
		python3 -m pip --python venv/bin/python install --quiet --no-index "$1"/folkmoot-1.2.3-py3-none-any.whl
		venv/bin/python - <<-'END'
			import base64, hashlib, importlib.metadata
			package = importlib.metadata.distribution("folkmoot")
			assert package.version == "1.2.3" and not package.requires and "License" not in package.metadata
			for file in filter(lambda file: file.hash, package.files):
			    assert base64.urlsafe_b64decode(file.hash.value + "=") == hashlib.sha256(file.read_binary()).digest(), file
		END`,
	typeCheck: `mypy --strict --python-executable venv/bin/python "$@"`,
	command: func(dir, program string) []string {
		return []string{dir + "/venv/bin/python", dir + "/" + program + ".py"}
	},
}, {
	language: "typescript", extension: ".ts",
	install: `echo '{"type": "module"}' > package.json
		npm install --offline --no-audit --no-fund --cache cache "$1"/folkmoot-1.2.3-npm.tgz
		npm list | grep folkmoot@1.2.3`,
	typeCheck: `"$NODE_PATH"/.bin/tsc --strict --module node16 --target es2022 --lib es2023 \
		--typeRoots "$NODE_PATH/@types" --types node "$@"`,
	command: func(dir, program string) []string { return []string{"node", dir + "/" + program + ".js"} },
}}

func TestRealTypedClients(t *testing.T) {
	packages := filepath.Join(t.TempDir(), "dist")
	if out, err := exec.CommandContext(t.Context(), "go", "-C", "../../packaging/mkdist", "run", "-trimpath", ".",
		"-source", "../..", "-out", packages, "-version", "v1.2.3", "-date", "1900000000").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, c := range typedClients {
		t.Run(c.language, func(t *testing.T) {
			t.Parallel()
			c.dir = t.TempDir()
			if out, err := c.shell(t, c.install, packages); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			examples := c.checkTypes(t)
			t.Run("guide", func(t *testing.T) { c.runGuide(t, examples) })
			t.Run("leases", c.keepLeases)
			t.Run("failover", c.surviveTheLeader)
			t.Run("retries", c.retryWhatIsSafe)
			t.Run("unrenewed", c.loseALeaseThatCannotBeRenewed)
			t.Run("TLS", c.protectTheToken)
		})
	}
}

func (c typedClient) shell(t *testing.T, script string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-ec", script, "bash"}, args...)...)
	cmd.Dir = c.dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// run runs a program with settings such as "FOLKMOOT_URL=…", and returns what it printed.
func (c typedClient) run(t *testing.T, members process.Cluster, settings []string, program string, args ...string) string {
	t.Helper()
	return runClient(t, members, "", slices.Concat([]string{"env"}, settings, c.command(c.dir, program), args)...)
}

func asAdmin(members ...*process.Member) []string {
	var urls []string
	for _, m := range members {
		urls = append(urls, m.URL())
	}
	return []string{"FOLKMOOT_URL=" + strings.Join(urls, ","), "FOLKMOOT_TOKEN=" + members[0].Token}
}

// checkTypes has the checker judge the test programs and the guide's examples in one run, which also compiles TypeScript.
// It returns what each example must print, which is the text block after it.
func (c typedClient) checkTypes(t *testing.T) (outputs []string) {
	check(t, os.CopyFS(c.dir, os.DirFS("testdata/typed")))
	page, err := os.ReadFile("../../docs/" + c.language + ".md")
	check(t, err)
	programs := []string{"user" + c.extension, "wrong" + c.extension}
	for i, example := range regexp.MustCompile("(?s)```"+c.language+"\n(.*?)```\\s*(?:```text\n(.*?)```)?").FindAllSubmatch(page, -1) {
		name := fmt.Sprint("example", i, c.extension)
		check(t, os.WriteFile(filepath.Join(c.dir, name), example[1], 0o600))
		programs, outputs = append(programs, name), append(outputs, string(example[2]))
	}
	wrong, err := os.ReadFile(filepath.Join(c.dir, programs[1]))
	check(t, err)
	var marked, refused []string
	for i, line := range strings.Split(string(wrong), "\n") {
		if strings.HasSuffix(line, " wrong") {
			marked = append(marked, fmt.Sprint(programs[1], ":", i+1))
		}
	}
	out, err := c.shell(t, c.typeCheck, programs...)
	for _, found := range regexp.MustCompile(`(?m)^([^\s:(]+)[:(](\d+)\S* error`).FindAllStringSubmatch(out, -1) {
		refused = append(refused, found[1]+":"+found[2])
	}
	if err == nil || !slices.Equal(slices.Compact(refused), marked) {
		t.Fatalf("the checker should have refused just %v:\n%s", marked, out)
	}
	return outputs
}

func (c typedClient) runGuide(t *testing.T, outputs []string) {
	if len(outputs) == 0 {
		t.Fatal("the guide has no example")
	}
	cluster, _, _ := startCluster(t, 1)
	for i, want := range outputs {
		same(t, fmt.Sprint("example ", i), c.run(t, cluster, asAdmin(cluster...), fmt.Sprint("example", i)), want)
	}
}

func (c typedClient) keepLeases(t *testing.T) {
	cluster, _, _ := startCluster(t, 1)
	got := c.run(t, cluster, asAdmin(cluster...), "user", "leases")
	want := regexp.MustCompile(`^a rival got 0
renewed completed 1 - - 0
explicit completed 1 fine - 0
ValueError: about a patient
raised pending 1 - the worker raised ValueError 0
KeyboardInterrupt: stop
interrupted pending 0 - - 0
hopeless dead 1 - no such file 0
oversized pending 1 - the worker's outcome was not accepted 0
LeaseLostError: the lease on task_7 is lost: .*cancelled.*
NoTaskError: the team idle has no task for you
t0 t1 t2 t3 t4
s0 s1 s2 s3 s4
large whole
rotated app
$`)
	if !want.MatchString(got) {
		t.Errorf("it printed:\n%s", got)
	}
}

func (c typedClient) surviveTheLeader(t *testing.T) {
	const tasks = 40
	cluster, leader, followers := startCluster(t, 3)
	for i := range tasks {
		input := map[string]any{"team": "race", "type": "count"}
		if i == tasks/3 {
			input["context"] = "kill"
		}
		check(t, leader.Call(t.Context(), "task.add", input, nil))
	}
	printed := c.run(t, cluster, asAdmin(leader, followers[0], followers[1]), "user", "work", leader.RedisAddr)
	if leader.Ready(t.Context()) == nil {
		t.Error("the leader was not killed")
	}
	results := everyItem[struct {
		ID, Result string
		Attempts   int
	}](t, followers[0], "task.results", map[string]any{"team": "race"})
	for _, r := range results {
		if done := strings.Count(printed, "did "+r.ID+"\n"); done != 1 || r.Attempts != 1 || r.Result != r.ID {
			t.Errorf("%+v was done %d times", r, done)
		}
	}
	if len(results) != tasks || strings.Count(printed, "\n") != tasks+1 {
		t.Errorf("%d tasks gave %d results:\n%s", tasks, len(results), printed)
	}
	same(t, "locks left", len(everyItem[struct{}](t, followers[0], "lock.list", map[string]any{})), 0)
}

func (c typedClient) protectTheToken(t *testing.T) {
	plain, _, _ := startCluster(t, 1)
	m, err := process.NewMember(program, t.TempDir(), "m1")
	check(t, err)
	check(t, m.Launch("--tls-name", "127.0.0.1"))
	t.Cleanup(m.Kill)
	secure := func(m *process.Member) string { return strings.Replace(m.URL(), "http:", "https:", 1) }
	authority, tokenFile := filepath.Join(m.DataDir(), "ca.pem"), filepath.Join(m.DataDir(), "admin.token")
	check(t, m.Until(t.Context(), func(ctx context.Context) error {
		return exec.CommandContext(ctx, program, "whoami", "--url", secure(m), "--ca-file", authority, "--token-file", tokenFile).Run()
	}))
	token, err := os.ReadFile(tokenFile)
	check(t, err)
	for _, try := range []struct{ url, authority, want string }{
		{secure(m), authority, `^ok .*"name":"admin"`},
		{secure(m), "", `^UnavailableError: the certificate of \S+ was refused`},
		{m.URL(), "", `^InvalidError: \S+ speaks TLS`},
		{secure(plain[0]), authority, `^UnavailableError: \S+ does not speak TLS`},
	} {
		settings := []string{"FOLKMOOT_URL=" + try.url, "FOLKMOOT_CA_FILE=" + try.authority, "FOLKMOOT_TOKEN=" + string(token)}
		matches(t, c.run(t, plain, settings, "user", "call", "whoami", "{}"), try.want)
	}
	// This mode only makes a client, and opens no connection.
	matches(t, c.run(t, plain, nil, "user", "configure", "http://m1.example"), `would carry the token in plaintext`)
	matches(t, c.run(t, plain, nil, "user", "configure", "http://:secret@localhost"), `such as \S+ with no token in it\n$`)
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("%q does not match %s", text, pattern)
	}
}
