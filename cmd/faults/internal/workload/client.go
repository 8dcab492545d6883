package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"folkmoot/cmd/internal/process"
)

func init() { logging.Disable() } // it would report each member that is down

// client makes one request at a time, and repeats none but under a request id.
type client struct {
	load *Load
	id   int
	rand *rand.Rand
	ops  []Op

	member *process.Member
	redis  *redis.Client
	http   *http.Client
	// guest is signed in with a token that is about to be revoked.
	guest      *redis.Client
	guestToken string
	cache      *cache // nil until it is needed
}

// Requests end by their own timeouts, so that stopping the load leaves none in doubt.
var background = context.Background()

func (c *client) dial(token string) *redis.Client { return redis.NewClient(c.redisOptions(token)) }

func (c *client) redisOptions(token string) *redis.Options {
	return &redis.Options{
		Addr: c.member.RedisAddr, Password: token, Protocol: 2 + c.id%2, PoolSize: 4, DisableIdentity: true,
		MaxRetries: -1, DialerRetries: 1, DialerRetryTimeout: time.Millisecond, ReadTimeout: process.Patience,
	}
}

func (c *client) attach(m *process.Member) {
	if c.member != m {
		c.detach()
		c.member = m
		c.redis, c.http = c.dial(c.load.tokens[worker]), &http.Client{Timeout: process.Patience, Transport: &http.Transport{}}
	}
}

func (c *client) detach() {
	if c.member != nil {
		_ = c.redis.Close()
		c.http.CloseIdleConnections()
	}
	if c.cache != nil {
		_ = c.cache.redis.Close()
	}
	c.dismissGuest()
	c.member, c.cache = nil, nil
}

func (c *client) dismissGuest() {
	if c.guest != nil {
		_ = c.guest.Close()
	}
	c.guest, c.guestToken = nil, ""
}

// record times a request, which fills in its answer.
func (c *client) record(key, do string, request func(*Op) error) Op {
	o := Op{Key: key, Do: do, Client: c.id, Member: c.member.Name, ID: c.load.ids.Add(1), Call: c.load.Now()}
	err := request(&o)
	o.Return, o.Outcome = c.load.Now(), outcomeOf(err)
	if o.Outcome != OK {
		o.Error = err.Error()
	}
	c.load.note(o)
	if o.Outcome == unsent {
		m := c.member
		c.detach() // go-redis would wait a second before it dials again
		c.attach(m)
		time.Sleep(20 * time.Millisecond)
	} else if !c.load.Forgetful {
		c.ops = append(c.ops, o)
	}
	return o
}

var redisOutcomes = map[string]Outcome{
	"TRYAGAIN": Unavailable, "UNKNOWN": Unknown, "NOPERM": denied, "NOAUTH": unauthenticated, "WRONGPASS": unauthenticated, "OOM": "full",
}

func outcomeOf(err error) Outcome {
	if err == nil || errors.Is(err, redis.Nil) {
		return OK
	}
	if refusal, ok := errors.AsType[*process.Refusal](err); ok {
		return Outcome(refusal.Kind)
	}
	if errors.Is(err, redis.TxFailedErr) {
		return conflict
	}
	if refusal, ok := errors.AsType[redis.Error](err); ok {
		prefix, _, _ := strings.Cut(refusal.Error(), " ")
		if outcome, known := redisOutcomes[prefix]; known {
			return outcome
		}
		return Outcome(prefix)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return unsent
	}
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() {
		return Hung
	}
	return Unknown
}

// garbled is an answer that does not fit its request.
func garbled(answer any) error {
	return &process.Refusal{Kind: "garbled", Message: fmt.Sprintf("%.200v", answer)}
}

type input = map[string]any

// call runs a native operation over HTTP. Output may be nil.
func (c *client) call(token, operation string, in input, output any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, c.member.URL()+"/v1/"+operation, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	var refused struct{ Error *process.Refusal }
	switch {
	case response.StatusCode == http.StatusOK && (output == nil || json.Unmarshal(body, output) == nil):
		return nil
	case json.Unmarshal(body, &refused) == nil && refused.Error != nil:
		return refused.Error
	}
	return garbled(string(body))
}

// callUntilKnown sends a write up to three times under one request id, which must apply it once.
func (c *client) callUntilKnown(token string, o *Op, in input, output any) error {
	in["request_id"] = strconv.FormatInt(o.ID, 10)
	err := c.call(token, o.Do, in, output)
	for try := 1; try < 3 && outcomeOf(err) == Unknown; try++ {
		if again := c.call(token, o.Do, in, output); outcomeOf(again) == OK || outcomeOf(again) == Hung {
			return again
		}
	}
	return err
}

// number reads a reply that is an integer, its text, or nil for zero.
func number(reply any, err error) (int64, error) {
	if err != nil || reply == nil {
		return 0, err
	}
	n, err := strconv.ParseInt(fmt.Sprint(reply), 10, 64)
	if err != nil {
		return 0, garbled(reply)
	}
	return n, nil
}

func numbers[T any](replies []T, err error) ([]int64, error) {
	list := make([]int64, len(replies))
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = number(replies[i], nil)
	}
	return list, err
}

// readLists reads whole lists in one transaction.
func (c *client) readLists(o *Op, keys ...string) error {
	var reads []*redis.StringSliceCmd
	_, err := c.redis.TxPipelined(background, func(tx redis.Pipeliner) error {
		for _, key := range keys {
			reads = append(reads, tx.LRange(background, key, 0, -1))
		}
		return nil
	})
	o.Lists = make(lists, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		o.Lists[i], err = numbers(reads[i].Result())
	}
	o.Got = int64(len(o.Lists[0]))
	return err
}
