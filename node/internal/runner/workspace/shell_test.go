//go:build unix

package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/runner/workspace"
)

func sh(format string, values ...any) args { return args{"command": fmt.Sprintf(format, values...)} }

// needLandlock skips the test on a kernel that can confine nothing. TestRealShellIsConfined fails there.
func needLandlock(t *testing.T) {
	if workspace.KernelABI < workspace.MinABI {
		t.Skipf("this kernel's Landlock is version %d, and confinement needs %d", workspace.KernelABI, workspace.MinABI)
	}
}

// background starts a command after a process that holds a FIFO open, whose end shows that process gone.
func (b *bench) background(ctx context.Context, holder, then string) (result func() error) {
	pipe := b.dir + "/docs/pipe"
	_ = os.Remove(pipe)
	_ = os.Remove(b.dir + "/docs/ready")
	check(b.T, syscall.Mkfifo(pipe, 0o600))
	held, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(b.T, err)
	done := make(chan error, 1)
	go func() {
		_, err := b.try(ctx, b.turn, "shell", sh("exec 5>docs/pipe; %s; : >docs/ready; %s", holder, then))
		done <- err
	}()
	nodetest.Eventually(b.T, "the command to start", func() bool {
		_, err := os.Stat(b.dir + "/docs/ready")
		return err == nil
	})
	return func() error {
		defer held.Close()
		err := <-done
		nodetest.Eventually(b.T, "its processes to end", func() bool {
			_, err := held.Read(make([]byte, 1))
			return errors.Is(err, io.EOF)
		})
		return err
	}
}

func TestShellRunsCommands(t *testing.T) {
	for name, abi := range map[string]int{"kernel": workspace.KernelABI, "unconfined": 0} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, abi)
			ctx, cancel := context.WithCancel(t.Context())
			result := b.background(ctx, "{ sleep 100 & }", "wait")
			cancel()
			if err := result(); !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled command: %v", err)
			}
			check(t, b.background(t.Context(), "{ sleep 100 & }", "true")())

			b.turn.Cwd, b.turn.Env = "src", map[string]string{"WORD": "it's\n$HOME `id`"}
			if got := b.want("shell", sh(`cat; cat a.go; echo "$WORD" >/dev/stderr; wait; exit 3`), ""); got != "package a\nit's\n$HOME `id`\n[exit status 3]" {
				t.Errorf("got %q", got)
			}
			b.want("shell", sh("env | cut -d= -f1 | grep -E '^[A-Z]+$' | grep -Ev 'PWD|SHLVL' | sort | xargs echo ="), "= HOME LANG PATH TMPDIR WORD\n")
			temp := b.want("shell", sh(`echo x >$TMPDIR/x && mv $TMPDIR/x ../docs/x && printf %%s $TMPDIR`), "folkmoot-shell-")
			if _, err := os.Stat(temp); err == nil {
				t.Errorf("%s was left", temp)
			}
			b.holds("docs/x", "x\n")
			if got := b.want("shell", sh("seq 100000"), "bytes left out]"); len(got) > 66_000 || !strings.HasSuffix(got, "\n100000\n") {
				t.Errorf("long output came as %d bytes", len(got))
			}
			b.refused("shell", args{"command": "sleep 100", "timeout": 1}, "timeout of 1 s")
			b.refused("shell", args{"command": "true", "timeout": 601}, "600")
			b.turn.Env = map[string]string{"A B": "x"}
			b.refused("shell", sh("true"), `"A B"`)
		})
	}
}

func TestNoShellIsOfferedUnaskedWhereNothingConfines(t *testing.T) {
	b := newBench(t, 0)
	var err error
	b.w.Close()
	b.w, err = workspace.OpenWithABI(workspace.Config{Dirs: []string{b.dir}}, 0)
	check(t, err)
	b.refused("shell", sh("true"), "there is no tool shell")
}

