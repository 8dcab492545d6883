package identity

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"folkmoot/node/internal/core/identity/interest"
)

// aliasesInput is an object that gives each interest its other names.
type aliasesInput struct{ byInterest map[string][]string }

var errAliases = errors.New(`write an object that lists each interest's other names, such as {"latency":["speed"]}, or {} for none`)

// UnmarshalJSON implements json.Unmarshaler. It reads tokens, since a map would drop a repeated interest in silence.
func (a *aliasesInput) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return errAliases
	}
	a.byInterest = map[string][]string{}
	for decoder.More() {
		key, _ := decoder.Token() // the input is valid JSON
		head, _ := key.(string)
		var others []string
		if decoder.Decode(&others) != nil {
			return errAliases
		}
		names := append([]string{head}, others...)
		for i, text := range names {
			var name interest.Name
			if err := name.UnmarshalText([]byte(text)); err != nil {
				return err
			}
			names[i] = string(name)
		}
		if _, repeated := a.byInterest[names[0]]; repeated {
			return fmt.Errorf("%q appears twice; list all its names in one place", names[0])
		}
		a.byInterest[names[0]] = names[1:]
	}
	return nil
}
