// Package backend asks a model for its next message: over the OpenAI chat API, or from a command.
package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
)

// MaxBackends is the most that one runner has.
const MaxBackends = 64

// Tool is what the model is told of one.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Request asks for one message.
type Request struct {
	Model    string // empty for the backend's default
	System   string
	Messages []talk.Message
	Tools    []Tool
	// Trial asks only whether the request fits the model's context. The answer is of no use.
	Trial bool
	// Continues is set if the last answer in Messages was to this same request, as it was then.
	Continues bool
	// Restart, if it is set, is told that the text emitted so far is void, before the answer begins again.
	Restart func() error

	// These are for a command alone: NAME=VALUE beyond the minimum, and where it starts.
	Env []string
	Dir string
	// Token is the one in Env, which is masked in what the command writes.
	Token string
}

// Sizes returns about how many bytes the tools take, and how many the conversation does.
func (r Request) Sizes() (tools, conversation int) {
	for _, m := range r.Messages {
		conversation += m.Size()
	}
	if len(r.Tools) > 0 {
		tools = len(op.Encode(r.Tools))
	}
	return tools, conversation
}

// Model is a source of answers.
type Model interface {
	// Answer gives emit the text as it comes, in whole characters. The pieces add
	// up to the message's Content. Its errors go into the agent's chat, so they have no secret.
	Answer(ctx context.Context, r Request, emit func(string)) (talk.Message, error)
	// TakesTools reports whether Request.Tools means anything to it.
	TakesTools() bool
}

// Backend is a model under the name that an operator gave it.
type Backend struct {
	Name string
	Model
	KeyFile string
}

// ErrTooLong marks a conversation that does not fit the model's context.
var ErrTooLong = errors.New("the request is too long for the model")

// ErrCutShort marks an answer that ran into the end of the model's context, or into another limit on its length.
var ErrCutShort = errors.New("the model reached its limit of tokens before it had finished")

var errLongAnswer = fmt.Errorf("the answer passed %d MiB; ask for less", talk.MaxMessageBytes>>20)

// Config is the flags that describe backends. Each entry is NAME=VALUE.
type Config struct {
	Targets, Models, KeyFiles []string
	// Stall is how long an endpoint may stay silent.
	Stall time.Duration
}

// Open checks the configuration and returns its backends, in order. It opens no connection.
func Open(c Config) (backends []Backend, err error) {
	if len(c.Targets) > MaxBackends {
		return nil, fmt.Errorf("--backend is given more than %d times; run the rest with folkmoot runner", MaxBackends)
	}
	names, targets, err := byName("--backend", "NAME=http://HOST/v1 or NAME=exec:COMMAND", c.Targets)
	if err != nil {
		return nil, err
	}
	modelled, models, err := byName("--backend-model", "NAME=MODEL", c.Models)
	if err != nil {
		return nil, err
	}
	keyed, keyFiles, err := byName("--backend-key-file", "NAME=FILE", c.KeyFiles)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(modelled, keyed) {
		if targets[name] == "" {
			return nil, fmt.Errorf("a model or key file is given for %s, which is not a backend; add --backend %[1]s=http://HOST/v1", name)
		}
	}
	for _, name := range names {
		b := Backend{Name: name, KeyFile: keyFiles[name]}
		scheme, line, _ := strings.Cut(targets[name], ":")
		switch {
		case !strings.EqualFold(scheme, "exec"):
			b.Model, err = newEndpoint(targets[name], models[name], b.KeyFile, c.Stall)
		case b.KeyFile != "":
			err = errors.New("a command is given no API key; have it read its own, and drop --backend-key-file")
		default:
			b.Model, err = newCommand(line, models[name])
		}
		if err != nil {
			return nil, fmt.Errorf("--backend %s: %w", name, err)
		}
		backends = append(backends, b)
	}
	return backends, nil
}

// byName reads the entries of a flag. Its errors repeat no value, which may hold a secret.
func byName(flag, form string, entries []string) (names []string, values map[string]string, _ error) {
	values = map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case name == "" || value == "" || new(op.Name).UnmarshalText([]byte(name)) != nil:
			return nil, nil, fmt.Errorf("write %s as %s, with letters, digits, '_', '.' and '-' in a NAME other than new and idx", flag, form)
		case values[name] != "":
			return nil, nil, fmt.Errorf("%s names %s twice; give each name once", flag, name)
		}
		names, values[name] = append(names, name), value
	}
	return names, values, nil
}

// summaryLead goes before a summary, which a model is shown as the user's words.
const summaryLead = "A summary of our conversation so far:\n"

// Transcript returns a conversation as the plain text of a chat.
func Transcript(system string, messages []talk.Message) string {
	var text strings.Builder
	say := func(role, content string) { text.WriteString(role + ": " + strings.TrimSuffix(content, "\n") + "\n") }
	if system != "" {
		say("system", system)
	}
	for _, m := range messages {
		if m.Role == talk.Summary {
			say(talk.User, summaryLead+m.Content)
		} else if m.Content != "" || len(m.ToolCalls) == 0 {
			say(m.Role, m.Content)
		}
		for _, call := range m.ToolCalls {
			say(m.Role, "(calls "+call.Name+" "+call.Arguments+")")
		}
	}
	return text.String()
}
