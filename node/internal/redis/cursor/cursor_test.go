package cursor

import (
	"strings"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

func TestALongScanDoesNotPushOutASlowOne(t *testing.T) {
	var cursors Table
	slow := cursors.Save("0", "m")
	for range 2 * maxCursors {
		cursors.Resume(cursors.Save("0", "x"), "0", table.All)
	}
	if got := cursors.Resume(slow, "0", table.All); got != (table.All).After("m") {
		t.Errorf("the slow scan goes on at %q", got.From)
	}
	if got := cursors.Resume(slow, "1", table.All); got != (table.All) {
		t.Errorf("a scan of something else goes on at %q", got.From)
	}
	if len(cursors.byID) > maxCursors {
		t.Errorf("%d cursors are kept", len(cursors.byID))
	}
}

func TestLongNamesAreBoundedInBytes(t *testing.T) {
	var cursors Table
	name := strings.Repeat("k", op.MaxKeyBytes)
	first := cursors.Save("0", name)
	for range maxBytes / len(name) {
		cursors.Save("0", name)
	}
	if cursors.bytes > maxBytes || cursors.Resume(first, "0", table.All) != (table.All) {
		t.Errorf("%d bytes are kept in %d cursors", cursors.bytes, len(cursors.byID))
	}
}
