package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"folkmoot/node/internal/op"
)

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
