package cursor

import (
	"strings"
	"testing"

	"folkmoot/node/internal/op"
)

func TestALongScanDoesNotPushOutASlowOne(t *testing.T) {
	var table Table
	slow := table.Save("0", "m")
	for range 2 * maxCursors {
		table.Resume(table.Save("0", "x"), "0", table.All)
	}
	if got := table.Resume(slow, "0", table.All); got != (table.All).After("m") {
		t.Errorf("the slow scan goes on at %q", got.From)
	}
	if got := table.Resume(slow, "1", table.All); got != (table.All) {
		t.Errorf("a scan of something else goes on at %q", got.From)
	}
	if len(table.byID) > maxCursors {
		t.Errorf("%d cursors are kept", len(table.byID))
	}
}

func TestLongNamesAreBoundedInBytes(t *testing.T) {
	var table Table
	name := strings.Repeat("k", op.MaxKeyBytes)
	first := table.Save("0", name)
	for range maxBytes / len(name) {
		table.Save("0", name)
	}
	if table.bytes > maxBytes || table.Resume(first, "0", table.All) != (table.All) {
		t.Errorf("%d bytes are kept in %d cursors", table.bytes, len(table.byID))
	}
}
