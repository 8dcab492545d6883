//go:build real && linux

package workspace_test

import (
	"testing"

	"folkmoot/node/internal/runner/workspace"
)

// TestRealShellIsConfined keeps the full checks from passing on a machine that skips the tests of confinement.
func TestRealShellIsConfined(t *testing.T) {
	if workspace.KernelABI < workspace.MinABI {
		t.Fatalf("this kernel's Landlock is version %d; test confinement on Linux 6.2 or later, with Landlock on", workspace.KernelABI)
	}
	TestShellIsConfined(t)
}
