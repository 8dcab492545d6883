package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/ttlstore/durable"
)

// shortPassphrase is the length below which a passphrase earns a warning.
const shortPassphrase = 12

func warnIfShort(length int) {
	if length < shortPassphrase {
		warn("a passphrase of under %d characters can be guessed by whoever gets the file", shortPassphrase)
	}
}

type backupOptions struct {
	path, keyFile string
	verify, force bool
}

// backupResult is what the command prints.
type backupResult struct {
	File     string    `json:"file"`
	TakenAt  time.Time `json:"taken_at"`
	Member   string    `json:"member"`
	Bytes    int64     `json:"bytes"`
	Verified bool      `json:"verified"`
	Ledger   string    `json:"ledger,omitempty"`
}

func (p *program) backupCommand() command {
	return command{
		name: "backup", usage: "FILE", summary: "Write an encrypted backup of the running cluster, or check one.",
		details: "It needs a human steward, and puts the ledger beside FILE: copy the two together.\n" +
			"With --verify, a FILE that exists is only checked, which needs no node.\n" +
			"`folkmoot backup status` shows the last good backup.",
		calls: true, noField: printsAllFields,
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var o backupOptions
			flags.BoolVar(&o.verify, "verify", false, "read the file back, and check every byte")
			flags.BoolVar(&o.force, "force", false, "replace a FILE that exists, once the new backup is whole")
			flags.StringVar(&o.keyFile, "backup-key-file", "", backupKeyHelp)
			return func(args []string) error {
				if len(args) != 1 || args[0] == "" || args[0] == "-" {
					return usagef("backup takes the name of one file, as in: folkmoot backup monday.backup")
				}
				o.path = args[0]
				result, err := p.backup(o)
				if err != nil {
					return err
				}
				return p.printOwn(result)
			}
		},
	}
}

func (p *program) backup(o backupOptions) (backupResult, error) {
	info, err := os.Stat(o.path)
	exists := err == nil
	switch {
	case exists && !info.Mode().IsRegular():
		return backupResult{}, usagef("%s is not an ordinary file; name the backup's own file", o.path)
	case exists && !o.verify && !o.force:
		return backupResult{}, fmt.Errorf("%s exists; choose another name, replace it with --force, or check it with --verify", o.path)
	}
	onlyCheck := exists && !o.force
	passphrase, err := findPassphrase(o.keyFile, !onlyCheck)
	if err != nil {
		return backupResult{}, err
	}
	if onlyCheck {
		return checkBackup(o.path, info.Size(), passphrase)
	}
	warnIfShort(len(passphrase))
	node, err := p.globals.target()
	if err != nil {
		return backupResult{}, err
	}
	ctx, stop := untilSignal()
	defer stop()
	result, err := takeBackup(ctx, node, o, passphrase)
	if err != nil && ctx.Err() != nil && result.File == "" {
		err = errors.New("stopped by a signal; no backup was written")
	}
	return result, err
}

func checkBackup(path string, size int64, passphrase archive.Passphrase) (backupResult, error) {
	file, err := os.Open(path)
	if err != nil {
		return backupResult{}, err
	}
	defer file.Close()
	m, err := verify(file, size, passphrase)
	if err != nil {
		return backupResult{}, fmt.Errorf("%s: %w", path, err)
	}
	fmt.Fprintln(os.Stderr, "The file exists, so it was checked, and no new backup was taken.")
	return backupResult{path, m.TakenAt, m.Member, size, true, ""}, nil
}

func verify(file io.Reader, size int64, opener archive.Opener) (archive.Manifest, error) {
	shown := newProgress("verifying", size)
	defer shown.end()
	return archive.Verify(io.TeeReader(file, shown), opener)
}

