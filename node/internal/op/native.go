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

	input                       reflect.Type
	resourceKind, resourceField string
}

// None is the input or result of an operation that has none.
type None struct{}

// Read declares a native operation that changes nothing.
func Read[In, Out any](spec Spec, handler func(*Tx, In) (Out, error)) *Row {
	return native(spec, false, handler, untyped(handler))
}

// Write declares a native operation that may change something. It gains the field request_id.
func Write[In, Out any](spec Spec, handler func(*Tx, In) (Out, error)) *Row {
	return native(spec, true, handler, untyped(handler))
}

// untypedHandler takes a pointer to an input, and returns a pointer to a result.
// It is all that Go has to compile again for each operation.
type untypedHandler func(tx *Tx, in any) (any, error)

func untyped[In, Out any](handler func(*Tx, In) (Out, error)) untypedHandler {
	return func(tx *Tx, in any) (any, error) {
		out, err := handler(tx, *in.(*In))
		return &out, err
	}
}

// native reads the fields of the input and the result from the type of the handler.
func native(spec Spec, writes bool, handler any, run untypedHandler) *Row {
	input, result := reflect.TypeOf(handler).In(1), reflect.TypeOf(handler).Out(0)
	n := &Native{Input: fieldsOf(input), Output: fieldsOf(result), Result: result, input: input}
	n.resourceKind, n.resourceField, _ = strings.Cut(spec.Resource, ":")
	if writes {
		n.Input = append(n.Input, requestIDField)
	}
	row := &Row{Spec: spec, Writes: writes, Native: n}
	row.Waits = slices.ContainsFunc(n.Input, func(f Field) bool { return f.Name == "wait" })
	row.Run = func(tx *Tx) (reply.Reply, error) {
		tx.Call.Prepare(tx.Member().Limits)
		in := tx.Call.parsed
		if tx.Call.parsed, tx.Trace.Resources = nil, in.resources; in.err != nil {
			return nil, in.err
		}
		return once(tx, in, run)
	}
	return row
}

// Check returns why a native row would refuse this input before running.
func (r *Row) Check(tx *Tx, input any) error {
	return r.parse(Encode(input), tx.Member().Limits).err
}

// InputTooLarge is the refusal of an input past InputBytes.
func (l Limits) InputTooLarge() *Error {
	return TooLarge("the input is larger than %d bytes; split it, or raise --max-value-size", l.InputBytes())
}

func (n *Native) resources(given rawFields) []string {
	switch name := given.get(n.resourceField); {
	case n.resourceKind == "":
		return nil
	case name == nil || name[0] != '"':
		return []string{n.resourceKind}
	default:
		return []string{Resource(n.resourceKind, string(unquote(name)))}
	}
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
		return Encode(out), nil
	}
	return row
}

// NewCall makes a call from an input value, for the server's own use of a row.
func NewCall(row *Row, input any) Call { return Call{Row: row, Args: [][]byte{Encode(input)}} }
