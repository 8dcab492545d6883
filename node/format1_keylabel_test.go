package node_test

import (
	"slices"
	"testing"

	"folkmoot/node/internal/op"
)

// Storing a record that has a key's label reads the key rules, so those must have been converted by then.
func TestAPatternThatCameFromAKeySurvivesAMigration(t *testing.T) {
	t.Parallel()
	s := storeWithWorkInHand(t)
	s.write(0, func(tx *op.Tx) {
		const staged = `{"value":{"id":"retry","discovered_by":"ann","origin":{"key":"staged:retry"}}}`
		tx.Writer().Put("pattern\x00retry", []byte(staged), 0, 0)
	})
	s.migrate(0, 0)
	if pattern := s.records()["pattern\x00retry"]; !slices.Contains(pattern.Keys(), "lkey:staged:retry") {
		t.Errorf("its header has %q", pattern.Keys())
	}
}
