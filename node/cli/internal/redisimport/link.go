package redisimport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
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
// It repeats no command, since a second RPUSH would double a list.
//
// An answer is nil, an int64, a string, a []byte, a list of answers, or a
// redis.Error if the server refused the command.
type link struct {
	Server
	name string
	conn redis.Conn
}

// broken is an error that ends the import. Any other concerns one key.
type broken struct{ error }

func (b broken) Unwrap() error { return b.error }

var (
	errInterrupted       = broken{errors.New("interrupted")}
	errWatchedKeyChanged = errors.New("a watched key has changed")
)

func (s Server) open(ctx context.Context, name string, database int) (l link, err error) {
	l = link{Server: s, name: name}
	l.conn, err = redis.DialContext(ctx, "tcp", s.Addr,
		redis.DialUseTLS(s.TLS != nil), redis.DialTLSConfig(s.TLS),
		redis.DialConnectTimeout(connectTimeout), redis.DialReadTimeout(answerTimeout), redis.DialWriteTimeout(answerTimeout))
	if err != nil && ctx.Err() != nil {
		return l, errInterrupted
	} else if err != nil {
		return l, l.judge(err)
	}
	if err = l.signIn(); err == nil && database != 0 {
		_, err = l.one(ctx, "SELECT", database)
	}
	if err != nil {
		l.close()
	}
	return l, err
}

// signIn names the default user, because a Redis with no password accepts that and refuses a password alone.
func (l link) signIn() error {
	if l.Password == "" {
		return nil
	}
	_, err := l.conn.Do("AUTH", cmp.Or(l.Username, "default"), l.Password)
	if l.Username == "" && hasPrefix(err, "wrong number of arguments") { // Redis has had users only since 6.0
		_, err = l.conn.Do("AUTH", l.Password)
	}
	if ending := l.judge(err); ending != nil || err == nil {
		return ending
	}
	return l.signInRefused(err)
}

func (l link) signInRefused(err error) error {
	return broken{fmt.Errorf("%s at %s refused the sign-in (%w); %s", l.name, l.Addr, err, l.SignInHelp)}
}

func (l link) close() { _ = l.conn.Close() }

// send pipelines commands. Its error is broken, and a refusal of one command stays in that answer.
// An interrupt stops only the next pipeline, so that the connection can still clean up.
func (l link) send(ctx context.Context, commands []words) ([]any, error) {
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	if len(commands) == 0 {
		return nil, nil
	}
	for _, command := range commands {
		if err := l.conn.Send(text(command[0]), command[1:]...); err != nil {
			return nil, l.judge(err)
		}
	}
	answers, err := l.conn.Do("") // reads the answers to all that was sent
	if err != nil {
		return nil, l.judge(err)
	}
	return list(answers), l.judgeEach(list(answers))
}

// transact is send within MULTI and EXEC. It returns errWatchedKeyChanged if EXEC ran nothing for that reason.
func (l link) transact(ctx context.Context, commands []words) ([]any, error) {
	if len(commands) == 0 {
		return nil, nil
	}
	answers, err := l.send(ctx, slices.Concat([]words{{"MULTI"}}, commands, []words{{"EXEC"}}))
	if err != nil {
		return nil, err
	}
	multi, queued, exec := answers[0], answers[1:len(answers)-1], answers[len(answers)-1]
	switch aborted := cmp.Or(refusal(multi), refusal(exec)); {
	case aborted != nil:
		for i := range queued {
			queued[i] = cmp.Or(refusal(queued[i]), aborted)
		}
		return queued, nil
	case exec == nil:
		return nil, errWatchedKeyChanged
	case len(list(exec)) != len(commands):
		return nil, l.judge(fmt.Errorf("EXEC gave %d answers to %d commands", len(list(exec)), len(commands)))
	}
	return list(exec), l.judgeEach(list(exec))
}

// judge returns nil unless the error ends the import.
func (l link) judge(err error) error {
	switch {
	case err == nil:
		return nil
	case refusal(err) == nil:
		return broken{fmt.Errorf("the connection to %s at %s failed (%w)", l.name, l.Addr, err)}
	case hasPrefix(err, "NOAUTH ", "WRONGPASS ", "AUTH ") || strings.Contains(err.Error(), "unauthenticated"):
		return l.signInRefused(err)
	case hasPrefix(err, "TRYAGAIN", "UNKNOWN", "OOM", "LOADING", "BUSY ", "MASTERDOWN", "CLUSTERDOWN"):
		// These say nothing about a key, and would meet the next one too.
		return broken{fmt.Errorf("%s at %s cannot go on (%w)", l.name, l.Addr, err)}
	}
	return nil
}

func (l link) judgeEach(answers []any) error {
	for _, answer := range answers {
		if err := l.judge(refusal(answer)); err != nil {
			return err
		}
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
	return answers[0], nil
}

// each runs a command on each of the keys.
func (l link) each(ctx context.Context, names []string, command ...any) ([]any, error) {
	commands := make([]words, len(names))
	for i, name := range names {
		commands[i] = append(slices.Clip(command), name)
	}
	return l.send(ctx, commands)
}

// refusal returns the server's error if the answer is one, and otherwise nil.
func refusal(answer any) error {
	if err, ok := answer.(redis.Error); ok {
		return err
	}
	return nil
}

// firstRefusal returns EXECABORT only if no other answer gives its cause.
func firstRefusal(answers []any) (aborted error) {
	for _, answer := range answers {
		if err := refusal(answer); hasPrefix(err, "EXECABORT ") {
			aborted = err
		} else if err != nil {
			return err
		}
	}
	return aborted
}

// hasPrefix reports whether err wraps a refusal that starts with one of the prefixes, after any ERR.
func hasPrefix(err error, prefixes ...string) bool {
	refused, _ := errors.AsType[redis.Error](err)
	message := strings.TrimPrefix(string(refused), "ERR ")
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(message, prefix) })
}

func isUnknownCommand(err error) bool { return hasPrefix(err, "unknown command") }

// These read answers, and give the zero value for one of another shape.

func text(answer any) string {
	if bulk, ok := answer.([]byte); ok {
		return string(bulk)
	}
	s, _ := answer.(string)
	return s
}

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
		content, _ := word.([]byte) // what was read from the source
		name, _ := word.(string)
		bytes += len(content) + len(name) + 16
	}
	return bytes
}
