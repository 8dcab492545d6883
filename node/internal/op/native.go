package op

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"folkmoot/node/internal/op/reply"
)

// Native is the part of a row that describes a JSON operation.
type Native struct {
	Input  []Field
	Output []Field
	Result reflect.Type // that Output describes

	resourceKind, resourceField string
}

// None is the input or result of an operation that has none.
type None struct{}

// Read declares a native operation that changes nothing.
func Read[In, Out any](spec Spec, handler func(*Tx, In) (Out, error)) *Row {
	return native(spec, false, handler)
}

// Write declares a native operation that may change something. It gains the field request_id.
func Write[In, Out any](spec Spec, handler func(*Tx, In) (Out, error)) *Row {
	return native(spec, true, handler)
}

func native[In, Out any](spec Spec, writes bool, handler func(*Tx, In) (Out, error)) *Row {
	n := &Native{Input: fieldsOf(reflect.TypeFor[In]()), Output: fieldsOf(reflect.TypeFor[Out]()), Result: reflect.TypeFor[Out]()}
	n.resourceKind, n.resourceField, _ = strings.Cut(spec.Resource, ":")
	if writes {
		n.Input = append(n.Input, requestIDField)
	}
	row := &Row{Spec: spec, Writes: writes, Native: n}
	row.Waits = slices.ContainsFunc(n.Input, func(f Field) bool { return f.Name == "wait" })
	row.Run = func(tx *Tx) (reply.Reply, error) {
		limits := tx.Member().Limits
		if len(tx.Call.input()) > limits.InputBytes() {
			return nil, limits.InputTooLarge()
		}
		given, err := splitObject(tx.Call.input())
		tx.Trace.Resources = n.resources(given)
		if err != nil {
			return nil, err
		}
		var in In
		requestID, err := row.decode(given, limits, &in)
		if err != nil {
			return nil, err
		}
		return once(tx, requestID, given, func() (any, error) {
			out, err := handler(tx, in)
			return &out, err
		})
	}
	return row
}

// Check returns why a native row, whose input is an In, would refuse this input before running.
func Check[In any](tx *Tx, row *Row, input any) error {
	given, err := splitObject(marshal(input))
	if err == nil {
		_, err = row.decode(given, tx.Member().Limits, new(In))
	}
	return err
}

// InputTooLarge is the refusal of an input past InputBytes.
func (l Limits) InputTooLarge() *Error {
	return TooLarge("the input is larger than %d bytes; split it, or raise --max-value-size", l.InputBytes())
}

func (n *Native) resources(given rawFields) []string {
	var name string
	switch {
	case n.resourceKind == "":
		return nil
	case json.Unmarshal(given[n.resourceField], &name) != nil:
		return []string{n.resourceKind}
	}
	return []string{Resource(n.resourceKind, name)}
}

// Then adds to a native row the work that no transaction can do, such as moving
// leadership. It runs on the member that received the call, once the handler's
// effects and audit record are committed, and may complete the result.
func Then[Out any](row *Row, finish func(ctx context.Context, m *Member, out *Out) error) *Row {
	row.Finish = func(ctx context.Context, m *Member, output []byte) ([]byte, error) {
		var out Out
		if err := json.Unmarshal(output, &out); err != nil {
			return nil, err
		}
		if err := finish(ctx, m, &out); err != nil {
			return nil, err
		}
		return marshal(out), nil
	}
	return row
}

// NewCall makes a call from an input value, for the server's own use of a row.
func NewCall(row *Row, input any) Call { return Call{Row: row, Args: [][]byte{marshal(input)}} }
