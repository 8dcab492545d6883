package table

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Each key in a record's header starts with a letter that says what it is for. These are stored.
const (
	bundleKey = "b" // a key of one of a bundle's records
	holderKey = "h" // the table, NUL, the holder of the record's lease
	labelKey  = "l" // a label in its canonical form and then, if it is spelled otherwise, NUL and that spelling
	parentKey = "p" // the parent's name in the store
	queueKey  = "q" // the kind of decision that the record waits for, NUL, its stored key
	indexKey  = "x" // the index's name, NUL, a key of the index's
)

const usualKeyBytes = 24

// headerOf returns what travels with a record: its entries in every index, its deadline, and who may read it.
func (t *base) headerOf(stored string, value any, f facts, labels op.Selection) ttlstore.Header {
	if t.sharesAudience && f.parentKey != "" {
		f.audience = append(slices.Clip(f.audience), t.parent.source().table.Ref(f.parentKey).Audience())
	}
	h := ttlstore.Header{Due: int64(f.deadline), Keys: make([]string, 0, len(labels)+2*len(t.indexes))}
	var text joiner
	text.all.Grow(cap(h.Keys) * usualKeyBytes)
	if f.author != "" || f.resource != "" || len(f.audience) > 0 {
		h.Data = strings.Join(append([]string{f.author, f.resource}, f.audience...), "\x00")
	}
	for _, label := range labels {
		if canonical := label.Canonical(); canonical == label {
			h.Keys = append(h.Keys, text.join(labelKey, string(label)))
		} else {
			h.Keys = append(h.Keys, text.join(labelKey, string(canonical), "\x00", string(label)))
		}
	}
	if f.parentKey != "" {
		parent := t.parent.source().table
		h.Keys = append(h.Keys, parent.partsKey(parent.ids.stored(f.parentKey)))
	}
	if until := int64(f.lease.Until); until != 0 {
		h.Keys = append(h.Keys, t.leasedKey(f.lease.Holder))
		if h.Due == 0 || until < h.Due {
			h.Due = until
		}
	}
	if f.undecided {
		h.Keys = append(h.Keys, queuePrefix(t.queue)+stored)
	}
	for _, x := range t.indexes {
		for _, key := range x.keys(value) {
			h.Keys = append(h.Keys, text.join(x.prefix, key))
		}
	}
	slices.Sort(h.Keys)
	h.Keys = slices.Compact(h.Keys)
	return h
}

// joiner concatenates short strings, so that many share one allocation.
type joiner struct{ all strings.Builder }

func (j *joiner) join(parts ...string) string {
	start := j.all.Len()
	for _, part := range parts {
		j.all.WriteString(part)
	}
	return j.all.String()[start:]
}

// labelsOf returns a record's subjects, its author, and the other labels that its Spec gives it.
func labelsOf(value any, f facts) op.Selection {
	labels := slices.Clip(f.labels)
	if about, ok := value.(interface{ With(...op.Label) []op.Label }); ok {
		labels = about.With(labels...)
	}
	if f.author != "" {
		labels = append(labels, op.AuthorLabel(f.author))
	}
	return op.Select(labels...)
}

// labelsIn returns the labels in a stored record's header.
func labelsIn(r op.Record) (labels op.Selection) {
	for _, key := range r.Keys() {
		if strings.HasPrefix(key, labelKey) {
			labels = append(labels, labelAt(key))
		}
	}
	return labels
}

// labelAt returns the label in a header's key, as it was spelled.
func labelAt(key string) op.Label {
	return op.Label(key[max(strings.IndexByte(key, 0)+1, len(labelKey)):])
}

// parentOf returns the parent in a stored record's header, or the zero Ref.
func parentOf(r op.Record) Ref {
	for _, key := range r.Keys() {
		if name, ok := strings.CutPrefix(key, parentKey); ok {
			return refAt(name)
		}
	}
	return Ref{}
}
