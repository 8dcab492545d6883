// Package talk has the shapes that the agent operations share with the runner
// and the file tree, which call them like any client.
package talk

import (
	"time"

	"folkmoot/node/internal/op"
)

// The states of an agent. Calling is followed by the tool's name.
const (
	Idle       = "idle"
	Queued     = "queued"
	Thinking   = "thinking"
	Calling    = "calling: "
	Compacting = "compacting"
)

// The roles of a message.
const (
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
	Summary   = "summary" // stands for all that came before it
	Error     = "error"   // why a turn failed; not shown to the model
	Note      = "note"    // what befell a turn; not shown to the model
)

// Limits that a runner must keep to.
const (
	MaxMessageBytes = 1 << 20
	MaxToolCalls    = 64 // of one message
)

// Limits that the file tree checks early, since a shell ignores an error from close.
const (
	MaxQueued  = 100 // prompts of one agent
	MaxSteps   = 1000
	MaxTimeout = 24 * time.Hour
)

// Settings are what an agent's cfg holds.
type Settings struct {
	Backend  string `json:"backend"` // empty for the default
	Model    string `json:"model"`
	Cwd      string `json:"cwd"`
	Profile  string `json:"profile"`
	MaxSteps int    `json:"max_steps"`
	Timeout  string `json:"timeout"`
	// Tools are those that the model is offered, by name. Empty means the default ones.
	Tools []string `json:"tools,omitempty"`
}

// NoTools, alone in Settings.Tools, offers the model none.
const NoTools = "none"

// RunnerTools are the tools that a runner has beside the operations.
var RunnerTools = []string{"describe", "invoke", "set_plan", "spawn", "file_read", "file_write", "file_edit", "file_list", "shell"}

// Usage counts a model's tokens.
type Usage struct {
	InputTokens  uint64 `json:"input_tokens"`
	OutputTokens uint64 `json:"output_tokens"`
}

// Agent is an agent as callers see it.
type Agent struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Session   string `json:"session"`
	SessionID string `json:"session_id"`
	State     string `json:"state"`
	Version   uint64 `json:"version" help:"grows with each change of state"`
	Queued    int    `json:"queued" help:"prompts whose turn has not begun"`
	LastTurn  string `json:"last_turn,omitempty" help:"failed or stopped, if the agent is idle and its last turn ended so"`
	Settings
	Identity  string `json:"identity" help:"that its tool calls run as"`
	Parent    string `json:"parent" help:"the id of the agent that made it, if one did"`
	Depth     int    `json:"depth" help:"how many agents it descends from"`
	CreatedBy string `json:"created_by"`
	Usage
	ChatBytes int       `json:"chat_bytes"`
	LogBytes  int       `json:"log_bytes"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	op.About
}

// How a turn can end without an answer.
const (
	Failed  = "failed"
	Stopped = "stopped"
)

// Shown is the result of agent.show.
type Shown struct {
	Agent
	Yours bool `json:"yours" help:"whether you may prompt, configure and control it"`
}

// Status is the result of agent.wait.
type Status struct {
	State   string `json:"state"`
	Version uint64 `json:"version" help:"to give as after"`
	Answer  string `json:"answer,omitempty" help:"of the last turn, once the agent is idle"`
	Error   string `json:"error,omitempty" help:"why the last turn failed"`
	op.About
}

// Text is a piece of a chat or a log.
type Text struct {
	Text   string `json:"text"`
	Offset int    `json:"offset" help:"of its first byte, which is before the one asked for if that is inside a character"`
	Next   int    `json:"end" help:"the offset to go on from"`
	Size   int    `json:"size" help:"of the whole, so far"`
	op.About
}

// ToolCall is a model's request to use a tool.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"` // as the model wrote them, which may not be JSON
}

// Message is one line of an agent's log.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	Failed     bool       `json:"failed,omitempty"` // of a tool's result
	Usage      Usage      `json:"usage,omitzero"`
	// Reasoning is what the model thought during a use of tools, which it is shown again.
	// ReasoningField is the API's field in which that came, and so goes back.
	Reasoning      string `json:"reasoning,omitempty"`
	ReasoningField string `json:"reasoning_field,omitempty"`
	// The server sets the rest.
	From      string    `json:"from,omitempty"` // who prompted
	At        time.Time `json:"at,omitzero"`
	Inherited bool      `json:"inherited,omitempty"` // from the parent's conversation
}

// Size returns the bytes of the message that count towards MaxMessageBytes.
func (m Message) Size() int {
	size := len(m.Content) + len(m.Reasoning) + len(m.ReasoningField)
	for _, call := range m.ToolCalls {
		size += len(call.ID) + len(call.Name) + len(call.Arguments)
	}
	return size
}

// The kinds of turn.
const (
	KindPrompt   = "prompt"
	KindCompact  = "compact"  // answer with one Summary message
	KindGenerate = "generate" // no identity, and so no tools
)

// Turn is the work that a runner has claimed.
type Turn struct {
	Kind        string            `json:"kind"`
	Agent       Agent             `json:"agent"` // its Backend is never empty
	ProfilePath string            `json:"profile_path,omitempty"`
	Env         map[string]string `json:"env"`
}

// Claim is the result of turn.claim.
type Claim struct {
	Turn  *Turn  `json:"turn"`
	Fence uint64 `json:"fence"`
	Token string `json:"token" secret:"true" help:"the agent's, until the turn ends or its lease lapses; empty if there is no agent"`
}

// ClaimRef names a claim in an input.
type ClaimRef struct {
	Agent string `json:"agent" help:"the agent's id"`
	Fence uint64 `json:"fence" help:"the fence that turn.claim gave you"`
}

// Report is the input of turn.record.
type Report struct {
	ClaimRef
	Seq     uint64   `json:"seq" help:"1 for the first report under this fence, and so on; one that is sent again is applied once"`
	Text    string   `json:"text,omitempty" max:"1048576" help:"more of the answer that the model is writing"`
	Restart bool     `json:"restart,omitempty" help:"the answer that was being written broke off, and will begin again"`
	Message *Message `json:"message,omitempty" help:"all that the model said in one step, or one tool's result"`
	Error   string   `json:"error,omitempty" help:"end the turn as failed, for this reason"`
	Release bool     `json:"release,omitempty" help:"leave the rest of the turn to another runner"`
	op.About
}

// Held is the result of turn.record and turn.watch.
type Held struct {
	Held     bool     `json:"held" help:"whether the turn is still yours"`
	OpenMail []string `json:"open_mail,omitempty" help:"after a message, the ids of the newest mail that the agent has yet to acknowledge"`
}
