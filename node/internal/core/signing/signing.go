// Package signing holds the key with which a cluster vouches for what it hands
// out, such as a receipt. The key is in the replicated state from the cluster's
// founding, so every member and every backup has it.
package signing

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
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
	encode := base64.StdEncoding.EncodeToString
	return Signed{Statement: string(text), Signature: encode(ed25519.Sign(privateKey(tx), text)), PublicKey: encode(PublicKey(tx))}
}

// The reasons for which Open refuses.
var (
	ErrOtherKey = errors.New("another cluster signed it")
	ErrAltered  = errors.New("it was changed after it was signed")
)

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

type shownKey struct {
	PublicKey string `json:"public_key" help:"Ed25519, in base64"`
	PEM       string `json:"pem" help:"the same, as OpenSSL reads it"`
}

var keyOp = op.Read(op.Spec{
	Name: "signing.key",
	Help: "Show the public key that verifies what the cluster signs, such as the receipt for an erasure.",
	Tier: tiers.Observer, OpenTo: op.Auditors, Resource: "cluster",
}, func(tx *op.Tx, _ op.None) (shownKey, error) {
	key := PublicKey(tx)
	der, err := x509.MarshalPKIXPublicKey(key)
	return shownKey{base64.StdEncoding.EncodeToString(key), string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))}, err
})
