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
			"Erasures, holds and revocations since the backup are repeated, from the .ledger files in its folder.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var l local
			l.declare(flags, "the `DIR` to make")
			keyFile := flags.String("backup-key-file", "", backupKeyHelp)
			flags.StringVar(&l.LogStore, "log-store", strings.TrimSpace(os.Getenv("FOLKMOOT_LOG_STORE")), logStoreHelp)
			var from node.Backup
			flags.StringArrayVar(&from.Ledgers, "ledger", nil, "apply the ledger in this `FILE`, and not those beside the backup; repeatable")
			flags.StringVar(&from.Shared, "shared", "", "`keep` or erase what a later erasure reaches of another's in this backup, if the restore asks")
			flags.BoolVar(&from.NoLedger, "no-ledger", false, "apply no ledger, which undoes every erasure, hold and revocation since the backup")
			return func(args []string) error {
				switch {
				case len(args) != 1:
					return usagef("restore takes one backup, as in: folkmoot restore monday.backup --data-dir DIR")
				case from.NoLedger && from.Ledgers != nil:
					return usagef("pass --ledger or --no-ledger, not both")
				case !from.NoLedger && from.Ledgers == nil:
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
	return l.print(restored, slices.Concat(lines, describeErasures(restored), describeShares(restored, decided), describeSafeguards(restored),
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

const maxNamedIdentities = 20

// describeSafeguards says what the restore has put in force again, and what only a person can put right.
func describeSafeguards(restored node.Restored) (lines []string) {
	say := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	say(restored.PlacedHolds > 0, "Legal holds that came later, and were placed again: %d.", restored.PlacedHolds)
	say(restored.ReleasedHolds > 0, "Legal holds that had ended since the backup, and were released again: %d.", restored.ReleasedHolds)
	named := restored.Identities[:min(len(restored.Identities), maxNamedIdentities)]
	say(len(named) > 0, "Identities that had lost a token or a right since, and have lost it again: %s.", strings.Join(named, ", "))
	say(len(named) < len(restored.Identities), "  and %d more, which the audit trail has as restore.identity", len(restored.Identities)-len(named))
	say(restored.RevokedGrants > 0, "Grants that had ended since the backup, and were revoked again: %d.", restored.RevokedGrants)
	say(restored.Policy != nil, "The policy is as strict as it became: %s.", strings.Join(restored.Policy, "; "))
	say(restored.Contract > 0, "The later contract, version %d, is in force.", restored.Contract)
	for _, rule := range restored.KeyRules {
		say(rule.NotSet == "", "The key rule for %q is as strict as it became.", rule.Prefix)
	}
	say(true, "Safeguards are honoured up to %s. Before clients connect:", stamp(restored.SafeguardsUntil))
	say(restored.NoSteward, "  No human steward has a token: run `folkmoot admin reset`.")
	say(true, "  Repeat any later hold, and any later change to tokens, identities, grants, key rules, the contract or the policy.")
	say(true, "  Add again the identities, and give again the rights and grants, that came after the backup.")
	say(restored.OtherContract, "  Decide on the contract: another cluster of the same origin has a later one.")
	for _, rule := range restored.KeyRules {
		say(rule.NotSet != "", "  Decide on the later key rule for %q with the subject %s. It was not set: %s.", rule.Prefix, cmp.Or(rule.Subject, "none"), rule.NotSet)
	}
	return lines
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
		newer := func(other node.AppliedLedger) bool {
			return other.Own == ledger.Own && other.WrittenAt.After(ledger.WrittenAt)
		}
		if ledger.Repeated == 0 && slices.ContainsFunc(restored.Ledgers, newer) { // a folder may have one for each backup
			continue
		}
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
