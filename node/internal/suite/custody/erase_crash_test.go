package custody_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

const (
	victimVariable = "ERASE_TEST_VICTIM"
	// removing is the step just after the request's reply. The others are those of resealing.
	removing = "removing"
)

// setManyKeys gives an erasure of Zebra: eight batches to remove.
func (w *team) setManyKeys() {
	for batch := range 8 {
		var pairs strings.Builder
		for i := range 1000 {
			fmt.Fprintf(&pairs, " Zebra:%d:%d 1", batch, i)
		}
		w.redis.Check("MSET"+pairs.String(), "OK")
	}
}

// eraseAndDie is a member in a process of its own, which takes the lead, requests an erasure, and is killed after a step.
func eraseAndDie(dir, name, token, step string) error {
	die := func() {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	logger := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{
		Level: slog.LevelDebug,
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == "finished" && a.Value.String() == step {
				die()
			}
			return a
		},
	}))
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	n, err := node.Start(ctx, node.Config{DataDir: dir, Name: name, Logger: logger, Clock: &nodetest.Clock{}, ElectionTimeout: nodetest.SteadyElections})
	if err != nil {
		return err
	}
	for n.Call(ctx, token, "cluster.transfer", map[string]string{"name": name}, nil) != nil && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if err := n.Call(ctx, token, "erase.request", map[string]string{"prefix": "Zebra:", "reason": "r"}, nil); err != nil {
		return err
	}
	if step == removing {
		die()
	}
	<-ctx.Done()
	return errors.New("the step never came")
}

func TestBulkALeaderKilledInMidErasureStillCompletesIt(t *testing.T) {
	t.Parallel()
	for _, step := range []string{removing, "store"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			c := nodetest.StartCluster(t, 3)
			w, victim := newTeam(t, c.Members[0]), c.Members[2]
			w.setManyKeys()
			w.redis.Check("SET quokka 1", "OK")
			victim.Do(w.Admin, "whoami", "")
			if victim.Stop(); victim.Remnants("Zebra") == nil {
				t.Fatal("before the erasure, no trace is found")
			}
			child := exec.CommandContext(t.Context(), os.Args[0], victim.Config.DataDir, victim.Name(), w.Admin, step)
			child.Env = append(os.Environ(), victimVariable+"=1")
			if out, err := child.CombinedOutput(); err == nil || len(out) > 0 {
				t.Fatalf("the member was not killed: %v\n%s", err, out)
			}

			must(t, w.WaitReady(t.Context()))
			w.redis.Check("KEYS *", `["quokka"]`)
			erasure := w.Want(w.Admin, "erase.list", "", `{"items":[{"state":"pending","receipt":null}]}`)["items"].([]any)[0]
			if victim.Remnants("Zebra") == nil {
				t.Error("the member was killed too late to prove anything")
			}
			victim.Restart()
			w.await(erasure.(map[string]any)["id"].(string))
			for _, m := range c.Members {
				if files := m.Remnants("Zebra"); files != nil || m.Remnants("quokka") == nil {
					t.Errorf("%s has traces in %v, or has lost another key", m.Name(), files)
				}
				m.Want(w.Admin, "audit.verify", `{}`, `{"ok":true}`)
			}
		})
	}
}
