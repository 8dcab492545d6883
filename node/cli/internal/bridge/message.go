package bridge

import (
	"bytes"
	"encoding/json"
	"strings"

	"folkmoot/node/internal/op/menu"
)

// The error codes of JSON-RPC.
const (
	codeParse    = -32700
	codeNoMethod = -32601
	codeInternal = -32603
)

// message is what the bridge needs to know of one. It is passed on as it came.
type message struct {
	raw []byte

	ID     json.RawMessage
	Method string
	Result *struct {
		ProtocolVersion   string
		IsError           bool
		StructuredContent json.RawMessage
	}
	Params struct {
		Name, URI     string
		RequestID     json.RawMessage
		Notifications interests
		Arguments     struct {
			Operation string
			Wait      json.RawMessage
			Input     struct{ Wait json.RawMessage }
		}
		Meta struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	}
}

// interests are the changes that a host follows.
type interests struct {
	ToolsListChanged, ResourcesListChanged bool
	ResourceSubscriptions                  []string
}

func (i *interests) any() bool {
	return i != nil && (i.ToolsListChanged || i.ResourcesListChanged || len(i.ResourceSubscriptions) > 0)
}

func parse(raw []byte) (m message, ok bool) {
	m.raw = raw
	_ = json.Unmarshal(raw, &m) // the node judges a field of the wrong type
	return m, bytes.HasPrefix(raw, []byte("{")) && json.Valid(raw)
}

func compose(value map[string]any) message {
	value["jsonrpc"] = "2.0"
	raw, _ := json.Marshal(value) // strings cannot fail
	m, _ := parse(raw)
	return m
}

// operation returns the name of the operation that a call of a tool runs.
func (m message) operation() string {
	name := m.Params.Name
	if name == menu.InvokeTool.Name {
		name = strings.ToLower(strings.TrimSpace(m.Params.Arguments.Operation))
	}
	return strings.Replace(name, "_", ".", 1)
}

func (m message) waits() bool {
	return m.Method == "subscriptions/listen" || m.Params.Arguments.Wait != nil || m.Params.Arguments.Input.Wait != nil
}
