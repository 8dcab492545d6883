package audit

import (
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Record is one thing that was done or refused.
type Record struct {
	_        struct{} `cbor:",toarray"`
	AtMillis int64
	Actor    string
	Op       string
	Resource string
	Labels   []op.Label
	Outcome  string
	Door     string
	Count    uint64 // of the calls that a gap, a fold or a count of polls stands for
}

// These labels are the trail's own. As labels, the chain covers them and an erasure can drop them.
const (
	detailKind  = "detail:"       // what the call changed, and why
	carriedKind = "carried_from:" // the seq of the record whose remains this one has
)

// DetailLabel carries a call's op.Trace.Detail.
func DetailLabel(detail string) op.Label { return op.Label(detailKind + detail) }

// note returns the text of one of the trail's own labels, or "".
func (r Record) note(kind string) string {
	for _, label := range r.Labels {
		if text, ok := strings.CutPrefix(string(label), kind); ok {
			return text
		}
	}
	return ""
}

// Size is about how many bytes the record takes.
func (r Record) Size() int {
	size := 96 + len(r.Actor) + len(r.Resource)
	for _, label := range r.Labels {
		size += len(label) + saltBytes
	}
	return size
}

// concerns returns the labels by which an erasure or a hold finds the record.
func (r Record) concerns(tx *op.Tx) []op.Label {
	return slices.Concat(r.Labels, r.resourceLabels(tx), []op.Label{op.AuthorLabel(r.Actor)})
}

// resourceLabels reads the resource as a label, as which it is written. The trail escapes that of a binary key.
// It adds a key's subjects, since the record may be older than the key rule that gives them.
func (r Record) resourceLabels(tx *op.Tx) []op.Label {
	labels := []op.Label{op.Label(r.Resource)}
	if strings.Contains(r.Resource, `\`) {
		if binary, err := strconv.Unquote(`"` + r.Resource + `"`); err == nil {
			labels = append(labels, op.Label(binary))
		}
	}
	return table.WithKeySubjects(tx, labels)
}

// words returns the resource, and then the labels.
func (r Record) words() []string {
	words := append(make([]string, 0, 1+len(r.Labels)), r.Resource)
	for _, label := range r.Labels {
		words = append(words, strings.ToValidUTF8(string(label), "\ufffd")) // an export can hold only text
	}
	return words
}

// link makes the text divisible only if it has a subject, whom another's erasure must leave. The rest is cheaper whole.
func (r Record) link(from *salts) link {
	return link{
		AtMillis: r.AtMillis, Op: r.Op, Outcome: r.Outcome, Door: r.Door, Count: r.Count,
		Actor: newText([]string{r.Actor}, false, from),
		About: newText(r.words(), slices.ContainsFunc(r.Labels, op.Label.IsSubject), from),
	}
}

func (l link) record() Record {
	r := Record{
		AtMillis: l.AtMillis, Actor: l.Actor.first(), Op: l.Op, Resource: l.About.first(),
		Outcome: l.Outcome, Door: l.Door, Count: l.Count,
	}
	for _, word := range l.About.Words[min(1, len(l.About.Words)):] {
		r.Labels = append(r.Labels, op.Label(word))
	}
	return r
}

// SightsActor reports whether one of some records shows that an identity is there, and the one before it does not show the same.
func SightsActor(records []Record, i int) bool {
	r := &records[i]
	repeats := i > 0 && records[i-1].Actor == r.Actor && records[i-1].Outcome == OK
	return r.Outcome == OK && r.Door != op.DoorServer && r.Actor != "" && !repeats
}
