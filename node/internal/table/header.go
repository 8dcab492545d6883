package table

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Each key in a record's header starts with a letter that says what it is for. These are stored.
const (
	holderKey = "h" // the table, NUL, the holder of the record's lease
	labelKey  = "l" // a label
	parentKey = "p" // the parent's name in the store
	queueKey  = "q" // the kind of decision that the record waits for, NUL, its stored key
	indexKey  = "x" // the index's name, NUL, a key of the index's
)

// headerOf returns what travels with a record: its entries in every index, its deadline, its author and its audience.
func (t *Untyped) headerOf(stored string, value any, f facts, labels op.Selection) ttlstore.Header {
	h := ttlstore.Header{Due: int64(f.deadline), Data: f.author}
	if len(f.audience) > 0 {
		h.Data += "\x00" + strings.Join(f.audience, "\x00")
	}
	for _, label := range labels {
		h.Keys = append(h.Keys, labelKey+string(label))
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
			h.Keys = append(h.Keys, x.prefix+key)
		}
	}
	slices.Sort(h.Keys)
	h.Keys = slices.Compact(h.Keys)
	return h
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
		if label, ok := strings.CutPrefix(key, labelKey); ok {
			labels = append(labels, op.Label(label))
		}
	}
	return labels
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

// Header is what can be known of a record without reading its value.
type Header struct {
	Ref
	Labels   op.Selection
	Author   string
	Audience []string
	Parent   Ref
}

func (t *Untyped) headerIn(r op.Record) Header {
	names := strings.Split(r.Header.Data, "\x00")
	return Header{Ref: t.Ref(t.ids.key(r.Name)), Labels: labelsIn(r), Author: names[0], Audience: names[1:], Parent: parentOf(r)}
}
