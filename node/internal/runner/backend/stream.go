package backend

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"folkmoot/node/internal/modelapi"
	"folkmoot/node/internal/op/talk"
)

const (
	maxEventBytes = 8 << 20 // a whole message, escaped
	// maxCallBytes leaves room in a message for the ids that a server left out, and the name of its reasoning's field.
	maxCallBytes = talk.MaxMessageBytes - talk.MaxToolCalls*idLength - len(reasoningContentField)
	idLength     = 9 // what the strictest chat templates demand
)

// chunk is one event of a stream, or the whole answer of a server that does not stream.
type chunk struct {
	Error       json.RawMessage
	Fingerprint any `json:"system_fingerprint"`
	Choices     []struct {
		Delta, Message delta
		FinishReason   string `json:"finish_reason"`
	}
	Usage *struct {
		Prompt     uint64 `json:"prompt_tokens"`
		Completion uint64 `json:"completion_tokens"`
	}
}

type delta struct {
	Content, Refusal string
	ToolCalls        []callDelta `json:"tool_calls"`
	// Only a string counts in these.
	ReasoningContent any `json:"reasoning_content"`
	Reasoning        any
}

type callDelta struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage // a string, or from some servers the object itself
	}
}

// assembly puts a message together from its chunks.
type assembly struct {
	emit      func(string)
	text      strings.Builder
	calls     []*partialCall
	callBytes int
	usage     talk.Usage
	finish    string
	isOllama  bool

	reasoning      strings.Builder
	reasoningField string
}

type partialCall struct {
	index     int
	id, name  string
	arguments []byte
}

var errNotChat = errors.New("its answer is not a chat completion; check that the URL ends in /v1")

func (a *assembly) read(body io.Reader, mediaType string) error {
	read := a.readEvents
	if strings.HasPrefix(mediaType, "application/json") {
		read = a.readWhole
	} else if strings.HasPrefix(mediaType, "text/html") {
		return errNotChat
	}
	switch err := read(body); {
	case err != nil:
		return err
	case a.finish == "content_filter":
		return errors.New("its content filter withheld the answer")
	}
	return nil
}

func (a *assembly) readWhole(body io.Reader) error {
	whole, err := io.ReadAll(io.LimitReader(body, maxEventBytes))
	if err != nil {
		return modelapi.Broken("its answer broke off", err)
	}
	if err := a.add(whole); err != nil || a.finish != "" {
		return err
	}
	return errNotChat
}

// readEvents reads server-sent events. Their data is taken as soon as it is whole JSON, with or without a blank line.
func (a *assembly) readEvents(body io.Reader) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventBytes)
	var data []byte
	for lines.Scan() {
		field, value, _ := bytes.Cut(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case string(field) == "error": // as llama.cpp wrote it until late 2025
			return modelapi.Complaint(value)
		case len(lines.Bytes()) == 0 && len(data) > 0:
			return errNotChat
		case string(field) != "data":
		case string(value) == "[DONE]":
			return nil
		case len(data)+len(value) > maxEventBytes:
			return errLongAnswer
		default:
			if data = append(data, value...); bytes.HasSuffix(data, []byte("}")) && json.Valid(data) {
				if err := a.add(data); err != nil {
					return err
				}
				data = data[:0]
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return errLongAnswer
	case a.finish == "":
		return modelapi.Broken("its answer broke off", cmp.Or(err, io.ErrUnexpectedEOF))
	}
	return nil
}

func (a *assembly) add(data []byte) error {
	var c chunk
	if json.Unmarshal(data, &c) != nil {
		return errNotChat
	} else if modelapi.IsGiven(c.Error) {
		return modelapi.Complaint(c.Error)
	}
	a.isOllama = a.isOllama || c.Fingerprint == "fp_ollama"
	if c.Usage != nil {
		a.usage = talk.Usage{InputTokens: c.Usage.Prompt, OutputTokens: c.Usage.Completion}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	a.finish = cmp.Or(choice.FinishReason, a.finish)
	for _, call := range slices.Concat(choice.Delta.ToolCalls, choice.Message.ToolCalls) {
		if a.addCall(call); len(a.calls) > talk.MaxToolCalls {
			return fmt.Errorf("the model made more than %d tool calls at once; ask for smaller steps", talk.MaxToolCalls)
		}
	}
	a.addReasoning(choice.Delta)
	a.addReasoning(choice.Message)
	text := cmp.Or(choice.Delta.Content, choice.Delta.Refusal, choice.Message.Content, choice.Message.Refusal)
	if a.text.Len()+len(text)+a.reasoning.Len()+a.callBytes > maxCallBytes {
		return errLongAnswer
	}
	if text != "" {
		a.text.WriteString(text)
		a.emit(text)
	}
	return nil
}

// addReasoning takes one field, since some servers repeat the text in both.
func (a *assembly) addReasoning(d delta) {
	field := reasoningContentField
	text, given := d.ReasoningContent.(string)
	if other, ok := d.Reasoning.(string); ok && text == "" && other != "" {
		field, text, given = reasoningField, other, true
	}
	if given && a.reasoning.Len() == 0 {
		a.reasoningField = field
	}
	a.reasoning.WriteString(text)
}

// addCall goes by the index, but some servers leave that out or give every call
// the same. Then another id, or a name after whole arguments, begins a new call.
func (a *assembly) addCall(d callDelta) {
	var call *partialCall
	for _, earlier := range a.calls {
		if earlier.index == d.Index {
			call = earlier
		}
	}
	name := d.Function.Name
	var arguments string
	if json.Unmarshal(d.Function.Arguments, &arguments) != nil {
		arguments = string(d.Function.Arguments)
	}
	if call == nil || name != "" && call.name != "" && (name != call.name || d.ID != "" && d.ID != call.id || arguments != "" && json.Valid(call.arguments)) {
		call = &partialCall{index: d.Index}
		a.calls = append(a.calls, call)
	}
	a.callBytes -= len(call.id) + len(call.name)
	call.id, call.name, call.arguments = cmp.Or(call.id, d.ID), cmp.Or(call.name, name), append(call.arguments, arguments...)
	a.callBytes += len(call.id) + len(call.name) + len(arguments)
}

// message does not ask why the model stopped, since several servers say "stop" after tool calls too.
func (a *assembly) message() talk.Message {
	m := talk.Message{Role: talk.Assistant, Content: a.text.String(), Usage: a.usage}
	m.Reasoning, m.ReasoningField = a.reasoning.String(), a.reasoningField
	taken := map[string]bool{"": true}
	for _, call := range a.calls {
		for taken[call.id] {
			call.id = rand.Text()[:idLength]
		}
		taken[call.id] = true
		m.ToolCalls = append(m.ToolCalls, talk.ToolCall{ID: call.id, Name: call.name, Arguments: string(call.arguments)})
	}
	return m
}
