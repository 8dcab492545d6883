package signing

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// formerBlock holds the JSON of a Former. OpenSSL passes over it, and so never takes a replaced key for the current one.
const formerBlock = "FOLKMOOT REPLACED KEY"

type shownKey struct {
	PublicKey string        `json:"public_key" help:"Ed25519, in base64"`
	PEM       string        `json:"pem" help:"the same, as OpenSSL reads it, and then the former keys for audit verify"`
	Former    []shownFormer `json:"former,omitempty" help:"the keys that cluster.reissue has replaced, the oldest first"`
}

type shownFormer struct {
	PublicKey  string    `json:"public_key"`
	PEM        string    `json:"pem"`
	ReplacedAt time.Time `json:"replaced_at"`
}

var keyOp = op.Read(op.Spec{
	Name: "signing.key",
	Help: "Show the public key that verifies what the cluster signs, such as the receipt for an erasure.",
	Tier: tiers.Observer, OpenTo: op.Auditors, Resource: "cluster",
}, func(tx *op.Tx, _ op.None) (shownKey, error) {
	encode := base64.StdEncoding.EncodeToString
	text, err := keyPEM(PublicKey(tx))
	out := shownKey{PublicKey: encode(PublicKey(tx)), PEM: text}
	for _, f := range FormerKeys(tx) {
		text, formerErr := keyPEM(f.PublicKey)
		err = errors.Join(err, formerErr)
		out.Former = append(out.Former, shownFormer{encode(f.PublicKey), text, f.ReplacedAt})
		out.PEM += string(pem.EncodeToMemory(&pem.Block{Type: formerBlock, Bytes: op.Encode(f)}))
	}
	return out, err
})

func keyPEM(key ed25519.PublicKey) (string, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), err
}

// ParseKeys reads the pem that signing.key gives, or one key in base64. The key is nil if there is none.
func ParseKeys(text string) (key ed25519.PublicKey, former []Former) {
	trimmed := bytes.TrimSpace([]byte(text))
	if raw, err := base64.StdEncoding.DecodeString(string(trimmed)); err == nil && len(raw) == ed25519.PublicKeySize {
		return raw, nil
	}
	for block, rest := pem.Decode(trimmed); block != nil; block, rest = pem.Decode(rest) {
		if f := (Former{}); block.Type == formerBlock && json.Unmarshal(block.Bytes, &f) == nil {
			former = append(former, f)
		} else if key == nil {
			parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
			key, _ = parsed.(ed25519.PublicKey)
		}
	}
	return key, former
}
