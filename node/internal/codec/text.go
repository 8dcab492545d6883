package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// Text holds any bytes. Its JSON is a string if they are text, and otherwise {"base64":"…"}.
type Text string

type base64Text struct {
	Base64 []byte `json:"base64"`
}

// isBinary keeps out the characters that JSON would spell in six bytes.
func isBinary(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' }

// MarshalJSON implements json.Marshaler.
func (s Text) MarshalJSON() ([]byte, error) {
	if !utf8.ValidString(string(s)) || strings.ContainsFunc(string(s), isBinary) {
		return json.Marshal(base64Text{[]byte(s)})
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(string(s))
	return out.Bytes(), err
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	var e base64Text
	if json.Unmarshal(data, &e) != nil || e.Base64 == nil {
		return errors.New(`a name or value must be a string, or {"base64":"…"}`)
	}
	*s = Text(e.Base64)
	return nil
}
