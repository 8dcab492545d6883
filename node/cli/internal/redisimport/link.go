package redisimport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	connectTimeout = 10 * time.Second
	answerTimeout  = 2 * time.Minute
)

// Server is one end of an import.
type Server struct {
	Addr, Username, Password string
	TLS                      *tls.Config // nil for none
	// SignInHelp says how to give the password, for when it is missing or wrong.
	SignInHelp string
}

// words are one command.
type words = []any

// link is one connection to one database, so that WATCH holds from call to call.
type link struct {
	Server
	name   string
	client *redis.Client
	conn   *redis.Conn
}

// broken is an error that ends the import. Any other concerns one key.
type broken struct{ error }

func (b broken) Unwrap() error { return b.error }

func (s Server) open(name string, database int) link {
	client := redis.NewClient(&redis.Options{
		Addr: s.Addr, Username: s.Username, Password: s.Password, TLSConfig: s.TLS, DB: database,
		Protocol:   2,  // scores stay the text that the source wrote
		MaxRetries: -1, // a repeated RPUSH would double a list

		DialTimeout: connectTimeout, DialerRetries: 1, ReadTimeout: answerTimeout, WriteTimeout: answerTimeout,
		DisableIdentity: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	return link{Server: s, name: name, client: client, conn: client.Conn()}
}

func (l link) close() { _, _ = l.conn.Close(), l.client.Close() }

// send pipelines commands. Its error is broken, and a refusal of one command stays in that answer.
func (l link) send(ctx context.Context, commands []words) ([]*redis.Cmd, error) {
	return l.run(ctx, l.conn.Pipeline(), commands)
}

// transact is send within MULTI and EXEC. It returns redis.TxFailedErr if a watched key has changed.
func (l link) transact(ctx context.Context, commands []words) ([]*redis.Cmd, error) {
	return l.run(ctx, l.conn.TxPipeline(), commands)
}

func (l link) run(ctx context.Context, pipe redis.Pipeliner, commands []words) ([]*redis.Cmd, error) {
	if ctx.Err() != nil {
		return nil, broken{errors.New("interrupted")}
	}
	answers := make([]*redis.Cmd, len(commands))
	for i, command := range commands {
		answers[i] = pipe.Do(ctx, command...)
	}
	_, err := pipe.Exec(context.WithoutCancel(ctx)) // go-redis would drop the connection, which has yet to clean up
	if errors.Is(err, redis.TxFailedErr) {
		return nil, err
	}
	err = l.judge(err)
	for i := 0; err == nil && i < len(answers); i++ {
		err = l.judge(answers[i].Err())
	}
	return answers, err
}

// passingTrouble are the errors that say nothing about a key, and would meet the next one too.
var passingTrouble = []string{"TRYAGAIN", "UNKNOWN", "OOM", "LOADING", "BUSY ", "MASTERDOWN", "CLUSTERDOWN"}

// judge returns nil unless the error ends the import.
func (l link) judge(err error) error {
	_, isAnswer := errors.AsType[redis.Error](err)
	hasPrefix := func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) }
	switch {
	case err == nil:
		return nil
	case redis.IsAuthError(err) || hasPrefix("AUTH "):
		return broken{fmt.Errorf("%s at %s refused the sign-in (%w); %s", l.name, l.Addr, err, l.SignInHelp)}
	case !isAnswer:
		return broken{fmt.Errorf("the connection to %s at %s failed (%w)", l.name, l.Addr, err)}
	case slices.ContainsFunc(passingTrouble, hasPrefix):
		return broken{fmt.Errorf("%s at %s cannot go on (%w)", l.name, l.Addr, err)}
	}
	return nil
}

// one runs a command that must succeed.
func (l link) one(ctx context.Context, command ...any) (any, error) {
	answers, err := l.send(ctx, []words{command})
	if err != nil {
		return nil, err
	}
	if err := firstRefusal(answers); err != nil {
		return nil, fmt.Errorf("%s refused %s: %w", l.name, command[0], err)
	}
	return answers[0].Val(), nil
}

// each runs a command on each of the keys.
func (l link) each(ctx context.Context, names []string, command ...any) ([]*redis.Cmd, error) {
	commands := make([]words, len(names))
	for i, name := range names {
		commands[i] = append(slices.Clip(command), name)
	}
	return l.send(ctx, commands)
}

func isNil(err error) bool { return errors.Is(err, redis.Nil) }

// These read answers, and give the zero value for one of another shape.

func text(answer any) string { s, _ := answer.(string); return s }

func number(answer any) int64 { n, _ := answer.(int64); return n }

func list(answer any) []any { items, _ := answer.([]any); return items }

func item(answer any, i int) any {
	if items := list(answer); i < len(items) {
		return items[i]
	}
	return nil
}

func fields(answer any) map[string]any {
	byName := map[string]any{}
	for pair := range slices.Chunk(list(answer), 2) {
		byName[text(pair[0])] = item(pair, 1)
	}
	return byName
}

func splitScan(answer any) (cursor string, found []any) {
	return text(item(answer, 0)), list(item(answer, 1))
}

func sizeOf(command words) (bytes int) {
	for _, word := range command {
		bytes += len(text(word)) + 16
	}
	return bytes
}
