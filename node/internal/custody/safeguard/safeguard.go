// Package safeguard gathers what a restore must not undo, for the ledger to carry beside the erasures.
package safeguard

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/hold"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Set is a cluster's safeguards at one moment.
type Set struct {
	Holds    hold.Holds        `json:"holds"`
	Accounts identity.Accounts `json:"accounts"`
	Passes   identity.Passes   `json:"passes"`
	Policy   identity.Policy   `json:"policy"`
	KeyRules []tiers.KeyRule   `json:"key_rules"`
	Contract contracts.Latest  `json:"contract"`
}

// Changed reports whether an entry has changed any of them.
func Changed(effects op.Effects) bool {
	return hold.Changed(effects) || identity.Changed(effects) || keyrule.Changed(effects) || contracts.Changed(effects)
}

// Sealed is a Set under a key that only the cluster and its backups have, since it names patients and people.
// Hashes would not do: a hold also covers what is written later, so a restore needs its name.
type Sealed []byte

func sealer(tx *op.Tx) cipher.AEAD {
	block, _ := aes.NewCipher(signing.Secret(tx, "ledger")) // the key's length is right
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// Seal returns the safeguards in force.
func Seal(tx *op.Tx) Sealed {
	s := Set{
		Holds: hold.Current(tx), Accounts: identity.CurrentAccounts(tx), Passes: identity.CurrentPasses(tx),
		KeyRules: keyrule.Current(tx).All, Contract: contracts.CurrentEdition(tx),
	}
	s.Policy, _ = identity.CurrentPolicy(tx)
	return sealer(tx).Seal(nil, nil, op.Encode(s), nil)
}

// Open reverses Seal, in any state of the same lineage.
func (sealed Sealed) Open(tx *op.Tx) (s Set, _ error) {
	plain, err := sealer(tx).Open(nil, nil, sealed, nil)
	if err != nil {
		return s, errors.New("the backup's key does not open its safeguards")
	}
	return s, json.Unmarshal(plain, &s)
}
