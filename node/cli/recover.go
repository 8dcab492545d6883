package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"folkmoot/node"
)

func recoverCommand() command {
	return command{
		name: "recover", noArgs: true, summary: "Make a stopped member a cluster of one, after its majority is gone for good.",
		details: "It says what may be lost, and changes nothing until that is confirmed. Run it on one survivor only.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var l local
			l.declare(flags, "the survivor's `DIR`")
			yes := flags.Bool("yes", false, "go ahead without asking")
			return func([]string) error {
				var survivor node.Survivor
				// A signal ends it at once, which is safe: it can be run again.
				err := node.Recover(context.Background(), l.Config, func(s node.Survivor) error {
					survivor = s
					fmt.Fprint(os.Stderr, safeLines(describeLoss(s)))
					return confirmRecovery(*yes)
				})
				if err != nil {
					return err
				}
				return l.print(survivor,
					fmt.Sprintf("%s is now a cluster of one. Start it at its old --raft-addr, with: %s", survivor.Name, l.serveHint()),
					"Then wipe the other members' directories, and join new members with `folkmoot cluster invite`.")
			}
		},
	}
}

func describeLoss(s node.Survivor) []string {
	lines := []string{
		fmt.Sprintf("%s holds the log up to %s (term %d, entry %d). Of several survivors, recover the one that has got furthest.", s.Name, stamp(s.HeardAt), s.Term, s.Index),
		"  - Whatever the others acknowledged after that is lost: writes, revoked tokens and erasures too.",
		"  - A write whose caller heard `unknown` may take effect.",
		fmt.Sprintf("  - These members are removed for good: %s. One that comes back stops when it reaches %s,", strings.Join(s.GivenUp, ", "), s.Name),
		"    but a majority of them that cannot reach it would carry on as a second cluster.",
	}
	if len(s.Running) > 0 {
		lines = append(lines, fmt.Sprintf("  - Still running, and perhaps further on: %s. Stop them, and compare what this command says there.", strings.Join(s.Running, ", ")))
	}
	return lines
}

func confirmRecovery(yes bool) error {
	if yes {
		return nil
	}
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "Type recover to go ahead: ")
		if answer, _ := bufio.NewReader(os.Stdin).ReadString('\n'); strings.EqualFold(strings.TrimSpace(answer), "recover") {
			return nil
		}
	}
	return errors.New("nothing was changed; if the majority is gone for good, run this again with --yes")
}

func resetCommand() command {
	return command{
		name: "admin reset", noArgs: true, summary: "Give admin a new token, on a member's own machine, when the last one is lost.",
		details: "It needs the data directory and its key, and is recorded in the audit trail.\n" +
			"A member that is one of several must be running. One that is alone may be stopped.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var l local
			l.declare(flags, "the member's `DIR`")
			return func([]string) error {
				ctx, stop := untilSignal()
				defer stop()
				if err := node.ResetAdmin(ctx, l.Config); err != nil {
					return err
				}
				path := filepath.Join(l.DataDir, "admin.token")
				return l.print(map[string]string{"name": "admin", "token_file": path},
					"admin is a human steward with a new token, and its old one is refused.", "The token is in "+path)
			}
		},
	}
}
