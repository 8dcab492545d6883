package table

import (
	"strings"

	"folkmoot/node/internal/op"
)

var namers = map[string]func(tx *op.Tx, name string) []op.Label{}

// LabelResources declares what the audit trail's resources of some kinds disclose by their names alone, as a
// session's name may. An audit record then has those labels, even if its call was refused or read no such record.
func LabelResources(labels func(tx *op.Tx, name string) []op.Label, kinds ...string) {
	for _, kind := range kinds {
		namers[kind] = labels
	}
}

// ResourceLabels returns the labels that LabelResources gives to a resource, such as session:ward.
func ResourceLabels(tx *op.Tx, resource string) []op.Label {
	if kind, name, named := strings.Cut(resource, ":"); named && namers[kind] != nil {
		return namers[kind](tx, name)
	}
	return nil
}
