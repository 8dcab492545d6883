package op

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"

	"folkmoot/node/internal/op/reply"
)

var requestIDField = Field{
	Name: "request_id", Type: TypeString, maxBytes: 256,
	Help: "makes a retry safe: for an hour, the same id and input are applied once",
}

// Request is a write that was applied. Once what it concerned has been erased, it is empty.
type Request struct {
	Digest []byte          `json:"digest"`
	Result json.RawMessage `json:"result"`
	Labels []Label         `json:"inherited"`
}

// Requests keeps each Request for an hour.
type Requests interface {
	Get(tx *Tx, key string) (Request, bool)
	Put(tx *Tx, key string, r Request)
}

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
		delete(given, "wait")                                          // a retry waits only for the time that is left
		digest = sha256.Sum256(Encode([]any{tx.Call.Row.Name, given})) // sorts and compacts the fields
		if earlier, ok := tx.scope.Requests.Get(tx, key); ok {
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
	result := reply.JSON(Encode(out))
	if requestID != "" && tx.Trace.Wait == nil {
		for _, f := range tx.Call.Row.Native.Output {
			if f.Secret {
				reflect.ValueOf(out).Elem().FieldByIndex(f.index).SetZero()
			}
		}
		tx.Inherit(AuthorLabel(tx.Caller.Name))
		tx.scope.Requests.Put(tx, key, Request{digest[:], Encode(out), tx.Inherited()})
	}
	return result, nil
}
