package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/pflag"

	"folkmoot/node"
	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/retry"
)

func serveCommand() command {
	return command{
		name: "serve", noArgs: true, summary: "Run a member. A new data directory starts a cluster of one.",
		details: "Every flag can also be set in the environment: --data-dir as FOLKMOOT_DATA_DIR, and so on.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			config := declareServeFlags(flags)
			return func([]string) error {
				c, err := config()
				if err != nil {
					return err
				}
				if err = serve(c); err != nil && logsJSON(c) {
					c.Logger.Error("stopped", "error", err)
					return exitStatus{code: exitFailure}
				}
				return err
			}
		},
	}
}

// untilSignal returns a context that SIGINT or SIGTERM ends. A second signal kills the process.
func untilSignal() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func serve(config node.Config) error {
	ctx, stop := untilSignal()
	defer stop()
	paceCollector()
	go askForTime(ctx, config)
	for {
		err := serveOnce(ctx, config)
		if !errors.Is(err, node.ErrRepairable) {
			return err
		}
		config.Logger.Error("starting again, to be repaired", "error", err)
		if !retry.Sleep(ctx, repairPause) {
			return err
		}
	}
}

// askForTime keeps systemd from ending a start that is fetching a large store, only to begin it again.
func askForTime(ctx context.Context, config node.Config) {
	for retry.Sleep(ctx, 30*time.Second) {
		if _, err := os.Stat(filepath.Join(config.DataDir, "repairing")); err == nil {
			notifySystemd(config.Logger, fmt.Sprint("EXTEND_TIMEOUT_USEC=", (2*time.Minute).Microseconds()))
		}
	}
}

// repairPause lets the others elect a leader, and paces a member that keeps meeting damage.
const repairPause = time.Second

func serveOnce(ctx context.Context, config node.Config) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	member, err := node.Start(ctx, config)
	if errors.Is(err, context.Canceled) {
		return errors.New("stopped by a signal before the member had started")
	} else if err != nil {
		return err
	}
	// Not once it is ready: a member of three may be waiting for its peers to be started.
	notifySystemd(config.Logger, daemon.SdNotifyReady)

	ready := make(chan error, 1)
	go func() { ready <- member.WaitReady(ctx) }()
	for err == nil && ctx.Err() == nil {
		select {
		case notReady := <-ready:
			if notReady == nil && logsJSON(config) {
				config.Logger.Info("ready", "version", node.Version(), "member", member.Name(), "redis", member.RedisAddr(), "http", member.URL(), "data_dir", config.DataDir)
			} else if notReady == nil {
				fmt.Fprint(os.Stderr, greeting(member, config.DataDir))
			}
		case err = <-member.Failed():
		case <-ctx.Done():
			config.Logger.Info("stopping")
		}
	}
	if !errors.Is(err, node.ErrRepairable) {
		notifySystemd(config.Logger, daemon.SdNotifyStopping)
	}
	return cmp.Or(err, member.Close())
}

// logsJSON reports whether standard error is read by a program, so that it must hold nothing else.
func logsJSON(config node.Config) bool {
	_, ok := config.Logger.Handler().(*slog.JSONHandler)
	return ok
}

func notifySystemd(log *slog.Logger, state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		log.Warn("cannot notify systemd", "error", err)
	}
}

func greeting(member *node.Node, dataDir string) string {
	var out strings.Builder
	line := func(label, text string) { fmt.Fprintf(&out, "  %-12s %s\n", label, render.Safe(cmp.Or(text, "off"))) }
	fmt.Fprintf(&out, "Folkmoot %s is ready, as member %s.\n", node.Version(), render.Safe(member.Name()))
	line("Redis", member.RedisAddr())
	line("HTTP", member.URL())
	line("Data", dataDir)
	tokenFile := filepath.Join(dataDir, "admin.token")
	if _, err := os.Stat(tokenFile); err == nil {
		line("Admin token", tokenFile)
	}
	return out.String()
}
