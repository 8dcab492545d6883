package demo

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"folkmoot/node/client"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// patience bounds each wait of the demo.
const patience = time.Minute

type fields = map[string]any

// deed is a call, as the audit trail will show it.
type deed struct{ Actor, Op, Outcome string }

// actor is an identity that calls one member through one door, one call at a time.
type actor struct {
	name, token string
	door        string // op.DoorRedis or op.DoorHTTP
	member      member
	tls         *tls.Config // nil for plaintext
	conn        redis.Conn  // to the Redis door, from the first call on
	deeds       []deed
}

func (a *actor) disconnect() {
	if a.conn != nil {
		_ = a.conn.Close() // it may have failed already
		a.conn = nil
	}
}

// call runs an operation, and tries again while the cluster is between leaders.
func (a *actor) call(ctx context.Context, operation string, input fields, output any) error {
	request, err := json.Marshal(input)
	if err != nil {
		return err
	}
	var result []byte
	var refusal *op.Error
	err = poll(ctx, func() (bool, error) {
		var err error
		result, err = a.send(ctx, operation, request)
		refusal = op.AsError(err)
		return refusal == nil || !refusal.Kind.Undecided(), nil
	})
	if refusal != nil {
		a.deeds = append(a.deeds, deed{a.name, operation, string(refusal.Kind)})
		return fmt.Errorf("%s called %s: %w", a.name, operation, errors.Join(refusal, err))
	}
	a.deeds = append(a.deeds, deed{a.name, operation, "ok"})
	return json.Unmarshal(result, output)
}

func (a *actor) send(ctx context.Context, operation string, request []byte) ([]byte, error) {
	if a.door == op.DoorHTTP {
		return a.post(ctx, operation, request)
	}
	result, err := redis.Bytes(a.command(ctx, strings.ToUpper(operation), request))
	refusal, _ := errors.AsType[redis.Error](err)
	for _, kind := range op.Kinds {
		if message, ok := strings.CutPrefix(string(refusal), kind.RedisPrefix+" "); ok {
			return nil, &op.Error{Kind: kind.Kind, Message: message}
		}
	}
	return result, err
}

// command keeps its connection, because each sign-in adds to the audit trail.
func (a *actor) command(ctx context.Context, name string, request []byte) (_ any, err error) {
	if a.conn == nil || a.conn.Err() != nil {
		a.conn, err = redis.DialContext(ctx, "tcp", a.member.RedisAddr(), redis.DialPassword(a.token),
			redis.DialUseTLS(a.tls != nil), redis.DialTLSConfig(a.tls), redis.DialReadTimeout(2*patience))
		if err != nil {
			return nil, err
		}
	}
	return redis.DoContext(a.conn, ctx, name, request)
}

func (a *actor) post(ctx context.Context, operation string, request json.RawMessage) (result json.RawMessage, _ error) {
	config := client.Config{URLs: []string{a.member.URL()}, Token: a.token}
	if a.tls != nil {
		config.RootCAs = a.tls.RootCAs
	}
	c, err := client.New(config)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	err = c.Call(ctx, operation, request, &result)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		err = &op.Error{Kind: op.Kind(refusal.Kind), Message: refusal.Message}
	}
	return result, err
}

// poll asks until the answer is yes. It asks seldom, because every question adds to the audit trail.
func poll(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !retry.Sleep(ctx, 400*time.Millisecond) {
			return ctx.Err()
		}
	}
}
