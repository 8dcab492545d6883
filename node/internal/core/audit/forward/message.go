package forward

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/op"
)

const (
	// These are RFC 5424's facility "log audit", and its severities.
	facility, warning, informational = 13, 4, 6

	// maxLabelBytes bounds the labels of one message, as they are written there. With the longest resource, a message
	// then stays under 8,000 bytes, a little short of where rsyslog cuts one by default.
	maxLabelBytes = 4000
	maxHostBytes  = 255
)

// origin is who sends.
type origin struct{ member, cluster string }

// body is the text of a message. A record with many labels takes several, which differ only in Labels and Part.
type body struct {
	Seq      uint64   `json:"seq"`
	At       string   `json:"at"`
	Actor    string   `json:"actor"`
	Op       string   `json:"op"`
	Resource string   `json:"resource"`
	Outcome  string   `json:"outcome"`
	Door     string   `json:"door"`
	Count    uint64   `json:"count,omitempty"`
	Labels   []string `json:"labels,omitempty"`
	Part     int      `json:"part,omitempty"`
	Parts    int      `json:"parts,omitempty"`
	Hash     string   `json:"hash"`
	Cluster  string   `json:"cluster"`
}

// appendFrames adds a record as RFC 5424 messages, each after its length as RFC 5425 has it.
func (o origin) appendFrames(dst []byte, e audit.Entry) []byte {
	severity := informational
	if e.Outcome != audit.OK || e.Op == audit.OpGap {
		severity = warning
	}
	header := fmt.Sprintf("<%d>1 %s %s folkmoot - audit - ", 8*facility+severity, e.At, hostname(o.member))
	b := body{
		Seq: e.Seq, At: e.At, Actor: e.Actor, Op: e.Op, Resource: e.Resource, Outcome: e.Outcome, Door: e.Door,
		Count: e.Count, Hash: e.Hash, Cluster: o.cluster,
	}
	parts := divide(e.Labels)
	for i, labels := range parts {
		if b.Labels = labels; len(parts) > 1 {
			b.Part, b.Parts = i+1, len(parts)
		}
		text := asciiJSON(b)
		dst = fmt.Appendf(dst, "%d %s%s", len(header)+len(text), header, text)
	}
	return dst
}

// divide returns at least one group of labels. A label that would not fit a message by itself
// is broken off with "…", and goes on after another "…".
func divide(labels []string) [][]string {
	parts, room := [][]string{nil}, maxLabelBytes
	for _, rest := range labels {
		for more := true; more; {
			var piece string
			piece, rest, more = cut(rest)
			if sizeOf(piece) > room {
				parts, room = append(parts, nil), maxLabelBytes
			}
			parts[len(parts)-1], room = append(parts[len(parts)-1], piece), room-sizeOf(piece)
		}
	}
	return parts
}

// cut returns as much of a label as fits a message, and the rest if there is more.
func cut(label string) (piece, rest string, more bool) {
	if len(label) < maxLabelBytes && sizeOf(label) <= maxLabelBytes {
		return label, "", false
	}
	for end := min(len(label), maxLabelBytes); ; {
		end -= end / 8
		start := strings.ToValidUTF8(label[:end], "") // a label is valid UTF-8, so only a partial last character goes
		if sizeOf(start+"…") <= maxLabelBytes {
			return start + "…", "…" + label[len(start):], true
		}
	}
}

func sizeOf(label string) int { return len(asciiJSON(label)) + len(",") }

// asciiJSON has only printable ASCII, so that no user's text can start a line or steer a terminal, however the receiver reads it.
func asciiJSON(value any) (text []byte) {
	for _, r := range string(op.Encode(value)) {
		if r <= '~' {
			text = append(text, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	return text
}

// hostname fits a member's name to the header's field, which is one word of printable ASCII.
func hostname(member string) string {
	name := strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '_'
		}
		return r
	}, member)
	return name[:min(len(name), maxHostBytes)]
}
