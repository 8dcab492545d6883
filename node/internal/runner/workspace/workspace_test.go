//go:build unix

package workspace_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/runner/workspace"
)

type args = map[string]any

// bench is a workspace named repo, a secret beside it, and the agent ann at work there.
type bench struct {
	*testing.T
	m           *nodetest.Member
	w           *workspace.Workspace
	dir, secret string
	ann, bob    string
	turn        workspace.Turn
}

var check = nodetest.Must

func newBench(t *testing.T, abi int) *bench {
	t.Parallel()
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	b := &bench{T: t, m: nodetest.Start(t), dir: filepath.Join(top, "repo"), secret: filepath.Join(top, "data", "key")}
	b.put("../data/key", "sesame")
	b.put("src/a.go", "package a\n")
	b.put("docs/a.md", "one\n")
	b.w, err = workspace.OpenWithABI(workspace.Config{Dirs: []string{b.dir}, Forbidden: []string{filepath.Dir(b.secret)}, UnconfinedShell: true}, abi)
	check(t, err)
	t.Cleanup(func() { b.w.Close() })
	b.ann, b.bob = b.m.Agent("ann", "contributor"), b.m.Agent("bob", "contributor")
	b.turn = b.as(b.ann)
	return b
}

func (b *bench) as(token string) workspace.Turn {
	return workspace.Turn{Call: func(_ context.Context, operation string, in, out any) error {
		input, _ := json.Marshal(in)
		result, err := b.m.Post(token, operation, string(input))
		if err != nil {
			return err
		}
		return json.Unmarshal(result, out)
	}}
}

func (b *bench) put(name, text string) {
	path := filepath.Join(b.dir, name)
	check(b.T, os.MkdirAll(filepath.Dir(path), 0o755))
	check(b.T, os.WriteFile(path, []byte(text), 0o644))
}

