package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"folkmoot/node"
	"folkmoot/node/internal/codec/duration"
	"folkmoot/node/internal/custody/backup/archive"
)

const (
	passphraseVariable = "FOLKMOOT_PASSPHRASE"
	backupKeyHelp      = "a `FILE` with the passphrase or key that seals backups (or the passphrase itself in " + passphraseVariable + ")"
)

func declareBackupFlags(flags *pflag.FlagSet, c *node.Config) {
	flags.StringVar(&c.BackupDir, "backup-dir", "", "take backups on a schedule, into this `DIR`")
	flags.Func("backup-every", "the `DURATION` between them (default 24h)", func(text string) (err error) {
		if c.BackupEvery, err = duration.Parse([]byte(text)); err == nil && c.BackupEvery < time.Second {
			err = errors.New("it is at least a second; for no schedule, leave out --backup-dir")
		}
		return err
	})
	flags.Func("backup-keep", "keep the newest `N` of them (default 7)", func(text string) (err error) {
		if c.BackupKeep, err = strconv.Atoi(text); err != nil || c.BackupKeep < 1 {
			return errors.New("write a number above zero")
		}
		return nil
	})
	flags.StringVar(&c.BackupKeyFile, "backup-key-file", "", backupKeyHelp)
}

// findPassphrase looks in the file, then the environment, and then asks a person: twice, for a new backup.
func findPassphrase(keyFile string, isNew bool) (archive.Passphrase, error) {
	if keyFile != "" {
		return archive.ReadPassphrase(keyFile)
	}
	text := []byte(os.Getenv(passphraseVariable))
	if len(text) == 0 {
		if keyFile = os.Getenv("FOLKMOOT_BACKUP_KEY_FILE"); keyFile != "" {
			return archive.ReadPassphrase(keyFile)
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
