package op

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"time"

	"folkmoot/node/internal/op/reply"
)

const requestMemory = time.Hour

var requestIDField = Field{
	Name: "request_id", Type: TypeString, maxBytes: 256,
	Help: "makes a retry safe: for an hour, the same id and input are applied once",
}

// request is a write that was applied, under its requestKey.
type request struct {
	Digest    []byte          `json:"digest"`
	Result    json.RawMessage `json:"result"`
	Inherited []Label         `json:"inherited"`
}

func (r request) Labels() []Label { return r.Inherited }

var requests = NewTable[request]("request")

// An erased request leaves its key, so that a late retry cannot bring the data back.
var requestKeeper = Keep(requests, "", Care[request]{
	Remove: func(tx *Tx, key string, _ request) { requests.Update(tx, key, request{}) },
})

// requestKey is a hash, since a caller's id may say whom the request is about.
func requestKey(caller, requestID string) string {
	sum := sha256.Sum256([]byte(caller + "/" + requestID))
	return hex.EncodeToString(sum[:16])
}

// once runs a handler, unless the caller has had this request applied already.
// run returns a pointer to its result.
func once(tx *Tx, requestID string, given rawFields, run func() (any, error)) (reply.Reply, error) {
	var key string
	var digest [sha256.Size]byte
	if requestID != "" {
		key = requestKey(tx.Caller.Name, requestID)
		delete(given, "wait")                                           // a retry waits only for the time that is left
		digest = sha256.Sum256(marshal([]any{tx.Call.Row.Name, given})) // sorts and compacts the fields
		if earlier, ok := requests.Get(tx, key); ok {
			if earlier.Digest == nil {
				return nil, Conflict("request_id %q was applied, and what it concerned has since been erased; use a new id", requestID)
			}
			if !bytes.Equal(earlier.Digest, digest[:]) {
				return nil, Conflict("request_id %q was used for another input within the last hour; use a new id", requestID)
			}
			tx.Trace.Op = "request.replay" // so that the trail shows the write once
			return reply.JSON(earlier.Result), nil
		}
	}

	out, err := run()
	if err != nil {
		return nil, err
	}
	result := reply.JSON(marshal(out))
	if requestID != "" && tx.Trace.Wait == nil {
		for _, f := range tx.Call.Row.Native.Output {
			if f.Secret {
				reflect.ValueOf(out).Elem().FieldByIndex(f.index).SetZero()
			}
		}
		tx.Inherit(AuthorLabel(tx.Caller.Name))
		requests.PutUntil(tx, key, request{digest[:], marshal(out), tx.Inherited()}, tx.Now().Add(requestMemory))
	}
	return result, nil
}
