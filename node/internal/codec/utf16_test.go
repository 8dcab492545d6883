package codec_test

import (
	"math/rand/v2"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"folkmoot/node/internal/codec"
)

func TestUTF16IsToldFromUTF8AndFromRandomKeys(t *testing.T) {
	for _, text := range []string{"correct horse", "a\r\n", "José 🐴", "пароль", "正确的马\n"} {
		if codec.IsUTF16([]byte(text)) {
			t.Errorf("%q in UTF-8 was taken for UTF-16", text)
		}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
				if wide, _ := unicode.UTF16(order, mark).NewEncoder().Bytes([]byte(text)); !codec.IsUTF16(wide) {
					t.Errorf("%q was missed", wide)
				}
			}
		}
	}
	for _, text := range []string{"a\tb\tc\t", "1\t2\t3\t4\n", "x\n"} {
		if codec.IsUTF16([]byte(text)) {
			t.Errorf("%q was taken for UTF-16", text)
		}
	}
	random, key := rand.NewChaCha8([32]byte{}), make([]byte, 32)
	for range 10_000 {
		if _, _ = random.Read(key); codec.IsUTF16(key) {
			t.Errorf("the key %x was taken for UTF-16", key)
		}
	}
}
