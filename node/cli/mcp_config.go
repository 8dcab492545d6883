package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"folkmoot/node/internal/op"
)

// hostConfig is what is asked of `folkmoot mcp config`.
type hostConfig struct {
	host, tier   string
	roles, tools []string
	overHTTP     bool
}

// host is how one MCP host lists its servers.
type host struct {
	title, file string
	servers     string // the key of the list
	// These are the keys of an entry that connects by URL.
	url, headers string
	// These are the type of an entry with a command, and of one with a URL, where the host wants one.
	commandType, urlType string
	// more is what else the entry has.
	more   inputFields
	encode func(any) ([]byte, error)
}

var hosts = map[string]host{
	"claude": {
		title: "Claude Code", file: ".mcp.json", servers: "mcpServers",
		url: "url", headers: "headers", urlType: "http", encode: indentedJSON,
	},
	"codex": {
		title: "Codex", file: "~/.codex/config.toml", servers: "mcp_servers",
		url: "url", headers: "http_headers", encode: appendableTOML,
		// With nobody to ask, Codex refuses a tool that can replace something.
		// These are the default tools that can, within the agent's rights.
		more: inputFields{"tools": inputFields{"doc_write": approved, "memory_stash": approved, "pattern_outcome": approved}},
	},
	"gemini": {
		title: "Gemini CLI", file: ".gemini/settings.json", servers: "mcpServers",
		url: "httpUrl", headers: "headers", encode: indentedJSON,
	},
	"vscode": {
		title: "VS Code", file: ".vscode/mcp.json", servers: "servers",
		url: "url", headers: "headers", commandType: "stdio", urlType: "http", encode: indentedJSON,
	},
	"cursor": {
		title: "Cursor", file: ".cursor/mcp.json", servers: "mcpServers",
		url: "url", headers: "headers", commandType: "stdio", encode: indentedJSON,
	},
}

var approved = inputFields{"approval_mode": "approve"}

func hostNames() string { return strings.Join(slices.Sorted(maps.Keys(hosts)), ", ") }

func indentedJSON(value any) ([]byte, error) { return json.MarshalIndent(value, "", "  ") }

// appendableTOML leaves out the header of the empty outer table, which a file may have only once.
func appendableTOML(value any) ([]byte, error) {
	text, err := toml.Marshal(value)
	return bytes.TrimPrefix(text, []byte("[mcp_servers]\n")), err
}

// snippet returns the host's settings with one server, whose entry has that type unless it is empty.
func (h host) snippet(entry inputFields, entryType string) ([]byte, error) {
	if maps.Copy(entry, h.more); entryType != "" {
		entry["type"] = entryType
	}
	return h.encode(inputFields{h.servers: inputFields{"folkmoot": entry}})
}

func (p *program) configureHost(name string, c hostConfig) error {
	h, known := hosts[strings.ToLower(c.host)]
	if !known {
		return usagef("there is no host %.40q; use %s. Most others take the format of claude", c.host, hostNames())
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
		added.Name, added.Tier, h.title, h.file)
	run.env["FOLKMOOT_TOKEN"] = added.Token
	entry, entryType := inputFields{"command": run.path, "args": run.args, "env": run.env}, h.commandType
	if c.overHTTP {
		if authority := run.env["FOLKMOOT_CA_FILE"]; authority != "" {
			guidance += "\nThe host must trust the authority in " + authority + "."
		}
		entry = inputFields{h.url: mcpEndpoint(node.answering(), c.tools), h.headers: inputFields{"Authorization": "Bearer " + added.Token}}
		entryType = h.urlType
	}
	for line := range strings.Lines(guidance + "\n" + added.Notice) {
		notify("%s", strings.TrimSpace(line))
	}
	snippet, err := h.snippet(entry, entryType)
	if err != nil {
		return err
	}
	return printf("%s\n", strings.TrimSpace(string(snippet)))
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