func takeBackup(ctx context.Context, node *target, o backupOptions, passphrase archive.Passphrase) (result backupResult, _ error) {
	draft, err := archive.NewDraft(o.path, "folkmoot-backup")
	if err != nil {
		return result, err
	}
	defer draft.Discard()
	defer context.AfterFunc(ctx, func() { _ = draft.Close() })()
	key, err := passphrase.NewKey()
	if err != nil {
		return result, err
	}
	m, err := receiveBackup(ctx, node, key, draft)
	if err != nil {
		return result, fmt.Errorf("no backup was written: %w", err)
	}
	info, err := draft.Stat()
	if err != nil {
		return result, err
	}
	if o.verify {
		written, err := draft.Reread()
		if err == nil {
			_, err = verify(written, info.Size(), key)
		}
		if err != nil {
			return result, fmt.Errorf("no backup was kept, since it did not read back as it was written; check the disk: %w", err)
		}
	}
	if err := publish(draft, o.path, o.force); err != nil {
		return result, err
	}

	done := inputFields{"id": m.ID, "bytes": info.Size(), "verified": o.verify}
	if err := node.Call(ctx, "backup.done", done, nil); err != nil {
		warn("the backup is good, but `backup status` will not show it: %v", err)
	}
	ledger := backup.LedgerBeside(o.path, m.Lineage)
	if err := saveLedger(ctx, node, ledger); err != nil {
		return backupResult{File: o.path}, fmt.Errorf("%s is good, but has no ledger beside it; save one with `folkmoot erase ledger --json > %s`: %w", o.path, ledger, err)
	}
	return backupResult{o.path, m.TakenAt, m.Member, info.Size(), o.verify, ledger}, nil
}

func saveLedger(ctx context.Context, node *target, path string) error {
	var ledger json.RawMessage
	if err := node.Call(ctx, "erase.ledger", nil, &ledger); err != nil {
		return err
	}
	return durable.WriteFile(path, append(ledger, '\n'))
}

// receiveBackup opens each chunk as it passes, so that only a whole backup counts.
func receiveBackup(ctx context.Context, node *target, key archive.Key, w io.Writer) (m archive.Manifest, _ error) {
	body, err := node.download(ctx, "backup", key)
	if err != nil {
		return m, err
	}
	defer body.Close()
	r, err := archive.Open(io.TeeReader(body, w), key)
	if err == nil {
		m = r.Manifest
		shown := newProgress("backing up", m.Bytes)
		defer shown.end()
		_, err = io.Copy(shown, r)
	}
	if errors.Is(err, archive.ErrCutShort) {
		err = fmt.Errorf("%s stopped sending; see its log, and try again", node.answering())
	}
	return m, err
}

const (
	passphraseVariable = "FOLKMOOT_PASSPHRASE"
	backupKeyHelp      = "a `FILE` with the passphrase or key that seals backups (or the passphrase itself in " + passphraseVariable + ")"
)

// findPassphrase looks in the file, then the environment, and then asks a person: twice, for a new backup.
func findPassphrase(keyFile string, isNew bool) (archive.Passphrase, error) {
	if keyFile != "" {
		return archive.ReadPassphrase(keyFile, isNew)
	}
	text := []byte(os.Getenv(passphraseVariable))
	if len(text) == 0 {
		if keyFile = os.Getenv("FOLKMOOT_BACKUP_KEY_FILE"); keyFile != "" {
			return archive.ReadPassphrase(keyFile, isNew)
		}
		if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
			return nil, usagef("backups are always encrypted; set %s, or name a file with --backup-key-file", passphraseVariable)
		}
		if text = askSecret("Passphrase: "); isNew && !bytes.Equal(text, askSecret("Again: ")) {
			return nil, usagef("the two passphrases differ; try again")
		}
	}
	passphrase, err := archive.NewPassphrase(text)
	if err != nil {
		return nil, usagef("the passphrase cannot be used: %v; check %s", err, passphraseVariable)
	}
	return passphrase, nil
}

func askSecret(prompt string) []byte {
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	text, _ := term.ReadPassword(int(os.Stdin.Fd())) // nothing is refused as empty
	return text
}
