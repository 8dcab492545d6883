package auditfile

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
)

func jsonEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func compact(value any) []byte {
	var text bytes.Buffer
	_ = jsonEncoder(&text).Encode(value) // texts and numbers cannot fail
	return bytes.TrimSpace(text.Bytes())
}

// readJSON takes only a line that says nothing else than what was read from it. With a
// field that is unknown, repeated or in other letter case, another tool could show what was never checked.
func readJSON(text []byte) (l line, ok bool) {
	if json.Unmarshal(text, &l) != nil {
		return l, false
	}
	again := compact(l)
	return l, bytes.Equal(text, again) || sameJSON(text, again)
}

// sameJSON allows for spaces, escapes and the order of fields.
func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y) && tokens(a) == tokens(b)
}

func tokens(text []byte) (n int) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; n++ {
		if _, err := decoder.Token(); err != nil {
			return n
		}
	}
}
