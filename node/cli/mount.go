package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/mount"
	"folkmoot/node/internal/door/files"
)

func (p *program) mountCommand() command {
	return command{
		name: "mount", usage: "DIR", summary: "Show sessions, agents, documents and patterns as files in a directory, until Ctrl-C.",
		details: "Give every member's URL, parted by commas, and it outlives the loss of any one.\n" +
			"The reason for each refusal is printed here, since a shell sees only its number.",
		calls: true,
		setUp: func(*pflag.FlagSet) func([]string) error { return p.mount },
	}
}

func (p *program) mount(args []string) error {
	if len(args) != 1 || args[0] == "" || p.globals.field != "" {
		return usagef("mount takes one directory and has no result, as in: folkmoot mount ~/moot")
	}
	dir, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	node.program = "files"
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // a reader of its messages that has gone must not leave a dead mount

	var me struct{ Name string }
	if err := node.Call(ctx, "whoami", nil, &me); err != nil {
		return err
	}
	tree := files.New(files.Config{Caller: node, Identity: me.Name})
	return mount.Serve(ctx, tree, dir,
		func() { fmt.Fprintf(os.Stderr, "Mounted on %s as %s. Ctrl-C unmounts it.\n", dir, me.Name) },
		func(path string, err error) { report(fmt.Errorf("%s: %w", path, err), p.globals.json) })
}
