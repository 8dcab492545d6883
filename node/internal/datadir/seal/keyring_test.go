package seal

import (
	"bytes"
	"errors"
	"testing"
)

func TestAnyFlippedBitOrOtherPlaceIsRefused(t *testing.T) {
	k := New()
	sealed := k.Seal([]byte("kept"), []byte("diagnosis"), []byte("record 1"))
	sealed, prefixed := bytes.CutPrefix(sealed, []byte("kept"))
	if plain, err := k.Open(nil, sealed, []byte("record 1")); !prefixed || err != nil || string(plain) != "diagnosis" {
		t.Fatalf("got %q, %v", plain, err)
	}
	if _, err := k.Open(nil, sealed, []byte("record 2")); err == nil {
		t.Error("it opened as another record")
	}
	for bit := range 8 * len(sealed) {
		changed := bytes.Clone(sealed)
		changed[bit/8] ^= 1 << (bit % 8)
		if _, err := k.Open(nil, changed, []byte("record 1")); err == nil {
			t.Fatalf("it opened with bit %d flipped", bit)
		}
		if _, err := k.Open(nil, sealed[:bit/8], []byte("record 1")); err == nil {
			t.Fatalf("it opened cut to %d bytes", bit/8)
		}
	}
}

func TestAWornSubkeyIsReplacedAndStillOpens(t *testing.T) {
	k := New()
	before := k.Seal(nil, []byte("before"), nil)
	k.now.Load().current.Load().uses.Store(subkeyUses)
	after := k.Seal(nil, []byte("after"), nil)
	if header(before) == header(after) {
		t.Error("the subkey went on past its limit")
	}

	wrapped, err := k.Wrap([]byte("the key file"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Unwrap(wrapped, []byte("another file")); !errors.Is(err, ErrWrongKey) {
		t.Errorf("another secret gave %v", err)
	}
	reopened, err := Unwrap(wrapped, []byte("the key file"))
	if err != nil {
		t.Fatal(err)
	}
	for want, sealed := range map[string][]byte{"before": before, "after": after} {
		if plain, err := reopened.Open(nil, sealed, nil); err != nil || string(plain) != want {
			t.Errorf("got %q, %v; want %q", plain, err, want)
		}
	}
}
