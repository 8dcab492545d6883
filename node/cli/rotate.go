package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
)

const (
	rotateOperation = "identity.rotate"
	// readWithin is how long the reader of a pipe has to take the new token.
	readWithin = 10 * time.Second
)

// rotation is the input of an identity.rotate whose token this command is to make.
type rotation map[string]json.RawMessage

// asRotation leaves to the node an input that is malformed, or that would show no token.
func asRotation(operation string, input []byte) (r rotation, ok bool) {
	r = rotation{}
	ok = operation == rotateOperation && (len(input) == 0 || json.Unmarshal(input, &r) == nil && r != nil)
	return r, ok && r["token_hash"] == nil && string(r["dry_run"]) != "true"
}

func (r rotation) with(field string, value any) []byte {
	input := maps.Clone(r)
	if input[field] = op.Encode(value); field == "dry_run" {
		delete(input, "request_id")
	}
	return op.Encode(input)
}

// rotate prints the new token before the old one ends, so that whenever it fails, or is killed, its user has one that works.
// A dry run comes first, so that a call which will be refused prints nothing.
func (p *program) rotate(node *target, r rotation, output layout) error {
	var result identity.Rotated
	if err := node.Call(context.Background(), rotateOperation, json.RawMessage(r.with("dry_run", true)), &result); err != nil {
		return err
	}
	if err := p.checkTokenIsKept(node, result.Name); err != nil {
		return err
	}
	result.Token, result.DryRun = identity.NewToken(), false
	err := p.globals.print(op.Encode(result), output)
	if err == nil {
		err = awaitDelivery(os.Stdout)
	}
	if err != nil {
		return fmt.Errorf("the new token could not be written, so the old one still stands: %w", err)
	}

	_, err = node.call(rotateOperation, r.with("token_hash", identity.HashOf(result.Token)))
	switch {
	case err == nil || node.accepts(result.Token): // a retry is refused once the caller's own token has ended
		return nil
	case op.KindOf(err) == op.KindUnknown:
		return op.Unknown("%v. Keep both tokens: exactly one of them works, and `folkmoot whoami` tells which", err)
	}
	return &op.Error{Kind: op.KindOf(err), Message: err.Error() + ". The token above is of no use, and the old one still stands"}
}

// checkTokenIsKept refuses to throw away a human steward's own new token, which there may be nobody else to replace.
func (p *program) checkTokenIsKept(node *target, name string) error {
	if (p.globals.field == "" || p.globals.field == "token") && !isNullDevice(os.Stdout) {
		return nil
	}
	var me struct{ Name, Kind, Tier string }
	if err := node.Call(context.Background(), "whoami", nil, &me); err != nil || me.Name != name || me.Kind != "human" || me.Tier != "steward" {
		return err
	}
	return usagef("your new token would be shown to nobody, which would lock you out; save it, as with --field token > new.token")
}

func isNullDevice(f *os.File) bool {
	info, err := f.Stat()
	null, missing := os.Stat(os.DevNull)
	return err == nil && missing == nil && info.Mode()&os.ModeCharDevice != 0 && !isTerminal(f) && os.SameFile(info, null)
}

// accepts reports whether the cluster takes another token than the target's.
func (t *target) accepts(token string) bool {
	other := *t
	other.token, other.client = token, other.newClient
	_, err := other.call("whoami", nil)
	return err == nil
}

// awaitDelivery returns once what was written is on a file's disk, or has been taken by a pipe's reader.
func awaitDelivery(f *os.File) error {
	info, err := f.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return f.Sync()
	case info.Mode()&os.ModeNamedPipe == 0:
		return nil
	}
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		unread, abandoned := pipeState(f)
		if !unread {
			return nil
		} else if abandoned || time.Since(began) > readWithin {
			return errors.New("nothing has read it from the pipe")
		}
	}
}
