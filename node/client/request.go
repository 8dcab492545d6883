package client

import (
	"bytes"
	"crypto/rand"
	_ "embed" // for operations.txt
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"folkmoot/node/internal/codec/duration"
)

// operationList is generated from the operation table, which is too heavy to import:
// go test ./node/internal/reference -rewrite
//
//go:embed operations.txt
var operationList string

// traits are all false for an operation that only the node knows.
type traits struct {
	reads, writes bool
	secret        string // the field that a replayed result lacks
}

var operations = sync.OnceValue(func() map[string]traits {
	all := map[string]traits{}
	for line := range strings.Lines(operationList) {
		words := append(strings.Fields(line), "")
		all[words[0]] = traits{reads: words[1] == "read", writes: words[1] == "write", secret: words[2]}
	}
	return all
})

// request is one call, over all its attempts.
type request struct {
	traits
	operation string
	body      []byte
	id        string // its request_id, if it has one

	began            time.Time
	wait             time.Duration
	waitFrom, waitTo int // where body holds the wait
}

func newRequest(operation string, input any, addID bool) (*request, error) {
	r := &request{traits: operations()[strings.ToLower(operation)], operation: operation, began: time.Now()}
	raw, isRaw := input.(json.RawMessage)
	if !isRaw && input != nil {
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(input); err != nil {
			return nil, fmt.Errorf("the input of %s: %w", operation, err)
		}
		raw = encoded.Bytes()
	}
	if r.body = bytes.TrimSpace(raw); len(r.body) == 0 || string(r.body) == "null" {
		r.body = []byte("{}")
	}
	if r.body[0] != '{' || !json.Valid(r.body) {
		return r, nil // the node says what is wrong with it
	}
	fields := r.readFields()
	if slices.Contains(fields, "token_hash") || slices.Contains(fields, "dry_run") {
		r.secret = "" // the node makes none
	}
	if addID && r.writes && !slices.Contains(fields, "request_id") {
		r.id = rand.Text()
		field := `"request_id":"` + r.id + `"}`
		if len(fields) > 0 {
			field = "," + field
		}
		r.body = slices.Concat(r.body[:len(r.body)-1], []byte(field))
	}
	return r, nil
}

// readFields notes the id and the wait of a valid object, and returns its fields' names.
func (r *request) readFields() (names []string) {
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	for _, _ = decoder.Token(); decoder.More(); {
		token, _ := decoder.Token()
		name, _ := token.(string)
		var value json.RawMessage
		_ = decoder.Decode(&value)
		switch names = append(names, name); name {
		case "request_id":
			_ = json.Unmarshal(value, &r.id) // the node judges both fields
		case "wait":
			r.wait, _ = duration.Parse(value)
			r.waitTo = int(decoder.InputOffset())
			r.waitFrom = r.waitTo - len(value)
		}
	}
	return names
}

// repeatable reports whether it may be sent again when its answer was lost.
func (r *request) repeatable() bool { return r.reads || r.id != "" }

// bodyForRetry asks only for what is left of the wait.
func (r *request) bodyForRetry() []byte {
	if r.wait == 0 {
		return r.body
	}
	left := max(r.wait-time.Since(r.began), 0)
	return slices.Concat(r.body[:r.waitFrom], fmt.Appendf(nil, "%.3f", left.Seconds()), r.body[r.waitTo:])
}

func (r *request) lacksSecret(result []byte) bool {
	var fields map[string]json.RawMessage
	return r.secret != "" && json.Unmarshal(result, &fields) == nil && fields[r.secret] == nil
}
