package backend

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"folkmoot/node/internal/modelapi"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/retry"
)

const (
	// DefaultStall is long, because a model on a CPU is silent while it reads its prompt.
	DefaultStall = 5 * time.Minute

	maxAttempts  = 4
	firstPause   = time.Second
	longestPause = 30 * time.Second

	allShares = 1 << 30

	chatPath = "chat/completions"
)

// endpoint speaks the OpenAI chat completions API.
type endpoint struct {
	api   *modelapi.Endpoint
	model string
	stall time.Duration

	// sharing has a unit for each request in progress. One that must run alone takes them all.
	sharing *semaphore.Weighted
	// miscounts is set once the server's counts of tokens have proved to say nothing of what its model was shown.
	miscounts atomic.Bool
	// drops is set once it has been seen to drop messages.
	drops atomic.Bool
}

func newEndpoint(address, model, keyFile string, stall time.Duration) (*endpoint, error) {
	api, err := modelapi.New("--backend", address, chatPath, keyFile)
	if errors.Is(err, modelapi.ErrNotURL) {
		return nil, errors.New("write it as http://HOST/v1, https://HOST/v1 or exec:COMMAND")
	} else if err != nil {
		return nil, err
	}
	return &endpoint{api: api, model: model, stall: cmp.Or(stall, DefaultStall), sharing: semaphore.NewWeighted(allShares)}, nil
}

func (*endpoint) TakesTools() bool { return true }

func (e *endpoint) Answer(ctx context.Context, r Request, emit func(string)) (talk.Message, error) {
	r.Model = cmp.Or(r.Model, e.model)
	answer, err := e.complete(ctx, &r, emit)
	if err == nil {
		err = e.checkNothingDropped(ctx, r, answer)
	}
	if err != nil {
		return talk.Message{}, err
	} else if answer.finish == "length" && !r.Trial {
		return talk.Message{}, ErrCutShort
	}
	m := answer.message()
	followsTool := len(r.Messages) > 0 && r.Messages[len(r.Messages)-1].Role == talk.Tool
	if len(m.ToolCalls) == 0 && !followsTool { // then no server wants it back
		m.Reasoning, m.ReasoningField = "", ""
	}
	return m, nil
}

// complete asks until it has an answer, or another attempt is of no use. It leaves r as the server took it.
func (e *endpoint) complete(ctx context.Context, r *Request, emit func(string)) (*assembly, error) {
	shares := int64(1)
	for attempt := 1; ; attempt++ {
		if e.sharing.Acquire(ctx, shares) != nil {
			return nil, context.Cause(ctx)
		}
		answer := &assembly{emit: emit}
		err := e.attempt(ctx, r, answer)
		if e.sharing.Release(shares); err == nil {
			return answer, nil
		}
		f, _ := errors.AsType[*modelapi.Fault](err)
		switch {
		case f != nil && f.Overflow():
			return nil, fmt.Errorf("%w; %w", err, ErrTooLong)
		case f == nil || answer.text.Len() > 0 && !f.Crowded(): // the chat would have its start twice
			return nil, err
		case refusesTools(f) && r.Tools != nil:
			r.Tools = nil
			continue
		case refusesReasoning(f) && slices.ContainsFunc(r.Messages, hasReasoning):
			r.Messages = withoutReasoning(r.Messages)
			continue
		case !f.Passing():
			return nil, err
		case attempt >= maxAttempts:
			return nil, fmt.Errorf("%w (tried %d times)", err, attempt)
		case f.Crowded(): // all that were in progress have failed, and together they would again
			shares = allShares
		}
		if answer.text.Len() > 0 && r.Restart != nil {
			if err := r.Restart(); err != nil {
				return nil, err
			}
		}
		pause := f.RetryAfter(retry.Backoff(attempt, firstPause, longestPause))
		if !retry.Sleep(ctx, min(pause, longestPause)) {
			return nil, context.Cause(ctx)
		}
	}
}

var unknownField = regexp.MustCompile(`(?i)unsupported|not supported|not permitted|not allowed|unknown|unrecognized|unexpected`)

// refusesReasoning recognizes a server that has no field for reasoning, which an agent's earlier backend may have given.
func refusesReasoning(f *modelapi.Fault) bool {
	return !f.Passing() && strings.Contains(f.Message, reasoningField) && unknownField.MatchString(f.Message)
}

func hasReasoning(m talk.Message) bool { return m.ReasoningField != "" }

func withoutReasoning(messages []talk.Message) []talk.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Reasoning, messages[i].ReasoningField = "", ""
	}
	return messages
}

// refusesTools recognizes Ollama's answer for a model that has no way to call them.
func refusesTools(f *modelapi.Fault) bool {
	return strings.Contains(f.Message, "does not support tools")
}

func (e *endpoint) attempt(ctx context.Context, r *Request, answer *assembly) error {
	if r.Model == "" {
		if err := e.exchange(ctx, http.MethodGet, "models", nil, firstModel(&r.Model)); err != nil {
			return fmt.Errorf("cannot list its models, to choose the first: %w", err)
		}
	}
	body, err := json.Marshal(chatRequestOf(*r))
	if err != nil {
		return err
	}
	return e.exchange(ctx, http.MethodPost, chatPath, body, answer.read)
}

func firstModel(into *string) func(io.Reader, string) error {
	return func(body io.Reader, _ string) error {
		var list struct{ Data []struct{ ID string } }
		if json.NewDecoder(io.LimitReader(body, maxEventBytes)).Decode(&list) != nil || len(list.Data) == 0 {
			return errors.New("it lists none; load one, or name one as the agent's model or with --backend-model")
		}
		*into = list.Data[0].ID
		return nil
	}
}

// exchange makes one request, and gives up if the endpoint stays silent.
func (e *endpoint) exchange(ctx context.Context, method, path string, body []byte, read func(io.Reader, string) error) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	silence := time.AfterFunc(e.stall, func() {
		abandon(fmt.Errorf("it was silent for %v; see that it runs, or raise --backend-timeout", e.stall))
	})
	defer silence.Stop()

	return e.api.Exchange(ctx, method, path, body, func(body io.Reader, mediaType string) error {
		return read(lively{body, func() { silence.Reset(e.stall) }}, mediaType)
	})
}

// lively tells of each read that brings something.
type lively struct {
	io.Reader
	heard func()
}

func (l lively) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if n > 0 {
		l.heard()
	}
	return n, err
}
