package cli

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"folkmoot/node/internal/core/audit/auditfile"
	"folkmoot/node/internal/core/signing"
)

// withAuditFile gives the audit commands their work on files. It leaves any other as it is.
func (p *program) withAuditFile(c command) command {
	switch c.name {
	case "audit export":
		c.summary, c.setUp = "Write the audit trail to a file, with signed checkpoints.", p.setUpAuditExport
		c.noField = printsAllFields
		c.details = "It needs a human steward. The file is not encrypted, and names whom the trail names."
	case "audit prune":
		c.summary, c.setUp = "Remove from the audit trail the records that an exported file holds.", p.setUpAuditPrune
		c.noField = printsAllFields
		c.details = "It needs a human steward, and nothing undoes it. Name the copy that you will keep: all of it is checked first.\n" +
			"It stops at the first record that a legal hold covers."
	case "audit verify":
		c.summary, c.setUp = "Check the audit trail's hash chain, or an exported file.", p.setUpAuditVerify(c.setUp)
		c.details = "With no FILE it asks a node, and needs the steward tier. With a FILE, or - for standard input, it needs no node."
	}
	return c
}

func (p *program) setUpAuditVerify(online func(*pflag.FlagSet) func([]string) error) func(*pflag.FlagSet) func([]string) error {
	return func(flags *pflag.FlagSet) func([]string) error {
		askNode := online(flags)
		key := flags.String("public-key", "", "the `KEY` that must have signed FILE: a file from 'folkmoot signing key', or the key in base64")
		return func(args []string) (err error) {
			var o auditfile.Options
			switch pinned := flags.Changed("public-key"); {
			case len(args) == 0 && !pinned:
				return askNode(args)
			case len(args) != 1:
				return usagef("audit verify checks one file, as in: folkmoot audit verify trail.jsonl --public-key cluster.pem")
			case pinned:
				if o.Key, o.Former, err = findPublicKey(*key); err != nil {
					return err
				}
			}
			if p.globals.field != "" {
				return usagef("audit verify FILE %s", printsAllFields)
			}
			if records := flags.Lookup("records").Value.(*fieldFlag); records.given() > 0 {
				if value, err := records.value(); err != nil || json.Unmarshal(value, &o.HeadAfter) != nil {
					return usagef("--records takes the seq of one record")
				}
			}
			return p.verifyAuditFile(args[0], o)
		}
	}
}

func (p *program) verifyAuditFile(path string, o auditfile.Options) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	v, err := checkAuditFile(file, o)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := p.printOwn(v); err != nil {
		return err
	}
	if !v.OK {
		return fmt.Errorf("%s does not verify: %s", path, v.Problem)
	}
	if !v.KeyReplacedAt.IsZero() {
		warn("its key was replaced at %s, and a retired machine could have backdated it; "+
			"to rule that out, compare its head with that of `folkmoot audit verify --records %d`", stamp(v.KeyReplacedAt), v.Records)
	}
	if !v.Pinned {
		warn("the signer was not pinned: the file agrees with the key that it carries, but anyone could have made both; pass the cluster's key, from `folkmoot signing key`, with --public-key")
	}
	return nil
}

func checkAuditFile(file *os.File, o auditfile.Options) (auditfile.Verdict, error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return auditfile.Verify(file, o)
	}
	shown := newProgress("verifying", info.Size())
	defer shown.end()
	return auditfile.Verify(io.TeeReader(file, shown), o)
}

// findPublicKey takes a key, or the name of a file that has one.
func findPublicKey(given string) (ed25519.PublicKey, []signing.Former, error) {
	if key, former := signing.ParseKeys(given); key != nil {
		return key, former, nil
	}
	text, err := readText(given, maxSmallFileBytes)
	if key, former := signing.ParseKeys(text); key != nil {
		return key, former, nil
	}
	if err == nil {
		err = fmt.Errorf("%s has no Ed25519 public key", given)
	}
	return nil, nil, usagef("--public-key is neither a key nor a file with one (%v); get it with `folkmoot signing key > cluster.pem`", err)
}

func (t *target) signingKeys(ctx context.Context) (ed25519.PublicKey, []signing.Former, error) {
	var shown struct {
		PublicKey []byte           `json:"public_key"`
		Former    []signing.Former `json:"former"`
	}
	err := t.Call(ctx, "signing.key", struct{}{}, &shown)
	return shown.PublicKey, shown.Former, err
}
