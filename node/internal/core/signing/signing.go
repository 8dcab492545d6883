// Package signing holds the key with which a cluster vouches for what it hands
// out, such as a receipt. The key is in the replicated state from the cluster's
// founding, so every member and every backup has it. A reissue replaces it.
package signing

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Feature is the cluster's signing key.
var Feature = op.Feature{Rows: []*op.Row{keyOp}, Seeds: []func(*op.Tx){found}}

// secrets has one record: the Ed25519 seed, then as many bytes from which Secret derives.
var secrets = table.NewSpace("signing")

func found(tx *op.Tx) {
	secret := make([]byte, 2*ed25519.SeedSize)
	rand.Read(secret)
	secrets.Put(tx, "", secret, 0, op.Never)
}

func stored(tx *op.Tx) []byte {
	r, ok := secrets.Get(tx, "")
	if !ok {
		panic(op.Abort{Err: op.Unavailable("the cluster is still being founded; try again")})
	}
	return tx.Value(r)
}

func privateKey(tx *op.Tx) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(stored(tx)[:ed25519.SeedSize])
}

// PublicKey returns the key that verifies what the cluster signs.
func PublicKey(tx *op.Tx) ed25519.PublicKey { return privateKey(tx).Public().(ed25519.PublicKey) }

// Fingerprint is a short name for a public key or a certificate, fit for a file's name.
func Fingerprint(key []byte) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:4])
}

// Secret returns a key of the cluster's for one purpose, such as a keyed hash. It never changes.
func Secret(tx *op.Tx, purpose string) []byte {
	mac := hmac.New(sha256.New, stored(tx)[ed25519.SeedSize:])
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Signed is a statement that can be checked with no cluster at hand.
type Signed struct {
	// Statement is JSON, kept as text so that no tool changes its bytes.
	Statement string `json:"statement" help:"the JSON text that was signed"`
	Signature string `json:"signature" help:"Ed25519, over the statement's bytes, in base64"`
	PublicKey string `json:"public_key" help:"in base64; trust it only if it is the one that signing.key gave you"`
}

// Sign signs the JSON of a statement, which must have a field that says what kind of statement it is.
func Sign(tx *op.Tx, statement any) Signed {
	text, err := json.Marshal(statement)
	if err != nil {
		panic(err)
	}
	return signText(tx, text)
}

func signText(tx *op.Tx, text []byte) Signed {
	encode := base64.StdEncoding.EncodeToString
	return Signed{Statement: string(text), Signature: encode(ed25519.Sign(privateKey(tx), text)), PublicKey: encode(PublicKey(tx))}
}

// The reasons for which Open refuses.
var (
	ErrOtherKey = errors.New("another cluster signed it, or this one with a key from after a cluster.reissue")
	ErrAltered  = errors.New("it was changed after it was signed")
)

// Signer returns the key that the statement claims, which proves nothing.
func (s Signed) Signer() ed25519.PublicKey {
	key, _ := base64.StdEncoding.DecodeString(s.PublicKey) // a malformed one opens nothing
	return key
}

// Open checks that the holder of key signed the statement, and decodes it.
func (s Signed) Open(key ed25519.PublicKey, statement any) error {
	if len(key) != ed25519.PublicKeySize || s.PublicKey != base64.StdEncoding.EncodeToString(key) {
		return ErrOtherKey
	}
	signature, err := base64.StdEncoding.DecodeString(s.Signature)
	if err != nil || !ed25519.Verify(key, []byte(s.Statement), signature) {
		return ErrAltered
	}
	return json.Unmarshal([]byte(s.Statement), statement)
}
