package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/bridge"
	"folkmoot/node/internal/op"
)

func (p *program) mcpCommand() command {
	return command{
		name: "mcp", usage: "[config NAME]", summary: "Serve MCP to a host on standard input and output, or set up an agent for one.",
		details: "`folkmoot mcp config NAME` adds the agent NAME, and prints the JSON to paste into the host.\n" +
			"The host then runs `folkmoot mcp`, which takes its token from --token-file or FOLKMOOT_TOKEN alone.",
		calls:   true,
		noField: "has no fields to choose from; leave out --field",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var c hostConfig
			flags.StringSliceVar(&c.tools, "tools", nil, "further tools or `SETS` to list, such as task,doc_append or all")
			flags.StringVar(&c.tier, "tier", "contributor", "with config: the agent's `TIER`")
			flags.StringSliceVar(&c.roles, "roles", nil, "with config: the `ROLES` that it holds")
			flags.BoolVar(&c.overHTTP, "http", false, "with config: for a host that connects by URL")
			return func(args []string) error {
				switch {
				case len(args) == 2 && strings.EqualFold(args[0], "config"):
					return p.configureHost(args[1], c)
				case len(args) > 0 || flags.Changed("tier") || flags.Changed("roles") || flags.Changed("http"):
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

	return b.Run(context.Background(), os.Stdin)
}

// hostConfig is what is asked of `folkmoot mcp config`.
type hostConfig struct {
	tier         string
	roles, tools []string
	overHTTP     bool
}

// hostEntry is a server as hosts list them: a command, or a URL.
type hostEntry struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`

	Type    string            `json:"type,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (p *program) configureHost(name string, c hostConfig) error {
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	// All that can fail comes first, since the token is shown once.
	entry, err := commandEntry(node, c.tools)
	if err == nil && len(c.tools) > 0 {
		err = checkTools(node, c.tools)
	}
	if err != nil {
		return err
	}
	var added struct{ Name, Tier, Token, Notice string }
	err = node.Call(context.Background(), "identity.add", inputFields{"name": name, "tier": c.tier, "roles": c.roles}, &added)
	if op.KindOf(err) == op.KindConflict {
		return op.Conflict("the identity %s exists; choose another name, or run `folkmoot identity rotate %[1]s` and put its new token in the host's settings", name)
	} else if err != nil {
		return err
	}

	guidance := fmt.Sprintf("Added %s, with the %s tier. Paste this into the host's MCP settings, and keep it private: the token is shown once.", added.Name, added.Tier)
	entry.Env["FOLKMOOT_TOKEN"] = added.Token
	if c.overHTTP {
		if authority := entry.Env["FOLKMOOT_CA_FILE"]; authority != "" {
			guidance += "\nThe host must trust the authority in " + authority + "."
		}
		entry = hostEntry{Type: "http", URL: mcpEndpoint(node.answering(), c.tools), Headers: map[string]string{"Authorization": "Bearer " + added.Token}}
	}
	for line := range strings.Lines(guidance + "\n" + added.Notice) {
		notify("%s", strings.TrimSpace(line))
	}
	snippet, _ := json.MarshalIndent(map[string]any{"mcpServers": map[string]any{"folkmoot": entry}}, "", "  ")
	return printf("%s\n", snippet)
}

// commandEntry uses absolute paths, since a host has its own PATH and working directory.
func commandEntry(node *target, tools []string) (entry hostEntry, err error) {
	entry = hostEntry{Args: []string{"mcp"}, Env: map[string]string{"FOLKMOOT_URL": strings.Join(node.urls, ",")}}
	if len(tools) > 0 {
		entry.Args = append(entry.Args, "--tools", strings.Join(tools, ","))
	}
	if node.insecurePlaintext {
		entry.Args = append(entry.Args, "--insecure-plaintext")
	}
	if node.caFile != "" {
		if entry.Env["FOLKMOOT_CA_FILE"], err = filepath.Abs(node.caFile); err != nil {
			return entry, err
		}
	} else if node.dataDir != "" && strings.HasPrefix(node.url, "https:") { // where both its authority and the system's are trusted
		if entry.Env["FOLKMOOT_DATA_DIR"], err = filepath.Abs(node.dataDir); err != nil {
			return entry, err
		}
	}
	entry.Command, err = os.Executable()
	return entry, err
}

func checkTools(node *target, tools []string) error {
	b, err := newBridge(node, tools)
	if err != nil {
		return err
	}
	return b.Reach(context.Background())
}
