package engine

import (
	"testing"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
)

// What members send each other: a log entry, and a forwarded request with its response.
func FuzzMessages(f *testing.F) {
	f.Add(codec.Encode(entry{Format: entryFormat, ID: 1, Changes: []byte{1}, Events: []op.Event{{Topic: "t"}}, Tickets: []uint64{2}}))
	f.Add(codec.Encode(forwarded{Format: entryFormat, Request: request{Who: anonymous}, Calls: []forwardedCall{{Row: "post", Args: [][]byte{{'a'}}}, {Row: "later"}}}))
	f.Add(codec.Encode(response{Results: []op.Result{{Err: op.Denied("no")}}}))
	e := &Engine{member: &op.Member{Catalog: op.NewCatalog(testFeature)}}
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = codec.Decode(data, new(response))
		var en entry
		if codec.Decode(data, &en) == nil {
			if err := codec.Decode(codec.Encode(en), new(entry)); err != nil {
				t.Fatalf("an entry that was read cannot be passed on: %v", err)
			}
		}
		if q, _, err := e.receive(data); err == nil {
			for _, call := range q.calls {
				if call.Row == nil {
					t.Fatal("a call has no row")
				}
			}
		}
	})
}
