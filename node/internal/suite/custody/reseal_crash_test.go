package custody_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

const (
	dirVariable  = "RESEAL_TEST_DIR"
	stepVariable = "RESEAL_TEST_STEP"
	midCopy      = "part of the store"
)

// rotateAndDie is a member in a process of its own, which is killed once it has finished a step.
func rotateAndDie(dir, step string) error {
	die := func() {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	logger := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == "finished" && (a.Value.String() == step || step == midCopy && a.Value.String() == "store") {
				die()
			}
			return a
		},
	}))
	ctx := context.Background()
	n, err := node.Start(ctx, node.Config{DataDir: dir, Name: "m1", Logger: logger, Clock: &nodetest.Clock{}})
	if err != nil {
		return err
	}
	token, _ := os.ReadFile(filepath.Join(dir, "admin.token"))
	if err := n.Call(ctx, strings.TrimSpace(string(token)), "key.rotate", nil, nil); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(100 * time.Microsecond) {
		if _, err := os.Stat(filepath.Join(dir, "store.db.resealing")); err == nil && step == midCopy {
			die()
		}
	}
	return fmt.Errorf("the step %q never came", step)
}

func TestAMemberKilledAtAnyStepFinishesOnItsReturn(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for i, step := range []string{"new key", midCopy, "store", "log", "old keys"} {
		plant(t, m)
		m.Stop()
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), dirVariable+"="+m.Config.DataDir, stepVariable+"="+step)
		if out, err := child.CombinedOutput(); err == nil || len(out) > 0 {
			t.Fatalf("at %s, the member was not killed: %v\n%s", step, err, out)
		}
		// What a kill in the middle of storing the keyring leaves.
		keyring, err := os.ReadFile(filepath.Join(m.Config.DataDir, "keyring"))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(m.Config.DataDir, ".keyring123"), keyring, 0o600))

		m.Restart()
		awaitDone(m, fmt.Sprintf(`[{"done":true,"epoch":%d}]`, 3+2*i))
		wantClean(t, m)
		for _, pattern := range []string{"*.resealing", ".keyring*"} {
			if left, _ := filepath.Glob(filepath.Join(m.Config.DataDir, pattern)); left != nil {
				t.Errorf("after %s, %q is left", step, left)
			}
		}
	}
	m.Want(m.Admin, "audit.verify", ``, `{"ok":true}`)
}
