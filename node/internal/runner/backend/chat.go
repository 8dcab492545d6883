package backend

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"folkmoot/node/internal/op/talk"
)

type chatRequest struct {
	Model         string        `json:"model"`
	Messages      []chatMessage `json:"messages"`
	Tools         []chatTool    `json:"tools,omitempty"`
	ParallelCalls bool          `json:"parallel_tool_calls,omitempty"` // llama.cpp must be asked
	MaxTokens     int           `json:"max_tokens,omitempty"`
	Stream        bool          `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chatTool struct {
	Type     string `json:"type"`
	Function Tool   `json:"function"`
}

type chatMessage struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []chatCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Each server reads the one of these that it writes.
	ReasoningContent *string `json:"reasoning_content,omitempty"`
	Reasoning        *string `json:"reasoning,omitempty"`
}

// The fields in which a model's reasoning may come. Ollama uses the second.
const (
	reasoningContentField = "reasoning_content"
	reasoningField        = "reasoning"
)

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func chatRequestOf(r Request) chatRequest {
	out := chatRequest{Model: r.Model, Stream: true, ParallelCalls: len(r.Tools) > 0}
	out.StreamOptions.IncludeUsage = true
	if r.Trial {
		out.MaxTokens = 1
	}
	for _, tool := range r.Tools {
		out.Tools = append(out.Tools, chatTool{"function", tool})
	}
	if r.System != "" {
		out.Messages = append(out.Messages, chatMessage{Role: "system", Content: r.System})
	}
	for _, m := range inCallOrder(r.Messages) {
		if m.Role == talk.Summary {
			m.Role, m.Content = talk.User, summaryLead+m.Content
		}
		// Some chat templates refuse two in a row, as a failed turn or a summary leaves them.
		if last := len(out.Messages) - 1; m.Role == talk.User && last >= 0 && out.Messages[last].Role == talk.User {
			out.Messages[last].Content += "\n\n" + m.Content
			continue
		}
		message := chatMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		switch m.ReasoningField {
		case reasoningContentField:
			message.ReasoningContent = &m.Reasoning
		case reasoningField:
			message.Reasoning = &m.Reasoning
		}
		for _, call := range m.ToolCalls {
			message.ToolCalls = append(message.ToolCalls, chatCallOf(call))
		}
		out.Messages = append(out.Messages, message)
	}
	return out
}

// chatCallOf mends a malformed call, for which servers that parse the history would refuse every later request.
func chatCallOf(call talk.ToolCall) chatCall {
	out := chatCall{ID: call.ID, Type: "function"}
	out.Function.Name, out.Function.Arguments = cmp.Or(call.Name, "unknown"), strings.TrimSpace(call.Arguments)
	if given := out.Function.Arguments; !strings.HasPrefix(given, "{") || !json.Valid([]byte(given)) {
		out.Function.Arguments = "{}"
	}
	return out
}

// inCallOrder sorts each step's results, which are kept as they came, since many chat templates drop their ids.
func inCallOrder(messages []talk.Message) []talk.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		position := func(result talk.Message) int {
			return slices.IndexFunc(m.ToolCalls, func(call talk.ToolCall) bool { return call.ID == result.ToolCallID })
		}
		results := messages[i+1 : min(i+1+len(m.ToolCalls), len(messages))]
		slices.SortStableFunc(results, func(a, b talk.Message) int { return position(a) - position(b) })
	}
	return messages
}
