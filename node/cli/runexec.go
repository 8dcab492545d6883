package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/govern/run"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/subprocess"
)

// leaseAtGates keeps work that is done from lapsing overnight, when no process is left to renew it.
const leaseAtGates = "24h"

// execution is one use of run exec.
type execution struct {
	lease
	role     string
	subjects json.RawMessage
	wait     time.Duration
}

func (p *program) runExecCommand() command {
	return command{
		name: "run exec", usage: "ROLE -- COMMAND [ARG...]", summary: "Run a command between run.begin and run.finish.",
		details: "It needs the role. The command finds its run in FOLKMOOT_RUN, and the paths of its inputs and the ids of its\n" +
			"flags in FOLKMOOT_INPUTS and FOLKMOOT_FLAGS, one to a line. If it exits with 0 the run is finished, and\n" +
			"otherwise abandoned. Flags go before the --.",
		calls: true, noField: printsWhatCommandPrints,
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			e := &execution{lease: lease{kind: "run"}}
			length := flags.String("lease", "1m", "the lease's `duration`, at least 1s; it is renewed at a third of that")
			wait := flags.String("wait", "0s", "request the gates that the command has not passed, and wait this `duration` for the decisions")
			readSubjects := declareSubjects(flags)
			return func(args []string) (err error) {
				if flags.ArgsLenAtDash() != 1 || len(args) < 2 {
					return usagef("run exec takes a role, then --, then a command, as in: folkmoot run exec weekly -- ./review.sh")
				}
				if e.ttl, e.wait, err = leaseTimes("--lease", *length, *wait); err != nil {
					return err
				}
				if e.subjects, err = readSubjects(); err != nil {
					return err
				}
				if e.node, err = p.globals.target(); err != nil {
					return err
				}
				e.role = args[0]
				return e.run(args[1:], p.globals.forChild(e.node))
			}
		},
	}
}

// forChild has a command call the same node as the same identity. A token that was borrowed at a terminal is not handed on.
func (g *globals) forChild(node *target) []string {
	env := []string{"FOLKMOOT_URL=" + strings.Join(node.urls, ","), "FOLKMOOT_CA_FILE=" + node.caFile}
	if g.tokenFile != "" {
		env = append(env, "FOLKMOOT_TOKEN="+node.token)
	}
	return env
}

func (e *execution) run(args, env []string) error {
	handed, err := e.open()
	if err != nil {
		return err
	}
	signals := subprocess.Catch()
	code, err := e.during(signals, args, append(env, handed...))
	signals.Stop()
	switch {
	case op.KindOf(err) != "":
		e.abandon("its lease could not be renewed")
		return exitStatus{exitFailure, explain("the run was lost, so the command was stopped", err)}
	case code != 0:
		left, _ := e.remaining() // only to tell of it
		e.abandon(fmt.Sprint("its command exited with ", code), left.Owed...)
		return exitStatus{code, err}
	}
	return e.finish()
}

// open begins the run, and returns the variables that describe it.
func (e *execution) open() (env []string, err error) {
	e.since = time.Now()
	result, err := e.writeOnce("run.begin", inputFields{"role": e.role, "lease": e.ttl.Seconds(), "subjects": e.subjects})
	if err != nil {
		return nil, err
	}
	var begun struct {
		Inputs []doc.Place
		Flags  []struct{ ID string }
	}
	if err := json.Unmarshal(result, &begun); err != nil {
		return nil, err
	}
	var inputs, flags []string
	for _, input := range begun.Inputs {
		inputs = append(inputs, input.Target().String())
	}
	for _, flag := range begun.Flags {
		flags = append(flags, flag.ID)
	}
	err = e.begin(result)
	return []string{"FOLKMOOT_RUN=" + e.ID, "FOLKMOOT_INPUTS=" + strings.Join(inputs, "\n"), "FOLKMOOT_FLAGS=" + strings.Join(flags, "\n")}, err
}

// remainder is what stands between a run and its finish.
type remainder struct {
	State string
	Owed  []string
	Gates []run.Gate
}

func (e *execution) remaining() (left remainder, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), leasePatience)
	defer cancel()
	err = e.node.Call(ctx, "run.show", inputFields{"id": e.ID}, &left)
	return left, err
}

func (e *execution) finish() error {
	left, err := e.remaining()
	if err != nil || left.State == "finished" { // by the command itself
		return err
	}
	_, refusal := e.writeOnce("run.finish", inputFields{"id": e.ID})
	if op.KindOf(refusal) != op.KindPrecondition {
		return refusal
	}
	if len(left.Owed) > 0 {
		e.abandon("its command ended early", left.Owed...)
		return refusal
	}

	if _, err := e.writeOnce("run.renew", inputFields{"id": e.ID, "lease": leaseAtGates}); err != nil {
		return err
	}
	deadline := time.Now().Add(e.wait)
	for _, gate := range left.Gates {
		if gate.State == "approved" {
			continue
		}
		if err := e.pass(gate, deadline); err != nil {
			return err
		}
	}
	_, err = e.writeOnce("run.finish", inputFields{"id": e.ID})
	return err
}

func (e *execution) pass(gate run.Gate, deadline time.Time) error {
	if e.wait > 0 {
		notify("%s waits at the gate %s, for %s", e.ID, gate.Gate, gate.Decider)
		ctx, cancel := context.WithDeadline(context.Background(), deadline.Add(leasePatience))
		defer cancel()
		request := inputFields{"run": e.ID, "gate": gate.Gate, "wait": max(time.Until(deadline), 0).Seconds()}
		if err := e.node.Call(ctx, "gate.request", request, &gate); err != nil {
			return err
		}
	}
	switch gate.State {
	case "approved":
		return nil
	case "rejected":
		e.abandon("it was rejected at the gate " + gate.Gate)
		return op.Precondition("%s rejected %s at the gate %s (%q); put that right, and run it again", gate.DecidedBy, e.ID, gate.Gate, gate.Reason)
	}
	return op.Precondition("%s stays open, because it has not passed the gate %s; go on with `folkmoot gate request %[1]s %[2]s --wait 8h` "+
		"and `folkmoot run finish %[1]s`. run exec --wait does both", e.ID, gate.Gate)
}

func (e *execution) abandon(reason string, owed ...string) {
	_, err := e.writeOnce("run.abandon", inputFields{"id": e.ID, "reason": reason})
	switch {
	case op.KindOf(err) == op.KindConflict: // it has ended already
	case err != nil:
		warn("%s was not abandoned, and will lapse: %v", e.ID, err)
	case len(owed) > 0:
		notify("%s was abandoned: %s, and it still owed %s", e.ID, reason, strings.Join(owed, ", "))
	default:
		notify("%s was abandoned: %s", e.ID, reason)
	}
}
