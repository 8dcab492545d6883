package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"folkmoot/node/internal/door/mcp/hosts"
	"folkmoot/node/internal/op"
)

// hostConfig is what is asked of `folkmoot mcp config`.
type hostConfig struct {
	host, tier   string
	roles, tools []string
	overHTTP     bool
}

func (p *program) configureHost(name string, c hostConfig) error {
	h, known := hosts.All[strings.ToLower(c.host)]
	if !known {
		return usagef("there is no host %.40q; use %s. Most others take the format of claude", c.host, hosts.Names())
	}
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	// All that can fail comes first, since the token is shown once.
	run, err := bridgeCommand(node, c.tools)
	if err == nil && len(c.tools) > 0 {
		err = checkTools(node, c.tools)
	}
	if err != nil {
		return err
	}
	var added struct{ Name, Tier, Token, Notice string }
	err = node.Call(context.Background(), "identity.add", inputFields{"name": name, "tier": c.tier, "roles": c.roles}, &added)
	if op.KindOf(err) == op.KindConflict {
		const route = "choose another name, or run `folkmoot identity rotate %[1]s` and put its new token in the host's settings"
		return op.Conflict("the identity %s exists; "+route, name)
	} else if err != nil {
		return err
	}

	guidance := fmt.Sprintf("Added %s, with the %s tier. For %s, put this in %s.\nKeep it private, and out of git: the token is shown once.",
		added.Name, added.Tier, h.Title, h.File)
	run.env["FOLKMOOT_TOKEN"] = added.Token
	snippet, err := h.ByCommand(run.path, run.args, run.env)
	if c.overHTTP {
		if authority := run.env["FOLKMOOT_CA_FILE"]; authority != "" {
			guidance += "\nThe host must trust the authority in " + authority + "."
		}
		snippet, err = h.ByURL(mcpEndpoint(node.answering(), c.tools), added.Token)
	}
	for line := range strings.Lines(guidance + "\n" + added.Notice) {
		notify("%s", strings.TrimSpace(line))
	}
	if err != nil {
		return err
	}
	return printf("%s\n", snippet)
}

// hostedCommand is how a host runs `folkmoot mcp`.
type hostedCommand struct {
	path string
	args []string
	env  map[string]string
}

// bridgeCommand uses absolute paths, since a host has its own PATH and working directory.
func bridgeCommand(node *target, tools []string) (run hostedCommand, err error) {
	run = hostedCommand{args: []string{"mcp"}, env: map[string]string{"FOLKMOOT_URL": strings.Join(node.urls, ",")}}
	if len(tools) > 0 {
		run.args = append(run.args, "--tools", strings.Join(tools, ","))
	}
	if node.insecurePlaintext {
		run.args = append(run.args, "--insecure-plaintext")
	}
	if node.caFile != "" {
		if run.env["FOLKMOOT_CA_FILE"], err = filepath.Abs(node.caFile); err != nil {
			return run, err
		}
	} else if node.dataDir != "" && strings.HasPrefix(node.url, "https:") { // where both its authority and the system's are trusted
		if run.env["FOLKMOOT_DATA_DIR"], err = filepath.Abs(node.dataDir); err != nil {
			return run, err
		}
	}
	run.path, err = os.Executable()
	return run, err
}

func checkTools(node *target, tools []string) error {
	b, err := newBridge(node, tools)
	if err != nil {
		return err
	}
	return b.Reach(context.Background())
}
