package op

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Changes describes, for Tx.Explain, each JSON field in which two structs differ, as in `tier: steward -> observer`.
// Pass nil as before for something new, or as after for something removed. The fields named in omit are left out.
func Changes(before, after any, omit ...string) (changes []string) {
	was, now := fieldTexts(before), fieldTexts(after)
	all := maps.Clone(was)
	maps.Copy(all, now)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case was[name] == now[name] || slices.Contains(omit, name):
		case before == nil || after == nil:
			changes = append(changes, name+": "+all[name])
		default:
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, orUnset(was[name], now[name]), orUnset(now[name], was[name])))
		}
	}
	return changes
}

func fieldTexts(value any) map[string]string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(Encode(value), &fields) // nil has none
	texts := map[string]string{}
	for name, raw := range fields {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // a string loses its quotes, and any other value stays as it is
		texts[name] = text
	}
	return texts
}

// orUnset names the value of a field that JSON has left out, given its other value.
func orUnset(text, other string) string {
	switch {
	case text != "":
		return text
	case other == "true":
		return "false"
	}
	return "none"
}
