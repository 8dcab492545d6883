package op

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"testing"
)

// FuzzSplitObject checks the fields against encoding/json's, and the digest against that of format 1, whose requests can be retried.
func FuzzSplitObject(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{ }`, `{"a":1}`, ` { "b" : [1, {"c": ",}:"}] , "a" : "\\\"" } `, `{"\u0061":null,"wait":"1s","b":{"x":"<\u2028>"}}`,
		`{"a":1,"\u0061":2}`, `{"a":1}{"b":2}`, `{"a":}`, `{:1}`, `{"a":1,}`, `{"a":"`, `{"":{}}`, `{"a":[]]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		fields, err := splitObject(input)
		if err != nil || len(fields) == 0 {
			return
		}
		var want map[string]json.RawMessage
		if err := json.Unmarshal(bytes.TrimSpace(bytes.TrimPrefix(input, []byte("\ufeff"))), &want); err != nil || len(want) != len(fields) {
			t.Fatalf("%d fields, where encoding/json has %d: %v", len(fields), len(want), err)
		}
		plainNames := true // as those of every row are
		for name, value := range want {
			if got := fields.get(name); !bytes.Equal(got, value) {
				t.Errorf("%q is %s, not %s", name, got, value)
			}
			plainNames = plainNames && string(Encode(name)) == `"`+name+`"`
		}
		delete(want, "wait")
		if plainNames && requestDigest(&Row{Spec: Spec{Name: "a.b"}}, fields) != sha256.Sum256(Encode([]any{"a.b", want})) {
			t.Error("the digest has changed")
		}
	})
}
