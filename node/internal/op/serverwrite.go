package op

import (
	"encoding/json"

	"folkmoot/node/internal/op/reply"
)

// ServerWrite declares a write that only the server runs. Its input and result are JSON, free of the limits on a caller's.
func ServerWrite[In, Out any](name string, handler func(*Tx, In) (Out, error)) *Row {
	return &Row{Spec: Spec{Name: name, Internal: true}, Writes: true, Run: func(tx *Tx) (reply.Reply, error) {
		var in In
		if err := json.Unmarshal(tx.Call.input(), &in); err != nil {
			return nil, err
		}
		out, err := handler(tx, in)
		return reply.JSON(Encode(out)), err
	}}
}
