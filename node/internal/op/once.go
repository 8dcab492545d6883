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
	Digest []byte          `json:"digest" cbor:"1,keyasint"`
	Result json.RawMessage `json:"result" cbor:"2,keyasint"`
	Labels []Label         `json:"inherited" cbor:"3,keyasint"`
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

// requestDigest tells a retry from another input under the same id. It hashes the row's name and the
// fields as a compact JSON list, and leaves out wait, since a retry waits only for the time that is left.
func requestDigest(row *Row, given rawFields) [sha256.Size]byte {
	text := append(append(append(make([]byte, 0, 512), `["`...), row.Name...), `",{`...)
	separator := `"`
	for _, f := range given {
		if string(f.name) != "wait" {
			text = append(append(append(text, separator...), f.name...), `":`...)
			text, separator = append(text, compact(f.value)...), `,"`
		}
	}
	return sha256.Sum256(append(text, "}]"...))
}

// once runs a handler, unless the caller has had this request applied already.
func once(tx *Tx, in *parsedInput, run untypedHandler) (reply.Reply, error) {
	var key string
	if in.requestID != "" {
		key = requestKey(tx.Caller.Name, in.requestID)
		if earlier, ok := tx.scope.Requests.Get(tx, key); ok {
			return replay(tx, in, earlier)
		}
	}
	out, err := run(tx, in.value)
	if err != nil {
		return nil, err
	}
	result := Encode(out)
	tx.Trace.emptyResult = isEmptyResult(tx.Call.Row.Native.Output, out)
	if in.requestID != "" && tx.Trace.Wait == nil {
		kept := result
		if clearSecrets(tx.Call.Row.Native.Output, out) {
			kept = Encode(out)
		}
		tx.Inherit(AuthorLabel(tx.Caller.Name))
		tx.scope.Requests.Put(tx, key, Request{in.digest[:], kept, tx.Inherited()})
	}
	return reply.JSON(result), nil
}

func replay(tx *Tx, in *parsedInput, earlier Request) (reply.Reply, error) {
	switch {
	case earlier.Digest == nil:
		return nil, Conflict("request_id %q was applied, and what it concerned has since been erased; use a new id", in.requestID)
	case !bytes.Equal(earlier.Digest, in.digest[:]):
		return nil, Conflict("request_id %q was used for another input within the last hour; use a new id", in.requestID)
	}
	tx.Trace.Op = "request.replay" // so that the trail shows the write once
	return reply.JSON(earlier.Result), nil
}

// clearSecrets empties the secret fields of the result that out points to, and reports whether it has any.
func clearSecrets(fields []Field, out any) (found bool) {
	for i := range fields {
		if fields[i].Secret {
			reflect.ValueOf(out).Elem().FieldByIndex(fields[i].index).SetZero()
			found = true
		}
	}
	return found
}
