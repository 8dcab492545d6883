package backend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/retry"
)

const (
	// DefaultStall is long, because a model on a CPU is silent while it reads its prompt.
	DefaultStall = 5 * time.Minute

	maxAttempts    = 4
	firstPause     = time.Second
	longestPause   = 30 * time.Second
	connectTimeout = 10 * time.Second
	maxKeyBytes    = 8 << 10
)

// endpoint speaks the OpenAI chat completions API.
type endpoint struct {
	base           *url.URL
	model, keyFile string
	stall          time.Duration
	// A bare transport uses no proxy and follows no redirect, so key and conversation go only where the operator said.
	transport *http.Transport
}

func newEndpoint(address, model, keyFile string, stall time.Duration) (*endpoint, error) {
	base, err := url.Parse(address)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("write it as http://HOST/v1, https://HOST/v1 or exec:COMMAND")
	case base.User != nil:
		return nil, errors.New("its URL cannot carry a key; use --backend-key-file")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions")
	e := &endpoint{base: base, model: model, keyFile: keyFile, stall: cmp.Or(stall, DefaultStall), transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
		DisableKeepAlives: true, // a connection costs little beside an answer, and a stale one would cost an attempt
	}}
	if _, err := e.key(); err != nil {
		return nil, err
	}
	return e, nil
}

// key is read for each request, so that it can be replaced with no restart.
func (e *endpoint) key() (string, error) {
	if e.keyFile == "" {
		return "", nil
	}
	file, err := os.Open(e.keyFile)
	if err != nil {
		// The path is left out, since a key is easily given in its place.
		return "", fmt.Errorf("its --backend-key-file cannot be read: %w", errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyBytes+1))
	key := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if err != nil || key == "" || len(text) > maxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("its --backend-key-file must hold an API key and nothing else")
	}
	return key, nil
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
		f, _ := errors.AsType[*fault](err)
		switch {
		case f == nil || answer.text.Len() > 0: // what was streamed cannot be taken back
			return talk.Message{}, err
		case f.refusesTools() && r.Tools != nil:
			r.Tools = nil
			continue
		case !f.passing():
			return talk.Message{}, err
		case attempt >= maxAttempts:
			return talk.Message{}, fmt.Errorf("%w (tried %d times)", err, attempt)
		}
		pause := f.retryAfter(retry.Backoff(attempt, firstPause, longestPause))
		if !retry.Sleep(ctx, min(pause, longestPause)) {
			return talk.Message{}, context.Cause(ctx)
		}
	}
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
	return e.exchange(ctx, http.MethodPost, "chat/completions", body, answer.read)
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

// exchange makes one request, and gives read the body and media type of a good response.
func (e *endpoint) exchange(ctx context.Context, method, path string, body []byte, read func(io.Reader, string) error) error {
	key, err := e.key()
	if err != nil {
		return err
	}
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	silence := time.AfterFunc(e.stall, func() {
		abandon(fmt.Errorf("it was silent for %v; see that it runs, or raise --backend-timeout", e.stall))
	})
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, method, e.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "folkmoot")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := e.transport.RoundTrip(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), error(broken("it cannot be reached", err)))
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		err = refusal(response)
	} else {
		err = read(lively{response.Body, func() { silence.Reset(e.stall) }}, response.Header.Get("Content-Type"))
	}
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*fault](err); ok && key != "" {
		f.message = strings.ReplaceAll(f.message, key, "[key]") // some endpoints repeat a key that they refuse
	}
	return cmp.Or(context.Cause(ctx), err)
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