func TestShellIsConfined(t *testing.T) {
	needLandlock(t)
	for name, abi := range map[string]int{"kernel": workspace.KernelABI, "oldest": workspace.MinABI} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, abi)
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			check(t, err)
			defer listener.Close()
			for _, command := range []string{
				"cat ../data/key", "ls ../data", "echo x >../data/key", "truncate -s0 ../data/key", "rm ../data/key", "touch ../new",
				"ln -s ../data/key link; cat link", "bash -c 'ulimit -x 5'",
				fmt.Sprintf("cat /proc/%d/environ", os.Getpid()),
				fmt.Sprintf("bash -c ': </dev/tcp/127.0.0.1/%d'", listener.Addr().(*net.TCPAddr).Port),
			} {
				b.want("shell", sh("%s", command), "Permission denied")
			}
			b.want("shell", sh("ln ../data/key hard"), "[exit status 1]")
			b.want("shell", args{"command": "touch $TMPDIR/x && echo x >src/a.go", "read_only": true}, "src/a.go: Permission denied")
			if abi >= 6 {
				b.want("shell", sh("kill -0 %d", os.Getpid()), "not permitted")
			}
			check(t, b.background(t.Context(), "setsid -w sh -c 'sleep 100 &'", "true")())
			b.holds("../data/key", "sesame") // which also shows that this process is as free as before
		})
	}
}

func TestShellRespectsLocks(t *testing.T) {
	needLandlock(t)
	b := newBench(t, workspace.KernelABI)
	b.put("src/b.go", "")
	b.m.Do(b.ann, "lock.acquire", `{"paths":["docs/**"]}`)
	result := b.background(t.Context(), "{ sleep 100 & }", "wait")
	b.m.Do(b.bob, "lock.acquire", `{"paths":["src/a.go","repo/src/new.go"]}`)
	if err := result(); err == nil || !strings.Contains(err.Error(), "has been locked: bob holds src/a.go") {
		t.Errorf("a command under a new lock: %v", err)
	}
	for _, command := range []string{"echo x >src/a.go", "rm src/a.go", "mv src lib", "mv src/b.go src/a.go", "touch src/new.go", "ln src/a.go docs/hard", "ln -s ../src/a.go docs/soft; echo x >docs/soft"} {
		b.want("shell", sh("%s", command), "bob holds src/a.go")
	}
	b.want("shell", sh("cat src/a.go >src/b.go && mkdir docs/new && mv docs/a.md docs/new"), "[no output]")
	b.turn = b.as(b.m.Agent("eye", "observer"))
	b.want("shell", sh("echo x >src/b.go"), "Permission denied")
	b.holds("src/a.go", "package a\n")
	b.holds("src/b.go", "package a\n")
}

func TestShellReadsALockAsTheServerDoes(t *testing.T) {
	needLandlock(t)
	b := newBench(t, workspace.KernelABI)
	b.put("web/[slug]/page.tsx", "")
	b.put("LICENSE", "")
	b.m.Do(b.bob, "lock.acquire", `{"paths":["src","DOCS/A.md","web/[slug]/page.tsx","**/*.py"]}`)
	for _, file := range []string{"src/a.go", "docs/a.md", "web/[slug]/page.tsx"} {
		b.want("shell", sh("echo x >'%s'", file), "Permission denied")
	}
	b.want("shell", sh("echo x >LICENSE"), "[no output]")
}

func TestAnUnconfinedShellWaitsForOthersLocks(t *testing.T) {
	b := newBench(t, 0)
	b.m.Do(b.ann, "lock.acquire", `{"paths":["docs/**"]}`)
	b.want("shell", sh("echo hello"), "hello")
	b.refused("shell", args{"command": "true", "read_only": true}, "not confined")
	b.m.Do(b.bob, "lock.acquire", `{"paths":["src/**"]}`)
	b.refused("shell", sh("echo x >src/a.go"), "bob holds src/**")
	b.holds("src/a.go", "package a\n")
}
