package backend

import (
	"strings"
	"testing"

	"folkmoot/node/internal/op/talk"
)

// A model's answer, as server-sent events or whole.
func FuzzAnswer(f *testing.F) {
	f.Add(`data: {"choices":[{"delta":{"content":"hi","tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\""}}]}}]}

: comment
data: {"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"g","arguments":{}}}]},
data: "finish_reason":"stop"}],"usage":{"prompt_tokens":1}}
data: [DONE]
`)
	f.Add(`{"choices":[{"message":{"content":"whole"},"finish_reason":"stop"}]}`)
	f.Add(`error: {"error":{"code":503,"message":"busy"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, mediaType := range []string{"text/event-stream", "application/json"} {
			var streamed strings.Builder
			a := assembly{emit: func(text string) { streamed.WriteString(text) }}
			if a.read(strings.NewReader(body), mediaType) != nil {
				continue
			}
			m, ids := a.message(), map[string]bool{"": true}
			for _, call := range m.ToolCalls {
				ids[call.ID] = true
			}
			if m.Content != streamed.String() || len(m.ToolCalls) > talk.MaxToolCalls || len(ids) != len(m.ToolCalls)+1 {
				t.Fatalf("%q was streamed, and the message is %+v", streamed.String(), m)
			}
		}
	})
}
