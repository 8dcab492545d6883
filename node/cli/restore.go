package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"folkmoot/node"
	"folkmoot/node/cli/internal/render"
)

// local is the flags of a command that works on a data directory, and calls no node.
type local struct {
	node.Config
	json bool
}

// declare takes the environment as serve does, so that the two find the same directory and key.
func (l *local) declare(flags *pflag.FlagSet, dirHelp string) {
	setting := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	flags.StringVar(&l.DataDir, "data-dir", cmp.Or(setting("FOLKMOOT_DATA_DIR"), defaultDataDir()), dirHelp+" (or FOLKMOOT_DATA_DIR)")
	flags.StringVar(&l.KeyFile, "key-file", setting("FOLKMOOT_KEY_FILE"), "the `FILE` whose key seals that directory, as for serve (or FOLKMOOT_KEY_FILE)")
	flags.BoolVar(&l.json, "json", false, "print the result, or the error, as JSON")
}

// print shows lines to a person, or the result to a script.
func (l *local) print(result any, lines ...string) error {
	if l.json {
		body, _ := json.Marshal(result) // its fields cannot fail
		return printf("%s\n", render.SafeJSON(body))
	}
	return printf("%s", safeLines(lines))
}

func safeLines(lines []string) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(render.Safe(line) + "\n")
	}
	return out.String()
}

// serveHint is the command that starts the member.
func (l *local) serveHint() string {
	hint := "folkmoot serve --data-dir " + l.DataDir
	if l.KeyFile != "" {
		hint += " --key-file " + l.KeyFile
	}
	return hint
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func restoreCommand() command {
	return command{
		name: "restore", usage: "FILE", summary: "Make a new cluster of one from a backup.",
		details: "The data directory must be missing or empty. It appears whole, or not at all.\n" +
			"Erasures since the backup are repeated, from the .ledger files in its folder.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var l local
			l.declare(flags, "the `DIR` to make")
			keyFile := flags.String("backup-key-file", "", backupKeyHelp)
			flags.StringVar(&l.LogStore, "log-store", strings.TrimSpace(os.Getenv("FOLKMOOT_LOG_STORE")), logStoreHelp)
			var from node.Backup
			flags.StringArrayVar(&from.Ledgers, "ledger", nil, "apply the ledger of erasures in this `FILE`, and not those beside the backup; repeatable")
			flags.StringVar(&from.Shared, "shared", "", "`keep` or erase what a later erasure reaches of another's in this backup, if the restore asks")
			noLedger := flags.Bool("no-ledger", false, "apply no ledger, so that whatever was erased since the backup comes back")
			return func(args []string) error {
				switch {
				case len(args) != 1:
					return usagef("restore takes one backup, as in: folkmoot restore monday.backup --data-dir DIR")
				case *noLedger && from.Ledgers != nil:
					return usagef("pass --ledger or --no-ledger, not both")
				case !*noLedger && from.Ledgers == nil:
					from.LedgerDir = filepath.Dir(args[0])
				}
				return restore(l, args[0], *keyFile, from)
			}
		},
	}
}

func restore(l local, path, keyFile string, from node.Backup) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the backup: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	passphrase, err := findPassphrase(keyFile, false)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	shown := newProgress("restoring", info.Size())
	from.File, from.Passphrase = io.TeeReader(file, shown), passphrase
	restored, err := node.Restore(ctx, l.Config, from)
	if shown.end(); err != nil && ctx.Err() != nil {
		err = errors.New("stopped by a signal")
	}
	if err != nil {
		if len(restored.Shared) > 0 && from.Shared == "" {
			err = errors.Join(err, l.print(restored.Shares, describeShares(restored, "These need a choice:")...))
		}
		return fmt.Errorf("%s was not restored: %w", path, err)
	}
	lines := []string{fmt.Sprintf("Restored the backup of %s into %s, as a new cluster of one.", stamp(restored.TakenAt), l.DataDir)}
	decided := "These were also another's, and have been erased:"
	if from.Shared == "keep" {
		decided = "These are also another's, and were kept. They may speak of someone who was erased, so have a steward read them:"
	}
	return l.print(restored, slices.Concat(lines, describeErasures(restored), describeShares(restored, decided), describeAccess(restored),
		[]string{"The cluster has a new authority: give clients its ca.pem."}, describeStart(l, restored.Hipaa))...)
}

func describeShares(restored node.Restored, heading string) (lines []string) {
	if len(restored.Shared) == 0 {
		return nil
	}
	lines = []string{heading}
	for _, share := range restored.Shared {
		line := "  " + share.Kind + " " + share.ID
		if share.Line != "" {
			line += fmt.Sprintf(", the line %q", share.Line)
		}
		if line += ": " + share.Why; len(share.Subjects) > 0 {
			line += fmt.Sprintf(" %q", share.Subjects)
		}
		lines = append(lines, line)
	}
	if restored.Unlisted > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", restored.Unlisted))
	}
	return lines
}

// describeAccess says what the restore has closed again, and what only a person can put right.
func describeAccess(restored node.Restored) (lines []string) {
	if restored.RevokedGrants > 0 {
		lines = append(lines, fmt.Sprintf("Grants that had ended since the backup, and were revoked again: %d.", restored.RevokedGrants))
	}
	var undecided []string
	for _, rule := range restored.KeyRules {
		name := fmt.Sprintf("key rule for %q with the subject %s", rule.Prefix, rule.Subject)
		if rule.NotSet == "" {
			lines = append(lines, "The later "+name+" was set again.")
		} else {
			undecided = append(undecided, "  Decide on the later "+name+". It was not set: "+rule.NotSet+".")
		}
	}
	return slices.Concat(lines, []string{
		"All else is as it was at the backup. Before clients connect:",
		"  Place again each legal hold that came later.",
		"  Revoke again the tokens, tiers, roles and session members that were taken away since. With no token left, run `folkmoot admin reset`.",
		"  Revoke again the grants that ended after " + stamp(restored.HonouredUntil) + ", and give again those given since the backup.",
		"  Check the contract and `folkmoot keyrule list` for later changes.",
	}, undecided)
}

func describeStart(l local, hipaa bool) (lines []string) {
	if !hipaa {
		return []string{"Start it with: " + l.serveHint()}
	}
	if l.KeyFile == "" {
		lines = []string{fmt.Sprintf("Its profile is hipaa, so first move %s out of that directory, to a FILE on another medium.", filepath.Join(l.DataDir, "key"))}
		l.KeyFile = "FILE"
	}
	return append(lines, "Start it with: "+l.serveHint()+" --tls-name HOST (or --tls-cert and --tls-key, since hipaa needs TLS)")
}

func describeErasures(restored node.Restored) (lines []string) {
	for _, ledger := range restored.Ledgers {
		whose := ""
		if !ledger.Own {
			whose = " by another cluster of the same origin"
		}
		lines = append(lines, fmt.Sprintf("Applied %s, written at %s%s. Erasures repeated: %d.", ledger.File, stamp(ledger.WrittenAt), whose, ledger.Repeated))
	}
	if lines == nil {
		lines = []string{"No ledger of erasures was applied. If there is one elsewhere, restore again with --ledger FILE."}
	}
	return append(lines, fmt.Sprintf("Erasures are honoured up to %s. Request again any that came later.", stamp(restored.HonouredUntil)))
}
