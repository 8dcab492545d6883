package seal

import (
	"crypto/cipher"
	"slices"
)

// HeaderBytes is the length of what starts each message: its epoch, big-endian in four bytes, then its subkey's id.
const HeaderBytes = len(header{})

// Decipher returns what bytes would say if they were the start of a message,
// without checking that they are. It shows what the keys could still recover
// from a remnant. Nothing that it returns may be trusted: use Open for that.
func (k *Keyring) Decipher(remnant []byte) []byte {
	const nonceBytes = 12
	g := k.now.Load()
	if len(remnant) < HeaderBytes+nonceBytes || g.keys.Epochs[header(remnant).epoch()] == nil {
		return nil
	}
	nonce, body := remnant[HeaderBytes:][:nonceBytes], remnant[HeaderBytes+nonceBytes:]
	firstCounter := slices.Concat(nonce, []byte{0, 0, 0, 2}) // GCM keeps 1 for its tag
	plain := make([]byte, len(body))
	cipher.NewCTR(g.subkeyBlock(header(remnant)), firstCounter).XORKeyStream(plain, body)
	return plain
}
