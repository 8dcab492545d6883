package export

import (
	"bufio"
	"io"
	"strings"

	"filippo.io/age"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
)

// Protection says whether an export is encrypted, and for whom.
type Protection struct {
	Recipients []string `json:"recipients,omitempty" items:"20" help:"encrypt it with age, for the holders of these public keys"`
	Plaintext  bool     `json:"plaintext,omitempty" help:"do not encrypt it, although the profile is hipaa"`
}

func (p Protection) check(tx *op.Tx) error {
	switch policy, _ := identity.CurrentPolicy(tx); {
	case p.Recipients != nil && p.Plaintext:
		return op.Invalid("pass recipients or plaintext, not both")
	case p.Recipients != nil:
		_, err := ParseRecipients(strings.Join(p.Recipients, "\n"))
		return err
	case policy.Hipaa() && !p.Plaintext:
		return op.Precondition("the hipaa profile encrypts exports; pass --recipient with the reader's key from age-keygen, " +
			"--recipients-file or --passphrase-file (over HTTP, recipients). To do without, pass --plaintext, which the audit trail shows")
	}
	return nil
}

// ParseRecipients reads age's public keys, one to a line, among comments. No error repeats a secret key.
func ParseRecipients(text string) (all []age.Recipient, _ error) {
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if strings.Contains(strings.ToUpper(line), "AGE-SECRET-KEY-") {
			return nil, op.Invalid("a recipient is a secret key, which its owner must keep; `age-keygen -y FILE` prints the public one")
		}
		parsed, err := age.ParseRecipients(strings.NewReader(line)) //nolint:staticcheck // Most recipients have an X25519 key, which its successor refuses.
		if err != nil {
			return nil, op.Invalid("recipient or line %d is not one whole public key from age-keygen, which starts with age1; "+
				"copy it again. SSH and plugin keys are not taken", i+1)
		}
		all = append(all, parsed...)
	}
	if all == nil {
		return nil, op.Invalid("no recipient is named; give a public key from age-keygen, which starts with age1")
	}
	return all, nil
}

// writer returns what encrypts onto w, if there are recipients, and the function that ends the file.
func (p Protection) writer(w io.Writer) (_ io.Writer, end func() error, _ error) {
	if len(p.Recipients) == 0 {
		return w, func() error { return nil }, nil
	}
	recipients, err := ParseRecipients(strings.Join(p.Recipients, "\n"))
	if err != nil {
		return nil, nil, err
	}
	// age writes its header at once. The buffer keeps that back, so that the export can still be refused.
	buffered := bufio.NewWriterSize(w, 64<<10)
	encrypted, err := age.Encrypt(buffered, recipients...)
	if err != nil {
		return nil, nil, op.Invalid("cannot encrypt for these recipients: %v", err)
	}
	return encrypted, func() error {
		if err := encrypted.Close(); err != nil {
			return err
		}
		return buffered.Flush()
	}, nil
}
