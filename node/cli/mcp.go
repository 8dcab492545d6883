package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/bridge"
	"folkmoot/node/internal/door/mcp/hosts"
)

func (p *program) mcpCommand() command {
	return command{
		name: "mcp", usage: "[config NAME]", summary: "Serve MCP to a host on standard input and output, or set up an agent for one.",
		details: "`folkmoot mcp config NAME` adds the agent NAME, and prints the settings to paste into the host.\n" +
			"The host then runs `folkmoot mcp`, which takes its token from --token-file or FOLKMOOT_TOKEN alone.",
		calls:   true,
		noField: "has no fields to choose from; leave out --field",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var c hostConfig
			flags.StringSliceVar(&c.tools, "tools", nil, "further tools or `SETS` to list, such as task,doc_append or all")
			flags.StringVar(&c.host, "host", "claude", "with config: the `HOST` whose format to print: "+hosts.Names())
			flags.StringVar(&c.tier, "tier", "contributor", "with config: the agent's `TIER`")
			flags.StringSliceVar(&c.roles, "roles", nil, "with config: the `ROLES` that it holds")
			flags.BoolVar(&c.overHTTP, "http", false, "with config: for a host that connects by URL")
			return func(args []string) error {
				switch {
				case len(args) == 2 && strings.EqualFold(args[0], "config"):
					return p.configureHost(args[1], c)
				case len(args) > 0 || slices.ContainsFunc([]string{"host", "tier", "roles", "http"}, flags.Changed):
					return usagef("write `folkmoot mcp config NAME` to set up an agent, or `folkmoot mcp` to serve a host; see `folkmoot mcp --help`")
				}
				return p.serveHost(c.tools)
			}
		},
	}
}

func mcpEndpoint(address string, tools []string) string {
	if len(tools) == 0 {
		return address + "/mcp"
	}
	return address + "/mcp?tools=" + strings.ReplaceAll(url.QueryEscape(strings.Join(tools, ",")), "%2C", ",")
}

func newBridge(node *target, tools []string) (b *bridge.Bridge, err error) {
	if _, err := node.client(); err != nil { // such as a token that would travel in plaintext
		return nil, err
	}
	b = &bridge.Bridge{Token: node.token, Out: os.Stdout, Warn: func(err error) { report(err, false) }}
	for _, address := range node.urls {
		b.Endpoints = append(b.Endpoints, mcpEndpoint(address, tools))
	}
	b.RootCAs, err = node.authorities()
	return b, err
}

func (p *program) serveHost(tools []string) error {
	node, err := p.globals.locate() // never a saved token: an agent must not borrow a person's rights
	if err != nil {
		return err
	}
	if p.globals.tokenFile == "-" {
		return usagef("standard input carries the protocol; pass the token in a file, or in FOLKMOOT_TOKEN")
	}
	if node.token, err = p.globals.givenToken(); err != nil {
		return err
	}
	b, err := newBridge(node, tools)
	if err != nil {
		return err
	}
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "This command is for an MCP host to run; `folkmoot mcp config NAME` sets one up. Ctrl-D ends it.")
	}

	// Many hosts end a server by a signal. It counts as the end of the input, so that the agent's work is given back.
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // a host that has died has closed the output too
	in, feed := io.Pipe()
	context.AfterFunc(signalled, func() { stop(); _ = feed.Close() })
	go func() {
		_, err := io.Copy(feed, os.Stdin)
		feed.CloseWithError(err)
	}()
	return b.Run(context.Background(), in)
}
