package runner

import (
	"context"
	"errors"
	"fmt"

	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/runner/backend"
)

// leastToCompact is about the length of a summary, so a shorter conversation is not what fills a context.
const leastToCompact = 1 << 10

// overflowed reports whether a request, or the answer to it, did not fit the model's context.
func overflowed(err error) bool {
	return errors.Is(err, backend.ErrTooLong) || errors.Is(err, backend.ErrCutShort)
}

// advise adds to the error of a request that overflowed what would make it fit.
func (t *turn) advise(ctx context.Context, request backend.Request, err error) error {
	switch {
	case !overflowed(err):
		return err
	case t.Kind == talk.KindGenerate:
		return fmt.Errorf("%w; ask for less, or give the model a larger context", err)
	case errors.Is(err, backend.ErrTooLong) && t.overflowsWhenEmpty(ctx, request):
		tools, _ := request.Sizes()
		return fmt.Errorf("%w: the tools (%d bytes) and the system prompt (%d) alone fill its context, so it will not help to send compact; "+
			"give the model a larger context, or use agent.set for a shorter profile or fewer tools, as in: "+
			"folkmoot agent set %s %s --tools describe,invoke",
			err, tools, len(request.System), t.Agent.Session, t.Agent.Name)
	}
	return fmt.Errorf("%w; send compact to the agent's ctl, ask for less, or give the model a larger context", err)
}

// overflowsWhenEmpty reports whether a request that was too long would be so with no conversation.
func (t *turn) overflowsWhenEmpty(ctx context.Context, request backend.Request) bool {
	if _, conversation := request.Sizes(); conversation < leastToCompact {
		return true
	}
	request.Messages = []talk.Message{{Role: talk.User, Content: "Hello."}}
	request.Trial, request.Continues, request.Restart = true, false, nil
	_, err := t.model.Answer(ctx, request, func(string) {})
	return errors.Is(err, backend.ErrTooLong)
}
