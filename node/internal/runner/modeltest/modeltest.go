// Package modeltest is a scripted stand-in for a server of the OpenAI chat
// completions API. It refuses what that API documents as invalid.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
)

// Model is the first that the server lists.
const Model = "scripted"

// Request is what the server was asked.
type Request struct {
	Model    string
	Messages []Message
	Tools    []struct {
		Type     string
		Function struct {
			Name       string
			Parameters struct{ Type string }
		}
	}
	Stream        bool
	ParallelCalls bool `json:"parallel_tool_calls"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	Body   []byte          `json:"-"`
	Header http.Header     `json:"-"`
	Gone   <-chan struct{} `json:"-"` // closed once the client has hung up
}

// Message is one of a request's.
type Message struct {
	Role, Content string
	ToolCallID    string `json:"tool_call_id"`
	ToolCalls     []struct {
		ID, Type string
		Function Call
	} `json:"tool_calls"`
}

// Call is the use of a tool.
type Call struct{ Name, Arguments string }

// Last returns the message to answer.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Prompt returns the user's last words.
func (r Request) Prompt() (text string) {
	for _, m := range r.Messages {
		if m.Role == "user" {
			text = m.Content
		}
	}
	return text
}

// Results returns the tools' results that the request ends with.
func (r Request) Results() (results []string) {
	for _, m := range r.Messages {
		if results = append(results, m.Content); m.Role != "tool" {
			results = nil
		}
	}
	return results
}

// ToolNames returns the names of the tools on offer.
func (r Request) ToolNames() (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}

// Server answers by a script.
type Server struct {
	URL string // ends in /v1

	mu       sync.Mutex
	requests []Request
}

// Start starts a server on loopback, which ends with the test. The script may run several times at once.
func Start(t testing.TB, script func(Request) Reply) *Server {
	s, routes := &Server{}, http.NewServeMux()
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"object":"model"},{"id":"other","object":"model"}]}`, Model)
	})
	routes.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, post *http.Request) {
		body, _ := io.ReadAll(post.Body) // to its end, or the server would not notice a client hang up
		r := Request{Body: body, Header: post.Header, Gone: post.Context().Done()}
		if err := json.Unmarshal(body, &r); err != nil {
			Refuse(http.StatusBadRequest, err.Error())(w, r)
			return
		}
		if err := r.check(); err != nil {
			t.Errorf("the model was sent an invalid request: %v", err)
			Refuse(http.StatusBadRequest, err.Error())(w, r)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		script(r)(w, r)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns those that it has had so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

var toolName = regexp.MustCompile(`^[\w-]{1,64}$`)

func (r Request) check() error {
	if r.Model == "" || len(r.Messages) == 0 || !r.Stream || r.ParallelCalls && len(r.Tools) == 0 {
		return fmt.Errorf("it needs a model, messages and stream, and tools for parallel_tool_calls")
	}
	for _, tool := range r.Tools {
		if tool.Type != "function" || !toolName.MatchString(tool.Function.Name) || tool.Function.Parameters.Type != "object" {
			return fmt.Errorf("the tool %q is malformed", tool.Function.Name)
		}
	}
	var open []string
	for i, m := range r.Messages {
		switch {
		case m.Role == "tool" && len(open) > 0 && open[0] == m.ToolCallID:
			open = open[1:]
		case m.Role == "tool" || len(open) > 0:
			return fmt.Errorf("message %d is not the result of the next tool call", i)
		case m.Role != "user" && m.Role != "assistant" && (m.Role != "system" || i > 0):
			return fmt.Errorf("message %d has the role %q", i, m.Role)
		case i > 0 && m.Role == r.Messages[i-1].Role:
			return fmt.Errorf("message %d does not alternate, as some chat templates demand", i)
		}
		for _, call := range m.ToolCalls {
			if call.ID == "" || slices.Contains(open, call.ID) || call.Type != "function" || json.Unmarshal([]byte(call.Function.Arguments), new(map[string]json.RawMessage)) != nil {
				return fmt.Errorf("message %d has a malformed tool call", i)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the tool calls %q have no result", open)
	}
	return nil
}
