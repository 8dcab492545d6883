package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"folkmoot/node/internal/op/talk"
)

const (
	// mostBytesPerToken is twice what prose has. A count of tokens that implies more is suspect.
	mostBytesPerToken = 8
	// leastContext is, in tokens, less than any server cuts a long message down to.
	leastContext = 256
	// framingTokens is more than a chat template puts around one message or tool call.
	framingTokens = 64
	// spareWords of padding allow for a few that a tokenizer joins to their neighbours.
	spareWords = 8
)

var errDropped = fmt.Errorf("its counts of tokens show that it dropped the start of the conversation, as Ollama does when its context "+
	"is full (raise OLLAMA_CONTEXT_LENGTH, or the model's num_ctx); %w", ErrTooLong)

// checkNothingDropped fails if the model was not shown the whole request.
//
// Ollama makes a request fit by dropping its oldest messages, and answers as if it had not. Its count of the prompt's tokens
// is of what it kept. An estimate from the text's length cannot tell when only a short first message is gone, and that is
// often the task. So where there is doubt, a trial pads the first message with a word for each token of the answer. If the
// count grows by as much, the model saw that message, and had room for its answer too.
func (e *endpoint) checkNothingDropped(ctx context.Context, r Request, answer *assembly) error {
	counted := answer.usage.InputTokens
	if counted == 0 || len(r.Messages) == 0 || !e.mayHaveDropped(ctx, r, answer) {
		return nil
	}
	count := func(padding uint64) (uint64, error) {
		trial := r
		trial.Trial, trial.Restart, trial.Messages = true, nil, slices.Clone(r.Messages)
		trial.Messages[0].Content += strings.Repeat(" a", int(padding))
		answer, err := e.complete(ctx, &trial, func(string) {})
		if err != nil {
			return 0, err
		}
		return answer.usage.InputTokens, nil
	}

	words := min(answer.usage.OutputTokens, talk.MaxMessageBytes) + spareWords
	padded, err := count(words)
	if err == nil && padded > counted+words-spareWords {
		// More than a token for each byte of padding means that the first count left out what was cached.
		if padded > counted+2*words+framingTokens {
			e.miscounts.Store(true)
		}
		return nil
	}
	var again uint64
	if err == nil {
		again, err = count(0)
	}
	switch {
	case err != nil && (answer.isOllama || e.drops.Load() || ctx.Err() != nil):
		return fmt.Errorf("cannot check that the model saw the whole conversation: %w", err)
	case again == counted:
		e.drops.Store(true)
		return errDropped
	}
	e.miscounts.Store(true) // its count of one request varies, as with a cache, or it takes no trials
	return nil
}

// mayHaveDropped reports whether a trial is worth its cost, which is that the server reads the conversation again.
func (e *endpoint) mayHaveDropped(ctx context.Context, r Request, answer *assembly) bool {
	if answer.isOllama || e.drops.Load() {
		return !surelyFits(r, answer.usage, e.ollamaContext(ctx, r.Model))
	}
	// A gateway may hide Ollama. It keeps the system prompt and the last message, so a count below even those is made up.
	_, conversation := r.Sizes()
	kept := min(len(r.System)+r.Messages[len(r.Messages)-1].Size(), leastContext*mostBytesPerToken)
	seen := answer.usage.InputTokens * mostBytesPerToken
	return !e.miscounts.Load() && uint64(kept) <= seen && seen < uint64(len(r.System)+conversation)
}

// surelyFits reports whether the counts rule out that Ollama dropped anything to fit a context of so many tokens.
func surelyFits(r Request, used talk.Usage, limit uint64) bool {
	if used.InputTokens+used.OutputTokens >= limit {
		return false
	}
	// Ollama drops no more than it must, so the last message that it dropped is longer than the room that is left.
	var longest, sinceAnswer uint64
	for i, m := range r.Messages {
		most := uint64(m.Size() + framingTokens*(1+len(m.ToolCalls))) // a token has at least one byte
		if i > 0 && m.Role == talk.User && r.Messages[i-1].Role != talk.Assistant {
			longest += most // it may be sent as one with the message before
		}
		if longest = max(longest, most); m.Role == talk.Assistant {
			sinceAnswer = m.Usage.InputTokens
		}
		sinceAnswer += most
	}
	return used.InputTokens+longest <= limit || r.Continues && sinceAnswer <= limit
}

// ollamaContext returns the tokens of context with which Ollama has loaded a model, or 0 if it does not say.
func (e *endpoint) ollamaContext(ctx context.Context, model string) uint64 {
	var loaded struct {
		Models []struct {
			Name    string
			Context uint64 `json:"context_length"`
		}
	}
	_ = e.exchange(ctx, http.MethodGet, "../api/ps", nil, func(body io.Reader, _ string) error { // without it, a trial decides
		return json.NewDecoder(io.LimitReader(body, maxEventBytes)).Decode(&loaded)
	})
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, model) || strings.EqualFold(m.Name, model+":latest") {
			return m.Context
		}
	}
	return 0
}
