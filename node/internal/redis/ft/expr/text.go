package expr

import (
	"math"
	"strings"
)

func ofTexts(least, most int, compute func(b *Budget, texts []string) Value) function {
	return function{least, most, func(b *Budget, args []Value) Value {
		texts := make([]string, len(args))
		for i, arg := range args {
			var ok bool
			if texts[i], ok = arg.asText(); !ok {
				return Null
			}
		}
		return compute(b, texts)
	}}
}

// optional returns an argument that may be left out.
func optional(texts []string, i int, usual string) string {
	if i < len(texts) {
		return texts[i]
	}
	return usual
}

// split cuts a text at any of the separators, strips the pieces, and drops the empty ones.
func split(b *Budget, args []string) Value {
	separators, strip := optional(args, 1, ","), optional(args, 2, " ")
	b.Scan(len(args[0]) * (bytesPerStep + len(separators) + len(strip)))
	var items []Value
	for piece := range strings.FieldsFuncSeq(args[0], func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if piece = strings.Trim(piece, strip); piece != "" {
			b.Make(ValueBytes)
			items = append(items, Text(piece))
		}
	}
	return List(items)
}

// substring counts bytes. A negative offset counts from the end, and a count of -1 takes all the rest.
func substring(_ *Budget, args []Value) Value {
	s, isText := args[0].asText()
	offset, offsetOK := args[1].Float()
	count, countOK := args[2].Float()
	if !isText || !offsetOK || !countOK || math.IsNaN(offset) || math.IsNaN(count) {
		return Null
	}
	clamp := func(place float64) int { return int(min(max(place, 0), float64(len(s)))) }
	if offset < 0 {
		offset += float64(len(s))
	}
	s = s[clamp(offset):]
	if count < 0 {
		count += float64(len(s) + 1)
	}
	return Text(s[:clamp(count)])
}

// format puts the next argument in place of each %s, and % in place of %%.
func format(b *Budget, args []Value) Value {
	rest, ok := args[0].asText()
	if !ok {
		return Null
	}
	var out strings.Builder
	for args = args[1:]; ; rest = rest[1:] {
		var piece string
		piece, rest, ok = strings.Cut(rest, "%")
		out.WriteString(piece)
		switch {
		case !ok:
			return Text(out.String())
		case strings.HasPrefix(rest, "%"):
			out.WriteByte('%')
		case strings.HasPrefix(rest, "s") && len(args) > 0:
			if piece, ok = args[0].asText(); !ok {
				piece = "(null)"
			}
			b.checkRoom(out.Len() + len(piece))
			out.WriteString(piece)
			args = args[1:]
		default:
			return Null
		}
	}
}
