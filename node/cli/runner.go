package cli

import (
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/pflag"

	"folkmoot/node"
	"folkmoot/node/client"
	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/runner"
	"folkmoot/node/internal/runner/backend"
	"folkmoot/node/internal/runner/workspace"
)

// declareRunnerFlags declares those that serve and runner share.
func declareRunnerFlags(flags *pflag.FlagSet, c *node.Config) {
	flags.StringArrayVar(&c.Backends, "backend", nil, "run agents' turns on `NAME=URL` (OpenAI-compatible) or NAME=exec:COMMAND; repeatable, the default first")
	flags.StringArrayVar(&c.BackendModels, "backend-model", nil, "a backend's default model, as `NAME=MODEL` (default: the first that it lists); repeatable")
	flags.StringArrayVar(&c.BackendKeyFiles, "backend-key-file", nil, "where a backend's API key is, as `NAME=FILE`; repeatable")
	flags.DurationVar(&c.BackendTimeout, "backend-timeout", backend.DefaultStall, "the `DURATION` for which a backend's URL may stay silent")
	flags.IntVar(&c.Concurrency, "concurrency", runner.DefaultConcurrency, "work on at most `N` turns at once")
	flags.StringArrayVar(&c.Workspaces, "workspace", nil, "give agents file and shell tools inside this `DIR`; repeatable")
	flags.BoolVar(&c.UnconfinedShell, "unconfined-shell", false, "give agents the shell even where this system cannot confine it")
}

func (p *program) runnerCommand() command {
	return command{
		name: "runner", noArgs: true, summary: "Run agents' turns on this machine's backends, for a cluster elsewhere.",
		details: "It needs the token of an identity made with `folkmoot identity add NAME --runner`,\n" +
			"from --token-file or FOLKMOOT_TOKEN alone. Its own flags can also be set as FOLKMOOT_BACKEND, and so on.\n" +
			"`folkmoot runner list` shows the runners that a cluster has.",
		calls: true,
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var c node.Config
			own := newFlags()
			declareRunnerFlags(own, &c)
			flags.AddFlagSet(own)
			return func([]string) error {
				if err := setFromEnvironment(own); err != nil {
					return err
				}
				return p.runTurns(c)
			}
		},
	}
}

func (p *program) runTurns(c node.Config) error {
	host, _ := os.Hostname() // it only tells runners apart
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	r, err := runner.New(runner.Config{
		Name: fmt.Sprintf("%.200s/%d", host, os.Getpid()), Concurrency: c.Concurrency, Catalog: catalog.New(), Logger: log,
		Backends:  backend.Config{Targets: c.Backends, Models: c.BackendModels, KeyFiles: c.BackendKeyFiles, Stall: c.BackendTimeout},
		Workspace: workspace.Config{Dirs: c.Workspaces, UnconfinedShell: c.UnconfinedShell, Forbidden: p.globals.secretPaths()},
	})
	if err != nil {
		return usagef("%v", err)
	}
	defer func() { _ = r.Close() }() // it holds only folders
	cluster, err := p.globals.runnerTarget()
	if err != nil {
		return err
	}
	// Through the command line's own client, whose errors say which flag to change.
	if _, err := cluster.call("whoami", nil); err != nil {
		return err
	}
	roots, err := cluster.authorities()
	if err != nil {
		return err
	}
	link, done, err := runner.Over(client.Config{
		URLs: cluster.urls, Token: cluster.token, RootCAs: roots, InsecurePlaintext: cluster.insecurePlaintext, UserAgent: "folkmoot-runner/" + node.Version(),
	})
	if err != nil {
		return err
	}
	defer done()
	link.URL, link.CAFile = strings.Join(cluster.urls, ","), cluster.caFile

	ctx, stop := untilSignal()
	defer stop()
	if err := r.Offer(ctx, link); err != nil {
		return err
	}
	notifySystemd(log, daemon.SdNotifyReady)
	fmt.Fprintf(os.Stderr, "The runner is ready, with the backends: %s.\n", strings.Join(r.Backends(), ", "))
	return r.Run(ctx, link)
}

// secretPaths are where this user's tokens and data are, or would be.
func (g *globals) secretPaths() []string {
	saved, _ := loginPath() // there is none with no home
	paths := []string{saved, defaultDataDir(), os.Getenv("FOLKMOOT_DATA_DIR"), os.Getenv("FOLKMOOT_KEY_FILE"), os.Getenv("FOLKMOOT_TLS_KEY")}
	if g.tokenFile != "-" {
		paths = append(paths, g.tokenFile)
	}
	return paths
}

// runnerTarget never falls back on a saved token: a runner must not borrow a person's rights.
func (g *globals) runnerTarget() (*target, error) {
	if g.tokenFile == "" && os.Getenv("FOLKMOOT_TOKEN") == "" {
		return nil, usagef("a runner needs its own token, in --token-file or FOLKMOOT_TOKEN; make one with `folkmoot identity add NAME --runner --field token`")
	}
	return g.target()
}
