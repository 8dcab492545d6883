package runner

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"time"

	"folkmoot/node/client"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// Call runs an operation. Its input and output go through encoding/json, and a refusal is an *op.Error.
type Call func(ctx context.Context, operation string, in, out any) error

// Link is the runner's way to its cluster.
type Link struct {
	// Call runs operations as the runner.
	Call Call
	// As runs them as the holder of a token, until done is called.
	As func(token string) (call Call, done func(), err error)
	// URL and CAFile tell a command how to reach the cluster. Either may be empty.
	URL, CAFile string
}

// Within links a runner to the member that it runs in.
func Within(path op.Path) Link {
	return Link{
		Call: op.Client{Path: path, Who: op.Server}.Call,
		As: func(token string) (Call, func(), error) {
			return func(ctx context.Context, operation string, in, out any) error {
				result, err := op.Invoke(ctx, path, token, op.Origin{Door: op.DoorRunner, Addr: netip.IPv6Loopback()}, operation, op.Encode(in))
				return decode(result, err, out)
			}, func() {}, nil
		},
	}
}

func decode(result []byte, err error, out any) error {
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(result, out)
}

// Over links a runner to a cluster over HTTP, as the holder of config's token.
func Over(config client.Config) (link Link, done func(), err error) {
	own := config
	own.NoRequestIDs = true // reports are numbered, and a replayed claim would lack its token
	link.Call, done, err = dial(own)
	link.As = func(token string) (Call, func(), error) {
		agent := config
		agent.Token = token
		return dial(agent)
	}
	return link, done, err
}

func dial(config client.Config) (Call, func(), error) {
	c, err := client.New(config)
	if err != nil {
		return nil, nil, err
	}
	return func(ctx context.Context, operation string, in, out any) error {
		err := c.Call(ctx, operation, in, out)
		if failure, ok := errors.AsType[*client.Error](err); ok {
			return &op.Error{Kind: op.Kind(failure.Kind), Message: failure.Message}
		}
		return err
	}, c.Close, nil
}

const (
	retryPause = 100 * time.Millisecond
	// answerTimeout is how long a member has to answer, beyond any wait, before another is tried.
	answerTimeout = 5 * time.Second
	// longPoll is the wait of a call that is repeated until something happens.
	longPoll = time.Minute
)

type fields = map[string]any

// once makes one attempt at a call that may wait for so long.
func (call Call) once(ctx context.Context, wait time.Duration, operation string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, wait+answerTimeout)
	defer cancel()
	return call(ctx, operation, in, out)
}

// insist repeats a call that is safe to repeat, through any failover, until it is decided or ctx ends.
func (call Call) insist(ctx context.Context, wait time.Duration, operation string, in, out any) error {
	for {
		if err := call.once(ctx, wait, operation, in, out); !op.KindOf(err).Undecided() || !retry.Sleep(ctx, retryPause) {
			return err
		}
	}
}
