// Package hosts writes the settings with which each MCP host reaches Folkmoot, for the command line and the console.
package hosts

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

type object = map[string]any

// Host is how one MCP host lists its servers.
type Host struct {
	Title, File string
	servers     string // the key of the list
	// These are the keys of an entry that connects by URL.
	url, headers string
	// These are the type of an entry with a command, and of one with a URL, where the host wants one.
	commandType, urlType string
	// more is what else the entry has.
	more   object
	encode func(any) ([]byte, error)
}

// All has the hosts by the names that users give them.
var All = map[string]Host{
	"claude": {
		Title: "Claude Code", File: ".mcp.json", servers: "mcpServers",
		url: "url", headers: "headers", urlType: "http", encode: indentedJSON,
	},
	"codex": {
		Title: "Codex", File: "~/.codex/config.toml", servers: "mcp_servers",
		url: "url", headers: "http_headers", encode: appendableTOML,
		// With nobody to ask, Codex refuses a tool that can replace something.
		// These are the default tools that can, within the agent's rights.
		more: object{"tools": object{"doc_write": approved, "memory_stash": approved, "pattern_outcome": approved}},
	},
	"gemini": {
		Title: "Gemini CLI", File: ".gemini/settings.json", servers: "mcpServers",
		url: "httpUrl", headers: "headers", encode: indentedJSON,
	},
	"vscode": {
		Title: "VS Code", File: ".vscode/mcp.json", servers: "servers",
		url: "url", headers: "headers", commandType: "stdio", urlType: "http", encode: indentedJSON,
	},
	"cursor": {
		Title: "Cursor", File: ".cursor/mcp.json", servers: "mcpServers",
		url: "url", headers: "headers", commandType: "stdio", encode: indentedJSON,
	},
}

var approved = object{"approval_mode": "approve"}

// Names lists the keys of All, for a message.
func Names() string { return strings.Join(slices.Sorted(maps.Keys(All)), ", ") }

func indentedJSON(value any) ([]byte, error) { return json.MarshalIndent(value, "", "  ") }

// appendableTOML leaves out the header of the empty outer table, which a file may have only once.
func appendableTOML(value any) ([]byte, error) {
	text, err := toml.Marshal(value)
	return bytes.TrimPrefix(text, []byte("[mcp_servers]\n")), err
}

// snippet returns the host's settings with one server, whose entry has that type unless it is empty.
func (h Host) snippet(entry object, entryType string) (string, error) {
	if maps.Copy(entry, h.more); entryType != "" {
		entry["type"] = entryType
	}
	text, err := h.encode(object{h.servers: object{"folkmoot": entry}})
	return strings.TrimSpace(string(text)), err
}

// ByCommand returns the settings with which the host runs a bridge.
func (h Host) ByCommand(path string, args []string, env map[string]string) (string, error) {
	return h.snippet(object{"command": path, "args": args, "env": env}, h.commandType)
}

// ByURL returns the settings with which the host connects to a member itself.
func (h Host) ByURL(endpoint, token string) (string, error) {
	return h.snippet(object{h.url: endpoint, h.headers: object{"Authorization": "Bearer " + token}}, h.urlType)
}
