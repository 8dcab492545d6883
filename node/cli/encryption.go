package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/spf13/pflag"
	"golang.org/x/text/unicode/norm"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/custody/export"
)

// encryption is the flags that say who can open an export.
type encryption struct {
	keys, keyFiles, passphraseFiles []string
	plaintext                       bool
}

func (e *encryption) declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&e.keys, "recipient", nil, "encrypt it for the holder of this public `KEY` from age-keygen; repeatable")
	flags.StringArrayVar(&e.keyFiles, "recipients-file", nil, "encrypt it for each public key in this `FILE`; repeatable")
	flags.StringArrayVar(&e.passphraseFiles, "passphrase-file", nil, "encrypt it under the passphrase in this `FILE`")
	flags.BoolVar(&e.plaintext, "plaintext", false, "do not encrypt it, although the profile is hipaa; the audit trail shows this")
}

// recipients returns none if the export is not to be encrypted.
func (e *encryption) recipients() (all []age.Recipient, err error) {
	ways := len(e.passphraseFiles) + min(len(e.keys)+len(e.keyFiles), 1)
	switch {
	case ways > 1 || ways == 1 && e.plaintext:
		return nil, usagef("choose one: recipients, one --passphrase-file, or --plaintext")
	case len(e.passphraseFiles) == 1:
		passphrase, err := readExportPassphrase(e.passphraseFiles[0])
		if err != nil {
			return nil, err
		}
		warnIfShort(len(passphrase))
		recipient, err := age.NewScryptRecipient(passphrase)
		return []age.Recipient{recipient}, err
	case e.keys != nil:
		if all, err = export.ParseRecipients(strings.Join(e.keys, "\n")); err != nil {
			return nil, usagef("--recipient: %v", err)
		}
	}
	for _, path := range e.keyFiles {
		text, err := readText(path, maxSmallFileBytes)
		if err != nil {
			return nil, usagef("--recipients-file: %v", err)
		}
		listed, err := export.ParseRecipients(text)
		if err != nil {
			return nil, usagef("%s: %v", path, err)
		}
		all = append(all, listed...)
	}
	return all, nil
}

// readExportPassphrase returns what a person can type when age asks.
func readExportPassphrase(path string) (string, error) {
	text, err := readText(path, maxSmallFileBytes)
	if err != nil {
		return "", usagef("--passphrase-file: %v", err)
	}
	if text = strings.TrimSpace(text); text == "" || strings.ContainsAny(text, "\r\n") {
		return "", usagef("%s must hold a passphrase on one line, and nothing else", path)
	}
	return norm.NFC.String(text), nil
}

// decryption is the flags that open an encrypted export.
type decryption struct{ identityFile, passphraseFile string }

func (d *decryption) declare(flags *pflag.FlagSet) {
	flags.StringVar(&d.identityFile, "identity-file", "", "from an encrypted FILE: the `FILE` with your secret key from age-keygen")
	flags.StringVar(&d.passphraseFile, "passphrase-file", "", "from an encrypted FILE: the `FILE` with its passphrase")
}

func (d decryption) identities() ([]age.Identity, error) {
	switch {
	case d == decryption{}:
		return nil, nil
	case d.identityFile != "" && d.passphraseFile != "":
		return nil, usagef("pass --identity-file or --passphrase-file, not both")
	case d.passphraseFile != "":
		passphrase, err := readExportPassphrase(d.passphraseFile)
		if err != nil {
			return nil, err
		}
		identity, err := age.NewScryptIdentity(passphrase)
		return []age.Identity{identity}, err
	}
	text, err := readText(d.identityFile, maxSmallFileBytes)
	if err != nil {
		return nil, usagef("--identity-file: %v", err)
	}
	var trimmed strings.Builder
	for line := range strings.Lines(text) {
		trimmed.WriteString(strings.TrimSpace(line) + "\n")
	}
	identities, err := age.ParseIdentities(strings.NewReader(trimmed.String()))
	if err != nil {
		return nil, usagef("%s must hold a secret key as age-keygen writes it, which starts with AGE-SECRET-KEY: %v", d.identityFile, err)
	}
	return identities, nil
}

// decrypt returns the text of an export, whether it is plain, encrypted, or encrypted and armored.
func decrypt(file io.Reader, identities []age.Identity) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(64) // a failure comes again with the next read
	switch file = buffered; {
	case codec.IsUTF16(start):
		return nil, errUTF16
	case bytes.HasPrefix(bytes.TrimSpace(start), []byte(armor.Header)):
		file = armor.NewReader(file)
	case !bytes.HasPrefix(start, []byte("age-encryption.org/")):
		return file, nil
	}
	if identities == nil {
		return nil, usagef("the export is encrypted; open it with --identity-file or --passphrase-file")
	}
	text, err := age.Decrypt(file, identities...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errors.New("that key or passphrase does not open this export; give the one that it was encrypted for")
	} else if err != nil {
		return nil, fmt.Errorf("the encrypted export is damaged or cut short; use another copy: %w", err)
	}
	return text, nil
}
