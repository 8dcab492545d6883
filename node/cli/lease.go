package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/google/uuid"

	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/subprocess"
)

const (
	// leasePatience is how long to go on trying to release.
	leasePatience = 10 * time.Second
	maxStopGrace  = 10 * time.Second
)

// lease is a lock or a run that this process holds.
type lease struct {
	ID    string `json:"id"`
	Fence uint64 `json:"fence"`

	kind string // "lock" or "run", as its operations are named
	node *target
	ttl  time.Duration
	// since is when the last grant was asked for. The node's count began no earlier.
	since time.Time
}

// begin takes the id and the fence from the result that granted the lease.
func (l *lease) begin(granted []byte) error {
	if err := json.Unmarshal(granted, l); err != nil || time.Since(l.since) < l.renewEvery() {
		return err
	}
	// There is no telling when in a long wait it was granted.
	return l.renew(context.Background(), time.Now().Add(l.ttl))
}

func (l *lease) renewEvery() time.Duration { return l.ttl / 3 }

// grace is the end of a lease that is set aside for stopping its command.
func (l *lease) grace() time.Duration { return min(l.ttl/6, maxStopGrace) }

// keep renews the lease until ctx ends, or it is lost or about to be.
func (l *lease) keep(ctx context.Context) error {
	for retry.Sleep(ctx, l.renewEvery()-time.Since(l.since)) {
		if err := l.renew(ctx, l.since.Add(l.ttl-l.grace())); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *lease) renew(ctx context.Context, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	asked := time.Now()
	err := l.node.Call(ctx, l.kind+".renew", inputFields{"id": l.ID}, nil)
	if err == nil {
		l.since = asked
	}
	return err
}

// The exit codes of a command that could not start, as shells give them.
const (
	exitCannotRun     = 126
	exitNoSuchCommand = 127
)

// during keeps the lease while a command runs. If the lease is lost, the error has a kind.
func (l *lease) during(signals subprocess.Signals, args, env []string) (code int, err error) {
	ctx, stopKeeping := context.WithCancelCause(context.Background())
	defer stopKeeping(nil)
	go func() { stopKeeping(l.keep(ctx)) }()

	cmd := subprocess.Command{Cmd: exec.CommandContext(ctx, args[0], args[1:]...), Grace: l.grace(), Signals: signals, KeepChildren: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, append(os.Environ(), env...)
	cmd.AtTerminal = isTerminal(os.Stdin) || isTerminal(os.Stderr)
	switch code, err = cmd.Run(ctx); {
	case cmd.Process != nil:
		return code, err
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return exitNoSuchCommand, fmt.Errorf("there is no command %q; check its name and PATH", args[0])
	}
	return exitCannotRun, fmt.Errorf("cannot run the command: %w", cmp.Or(context.Cause(ctx), err))
}

// inputFields are the input of an operation.
type inputFields map[string]any

// writeOnce repeats a write for as long as the lease could need it, and has it applied once.
func (l *lease) writeOnce(operation string, fields inputFields) (result json.RawMessage, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), min(l.ttl, leasePatience))
	defer cancel()
	fields["request_id"] = uuid.NewString()
	err := l.node.Call(ctx, operation, fields, &result)
	return result, err
}
