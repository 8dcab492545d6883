package backend

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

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

	chatPath = "chat/completions"
)

// endpoint speaks the OpenAI chat completions API.
type endpoint struct {
	api   *modelapi.Endpoint
	model string
	stall time.Duration
}

func newEndpoint(address, model, keyFile string, stall time.Duration) (*endpoint, error) {
	api, err := modelapi.New("--backend", address, chatPath, keyFile)
	if errors.Is(err, modelapi.ErrNotURL) {
		return nil, errors.New("write it as http://HOST/v1, https://HOST/v1 or exec:COMMAND")
	} else if err != nil {
		return nil, err
	}
	return &endpoint{api, model, cmp.Or(stall, DefaultStall)}, nil
}

func (*endpoint) TakesTools() bool { return true }

func (e *endpoint) Answer(ctx context.Context, r Request, emit func(string)) (talk.Message, error) {
	r.Model = cmp.Or(r.Model, e.model)
	for attempt := 1; ; attempt++ {
		answer := &assembly{emit: emit}
		err := e.attempt(ctx, &r, answer)
		if err == nil {
			return answer.message(), nil
		}
		f, _ := errors.AsType[*modelapi.Fault](err)
		switch {
		case f != nil && f.Overflow():
			return talk.Message{}, fmt.Errorf("%w; %w", err, ErrTooLong)
		case f == nil || answer.text.Len() > 0: // what was streamed cannot be taken back
			return talk.Message{}, err
		case refusesTools(f) && r.Tools != nil:
			r.Tools = nil
			continue
		case !f.Passing():
			return talk.Message{}, err
		case attempt >= maxAttempts:
			return talk.Message{}, fmt.Errorf("%w (tried %d times)", err, attempt)
		}
		pause := f.RetryAfter(retry.Backoff(attempt, firstPause, longestPause))
		if !retry.Sleep(ctx, min(pause, longestPause)) {
			return talk.Message{}, context.Cause(ctx)
		}
	}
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
