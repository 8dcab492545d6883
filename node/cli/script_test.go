package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"folkmoot/node"
	"folkmoot/node/cli"
	"folkmoot/node/internal/nodetest"
)

// programs are on the PATH of all tests.
var programs = map[string]func(){"folkmoot": folkmoot, "subagent_spawn": folkmoot}

func folkmoot() { os.Exit(cli.Main(os.Args[1:])) }

func TestMain(m *testing.M) { testscript.Main(m, programs) }

// pathWithBuilt is a PATH that starts with the program as it is shipped. Scripts and the manual start it
// a thousand times, which takes minutes under the race detector. Their members still run under that.
var pathWithBuilt = sync.OnceValues(func() (string, error) {
	own, err := exec.LookPath("folkmoot")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(filepath.Dir(own), "built") // which testscript removes
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", filepath.Join(dir, "folkmoot"), "folkmoot/cmd/folkmoot")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return dir + string(os.PathListSeparator) + os.Getenv("PATH"), os.Symlink("folkmoot", filepath.Join(dir, "subagent_spawn"))
})

// environment is that of a new user, who is m's admin. Any member that they start takes free ports.
func environment(m *nodetest.Member, home string) []string {
	return []string{
		"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, ".config"), "XDG_DATA_HOME=" + filepath.Join(home, ".local", "share"),
		"FOLKMOOT_URL=" + m.URL(), "FOLKMOOT_TOKEN=" + m.Admin,
		"FOLKMOOT_REDIS_ADDR=127.0.0.1:0", "FOLKMOOT_HTTP_ADDR=127.0.0.1:0", "FOLKMOOT_RAFT_ADDR=127.0.0.1:0",
		"GORACE=atexit_sleep_ms=0",
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			path, err := pathWithBuilt()
			if err != nil {
				return err
			}
			env.Setenv("PATH", path)
			m := nodetest.Start(env.T().(testing.TB), func(c *node.Config) {
				c.HTTPHosts, c.MaxValueSize = []string{"0.0.0.0"}, 1<<20
			})
			env.Vars = append(env.Vars, environment(m, env.WorkDir)...)
			env.Values[testKey{}] = env.T()
			env.Setenv("DATA", m.Config.DataDir)
			env.Setenv("PORT", m.URL()[strings.LastIndex(m.URL(), ":")+1:])
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// await FILE TEXT waits until a background process has written the text.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				nodetest.Eventually(ts.Value(testKey{}).(testing.TB), args[0]+" holds "+args[1], func() bool {
					text, _ := os.ReadFile(ts.MkAbs(args[0]))
					return strings.Contains(string(text), args[1])
				})
			},
			// capture NAME keeps the last command's output in a variable.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
		},
	})
}

type testKey struct{}