func (b *bench) holds(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(filepath.Join(b.dir, name)); err != nil || string(got) != want {
		b.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (b *bench) try(ctx context.Context, turn workspace.Turn, name string, in args) (string, error) {
	arguments, _ := json.Marshal(in)
	for _, tool := range b.w.Tools() {
		if tool.Name == name {
			return tool.Run(ctx, turn, arguments)
		}
	}
	return "", fmt.Errorf("there is no tool %s", name)
}

func (b *bench) want(name string, in args, words string) string {
	b.Helper()
	got, err := b.try(b.Context(), b.turn, name, in)
	if err != nil || !strings.Contains(got, words) {
		b.Errorf("%s %.200v: got %.500q, %v; want %q", name, in, got, err, words)
	}
	return got
}

func (b *bench) refused(name string, in args, words string) {
	b.Helper()
	if got, err := b.try(b.Context(), b.turn, name, in); err == nil || !strings.Contains(err.Error(), words) {
		b.Errorf("%s %.200v: got %.500q, %v; want the error %q", name, in, got, err, words)
	}
}

func TestOpenRefusesWhatWouldExposeASecret(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	repo, data := filepath.Join(top, "repo"), filepath.Join(top, "data")
	check(t, os.MkdirAll(repo+"/sub", 0o755))
	check(t, os.MkdirAll(data+"/sub", 0o755))
	check(t, os.Symlink(repo+"/sub", top+"/in"))
	check(t, os.Symlink(data, repo+"/out"))
	for _, c := range []struct {
		dirs          []string
		secret, words string
	}{
		{[]string{top}, data, "would expose"},
		{[]string{data + "/sub"}, data, "would expose"},
		{[]string{repo}, repo + "/not/yet", "would expose"},
		{[]string{repo}, top + "/in/token", "would expose"},
		{[]string{repo}, repo + "/out", "would expose"},
		{[]string{"/"}, "", "would expose"},
		{[]string{repo}, "/usr/local/var/folkmoot", "shell may read /usr"},
		{[]string{repo, repo + "/sub"}, data, "inside the other"},
		{[]string{top + "/typo"}, data, "not a folder"},
		{[]string{""}, data, "no name"},
	} {
		_, err := workspace.OpenWithABI(workspace.Config{Dirs: c.dirs, Forbidden: []string{c.secret}}, workspace.MinABI)
		if err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%v: got %v", c, err)
		}
	}
	for abi, tools := range map[int]int{0: 4, workspace.MinABI - 1: 4, workspace.MinABI: 5} {
		w, err := workspace.OpenWithABI(workspace.Config{Dirs: []string{repo, repo + "/"}, Forbidden: []string{data, repo + "2", "/etc/folkmoot/key"}}, abi)
		check(t, err)
		if got := len(w.Tools()); got != tools {
			t.Errorf("Landlock %d has %d tools, want %d", abi, got, tools)
		}
		w.Close()
	}
	w, err := workspace.Open(workspace.Config{})
	check(t, err)
	if _, err := w.Dir(""); err == nil || len(w.Tools()) > 0 {
		t.Error("there are tools or a directory without a workspace")
	}
}

func TestFileToolsReadAndChangeFiles(t *testing.T) {
	b := newBench(t, 0)
	b.want("file_write", args{"path": "new/[id]{,}*.ts", "content": "a\nb\nb\n"}, "wrote 6 bytes")
	b.want("file_read", args{"path": b.dir + "/new/[id]{,}*.ts", "offset": 2, "limit": 1}, "b\n[there is more: go on with offset 3]")
	b.want("file_list", args{"path": nil}, "docs/\nnew/\nsrc/\n")
	b.turn.Cwd = "src"
	b.want("file_list", nil, "a.go\t10\n")

	b.put("src/run.bat", "\uFEFFone\r\ntwo\r\ntwo\r\n")
	check(t, os.Chmod(b.dir+"/src/run.bat", 0o750))
	b.refused("file_edit", args{"path": "run.bat", "old": "two", "new": "2"}, "2 times")
	b.refused("file_edit", args{"path": "run.bat", "old": "six", "new": "6"}, "does not hold")
	b.refused("file_write", args{"path": "run.bat"}, "content")
	b.want("file_edit", args{"path": "run.bat", "old": "one\ntwo", "new": "1\n2"}, "wrote")
	b.holds("src/run.bat", "\uFEFF1\r\n2\r\ntwo\r\n")
	if info, _ := os.Stat(b.dir + "/src/run.bat"); info.Mode() != 0o750 {
		t.Errorf("the mode became %v", info.Mode())
	}

	b.put("src/long", strings.Repeat("x", 100_000)+"\nend\n")
	b.want("file_read", args{"path": "long"}, "[line 1 is cut: it has 100001 bytes]\n[there is more: go on with offset 2]")
	b.refused("file_read", args{"path": "long", "offset": 3}, "past the last line")
	b.refused("file_edit", args{"path": "long", "old": "x", "new": strings.Repeat("y", 200), "all": true}, "16 MiB")
	check(t, os.Truncate(b.dir+"/src/long", 1<<30))
	b.refused("file_read", args{"path": "long"}, "16 MiB")

	check(t, syscall.Mkfifo(b.dir+"/src/pipe", 0o600))
	b.refused("file_read", args{"path": "pipe"}, "not an ordinary file")
	b.refused("file_write", args{"path": "pipe", "content": "x"}, "not an ordinary file")
	b.refused("file_list", args{"path": "pipe"}, "not a directory")
	b.m.Want(b.ann, "lock.list", "", `{"items":[]}`)
}

func TestFileToolsStayInTheWorkspace(t *testing.T) {
	b := newBench(t, 0)
	check(t, os.Symlink("../data", b.dir+"/out"))
	check(t, os.Symlink("../data/new", b.dir+"/broken"))
	for _, path := range []string{"../data/key", b.secret, "out/key", "out/new", "../repo2/x"} {
		b.refused("file_read", args{"path": path}, "outside the workspaces")
		b.refused("file_write", args{"path": path, "content": "x"}, "outside the workspaces")
	}
	b.refused("file_write", args{"path": "broken", "content": "x"}, "not an ordinary file")
	b.turn.Cwd = "out"
	b.refused("file_list", nil, "outside the workspaces")
	b.holds("../data/key", "sesame")
}

func TestWritesRespectLocks(t *testing.T) {
	b := newBench(t, 0)
	check(t, os.Symlink(b.dir+"/src", b.dir+"/alias"))
	for _, glob := range []string{"src/**", "repo/src/a.go", b.dir + "/src/*.go"} {
		id := b.m.Do(b.bob, "lock.acquire", fmt.Sprintf(`{"paths":[%q],"shared":true}`, glob))["id"]
		b.refused("file_write", args{"path": "src/a.go", "content": "x"}, "bob holds")
		b.refused("file_edit", args{"path": "alias/a.go", "old": "package", "new": "x"}, "bob holds")
		b.want("file_read", args{"path": "alias/a.go"}, "package a")
		b.m.Do(b.bob, "lock.release", fmt.Sprintf(`{"id":%q}`, id))
	}
	b.m.Do(b.ann, "lock.acquire", `{"paths":["src/**"]}`)
	b.want("file_write", args{"path": "src/a.go", "content": "mine"}, "wrote")
	b.m.Do(b.bob, "lock.acquire", `{"paths":["repo/**"]}`)
	b.refused("file_write", args{"path": "src/a.go", "content": "x"}, "bob holds")
	b.turn = b.as(b.m.Agent("eye", "observer"))
	b.refused("file_write", args{"path": "x", "content": "x"}, "contributor")
	b.holds("src/a.go", "mine")
}

func TestEditsFromTwoRunnersLoseNothing(t *testing.T) {
	b := newBench(t, 0)
	second := *b
	var err error
	second.w, err = workspace.Open(workspace.Config{Dirs: []string{b.dir}})
	check(t, err)
	defer second.w.Close()
	second.turn = b.as(b.bob)
	var edits sync.WaitGroup
	for range 4 {
		for _, runner := range []*bench{b, &second} {
			edits.Go(func() { runner.want("file_edit", args{"path": "docs/a.md", "old": "one", "new": "one+"}, "wrote") })
		}
	}
	edits.Wait()
	b.holds("docs/a.md", "one++++++++\n")
}
