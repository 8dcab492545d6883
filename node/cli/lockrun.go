package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/repopath"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/subprocess"
)

func (p *program) lockRunCommand() command {
	return command{
		name: "lock run", usage: "PATH... -- COMMAND [ARG...]", summary: "Hold a lock while a command runs.",
		details: "It needs the contributor tier. The command finds the lock in FOLKMOOT_LOCK and FOLKMOOT_FENCE, and is\n" +
			"stopped if the lock is lost. The exit code is the command's own. Flags go before the --.",
		calls: true, noField: printsWhatCommandPrints,
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			ttlText := flags.String("ttl", "30s", "the lease's `duration`, at least 1s; it is renewed at a third of that")
			waitText := flags.String("wait", "0s", "the `duration` to wait for the paths to be free")
			shared := flags.Bool("shared", false, "let other shared locks overlap it")
			reason := flags.String("reason", "", "what it is for, shown to those it holds up")
			readSubjects := declareSubjects(flags)
			return func(args []string) error {
				dash := flags.ArgsLenAtDash()
				if dash < 1 || dash == len(args) {
					return usagef("lock run takes paths, then --, then a command, as in: folkmoot lock run 'src/**' -- make fmt")
				}
				ttl, wait, err := leaseTimes("--ttl", *ttlText, *waitText)
				if err != nil {
					return err
				}
				subjects, err := readSubjects()
				if err != nil {
					return err
				}
				request := inputFields{
					"paths": repopath.AllRelative(".", args[:dash]), "shared": *shared, "reason": *reason, "subjects": subjects,
					"ttl": ttl.Seconds(), "wait": wait.Seconds(),
				}
				return p.lockRun(request, ttl, args[dash:])
			}
		},
	}
}

// leaseTimes reads the flag that gives a lease's length, and --wait.
func leaseTimes(flag, lengthText, waitText string) (length, wait time.Duration, err error) {
	if err := json.Unmarshal(fmt.Appendf(nil, "%q", lengthText), (*op.TTL)(&length)); err != nil {
		return 0, 0, usagef("%s: %v", flag, err)
	}
	if err := json.Unmarshal(fmt.Appendf(nil, "%q", waitText), (*op.Patience)(&wait)); err != nil {
		return 0, 0, usagef("--wait: %v", err)
	}
	if length < time.Second {
		return 0, 0, usagef("%s must be at least 1s, to leave time for renewing it", flag)
	}
	return length, wait, nil
}

func (p *program) lockRun(request inputFields, ttl time.Duration, args []string) error {
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	lease := &lease{kind: "lock", node: node, ttl: ttl, since: time.Now()}
	var granted json.RawMessage
	if err := node.Call(context.Background(), "lock.acquire", request, &granted); err != nil {
		return err
	}
	if err := lease.begin(granted); err != nil {
		return err
	}
	signals := subprocess.Catch()
	defer signals.Stop()

	code, err := lease.during(signals, args, []string{"FOLKMOOT_LOCK=" + lease.ID, fmt.Sprint("FOLKMOOT_FENCE=", lease.Fence)})
	_, releaseErr := lease.writeOnce("lock.release", inputFields{"id": lease.ID})
	switch {
	case op.KindOf(err) != "":
		return exitStatus{exitFailure, explain("the lock was lost, so the command was stopped", err)}
	case op.KindOf(releaseErr) == op.KindConflict:
		return exitStatus{max(code, exitFailure), explain("the lock was lost before the command ended", releaseErr)}
	case releaseErr != nil:
		warn("%s was not released, and is free within %v: %v", lease.ID, lease.ttl, releaseErr)
	}
	return exitStatus{code, err}
}

// explain puts words before a node's refusal, and keeps its kind.
func explain(words string, refusal error) error {
	return &op.Error{Kind: op.KindOf(refusal), Message: words + ": " + refusal.Error()}
}

// exitStatus ends the program with another command's exit code, and reports err if there is one.
type exitStatus struct {
	code int
	err  error
}

func (s exitStatus) Error() string { return fmt.Sprint("exit code ", s.code) }
