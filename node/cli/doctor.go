package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/client"
	"folkmoot/node/internal/custody/doctor"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/op"
)

// examineWithin is how long a member has to answer. A token that it does not know takes 5 s without a majority.
const examineWithin = 20 * time.Second

type doctorOptions struct {
	doctor.Machine
	limits doctor.Limits
	input  map[string]string // the same, for a member that runs
	strict bool
}

// examined is a member with its findings.
type examined struct {
	Member   string           `json:"member,omitempty"`
	At       string           `json:"at"` // its URL, or its directory if it is stopped
	Findings []doctor.Finding `json:"findings"`
}

func (p *program) doctorCommand() command {
	return command{
		name: "doctor", noArgs: true, summary: "Check a member and its cluster, running or stopped, and say what to do.",
		details: "Each member in --url is checked. One that is stopped is checked on its own machine, from its data directory.\n" +
			"The exit code is 1 if a check fails.",
		calls:   true,
		noField: "prints all its findings; use --json in place of --field",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			o := declareDoctorFlags(flags)
			return func([]string) error {
				members, err := p.examine(o)
				if err != nil {
					return err
				}
				return p.globals.printFindings(members, o.strict)
			}
		},
	}
}

func declareDoctorFlags(flags *pflag.FlagSet) *doctorOptions {
	o := &doctorOptions{Machine: doctor.Machine{Now: time.Now}, input: map[string]string{}}
	flags.BoolVar(&o.strict, "strict", false, "exit with 1 for a warning too")
	limit := func(name string, into json.Unmarshaler, help string) {
		flags.Func(name, help, func(text string) error {
			o.input[strings.ReplaceAll(name, "-", "_")] = text
			quoted, _ := json.Marshal(text) // a string cannot fail
			return into.UnmarshalJSON(quoted)
		})
	}
	limit("slow-sync", &o.limits.SlowSync, "warn if the disk takes longer than this `DURATION` to sync (default 50ms)")
	limit("backup-age", &o.limits.BackupAge, "warn if the last backup is older than this `DURATION` (default: twice the member's --backup-every, or 48h)")
	flags.StringVar(&o.DataDir, "data-dir", "", "the `DIR` of a member on this machine, running or stopped (or FOLKMOOT_DATA_DIR)")
	asForServe := func(name string, into *string) {
		variable := "FOLKMOOT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flags.StringVar(into, name, strings.TrimSpace(os.Getenv(variable)), "for a stopped member: the `FILE` that serve is given (or "+variable+")")
	}
	asForServe("key-file", &o.KeyFile)
	asForServe("tls-cert", &o.TLSCert)
	asForServe("tls-key", &o.TLSKey)
	asForServe("backup-key-file", &o.BackupKeyFile)
	_ = (*byteSize)(&o.MinFree).Set(strings.TrimSpace(os.Getenv("FOLKMOOT_MIN_FREE"))) // or else the default
	return o
}

// examine looks into a stopped member's directory if that was named, or is where any other command would find its node.
func (p *program) examine(o *doctorOptions) ([]examined, error) {
	named := o.DataDir != ""
	p.globals.dataDir = o.DataDir
	o.DataDir = cmp.Or(o.DataDir, os.Getenv("FOLKMOOT_DATA_DIR"), defaultDataDir())
	node, err := p.globals.target()
	noURL := p.globals.url+os.Getenv("FOLKMOOT_URL") == ""
	if named || err == nil && node.dataDir != "" || noURL && os.Getenv("FOLKMOOT_DATA_DIR") != "" {
		if running, err := holdsRunningMember(o.DataDir); err != nil {
			return []examined{{At: o.DataDir, Findings: []doctor.Finding{doctor.Explained(doctor.CheckMember, doctor.Fail, err.Error(), "")}}}, nil
		} else if !running {
			name, findings := doctor.Stopped(context.Background(), o.Machine, o.limits)
			return []examined{{name, o.DataDir, findings}}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	members, failures := make([]examined, len(node.urls)), make([]error, len(node.urls))
	var asking sync.WaitGroup
	for i, url := range node.urls {
		one := *node
		one.url, one.urls = url, []string{url}
		asking.Go(func() { members[i], failures[i] = askMember(&one, o.input) })
	}
	asking.Wait()
	saved, _ := loginPath()
	members[0].Findings = slices.Concat(members[0].Findings, doctor.ExposedToken(p.globals.tokenFile), doctor.ExposedToken(saved))
	return members, cmp.Or(failures...)
}

func holdsRunningMember(dir string) (bool, error) {
	if _, err := os.Stat(filepath.Join(dir, datadir.StoreFile)); errors.Is(err, os.ErrNotExist) {
		return false, nil // and asking would leave a lock there
	}
	return datadir.InUse(dir)
}

// askMember fails only for a fault in the command. A member that does not answer is a finding.
func askMember(node *target, input map[string]string) (examined, error) {
	c, err := node.newClient()
	if err != nil {
		return examined{}, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(context.Background(), examineWithin)
	defer cancel()
	var report doctor.Report
	asked := time.Now()
	err = c.Call(ctx, "doctor", input, &report)
	if failure, ok := errors.AsType[*client.Error](err); ok {
		return examined{At: node.url, Findings: []doctor.Finding{unanswered(node, failure)}}, nil
	}
	return examined{report.Member, node.url, append(report.Findings, doctor.OwnClock(report.Time, asked, time.Now())...)}, err
}

func unanswered(node *target, failure *client.Error) doctor.Finding {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](failure); ok && invalid.Reason == x509.Expired {
		return doctor.Finding{Check: doctor.CheckCertificate, Status: doctor.Fail, Detail: invalid.Error(), Advice: "if this machine's clock is right, " + doctor.RenewCertificate}
	}
	f := doctor.Explained(doctor.CheckMember, doctor.Fail, failure.Message+node.advice(failure), "see its log")
	if op.Kind(failure.Kind) == op.KindUnavailable {
		f.Advice += "; to check a stopped member, run `folkmoot doctor --data-dir DIR` on its machine, as its user"
	}
	return f
}

func (g *globals) printFindings(members []examined, strict bool) error {
	counts := map[string]int{}
	var lines []string
	for _, m := range members {
		lines = append(lines, strings.TrimPrefix(m.Member+" at "+m.At, " at "))
		for _, f := range m.Findings {
			counts[f.Status]++
			if lines = append(lines, fmt.Sprintf("  %-8s %-12s %s", f.Status, f.Check, f.Detail)); f.Advice != "" {
				lines = append(lines, fmt.Sprintf("  %-21s to do: %s", "", f.Advice))
			}
		}
	}
	status := doctor.OK
	if counts[doctor.Fail] > 0 {
		status = doctor.Fail
	} else if counts[doctor.Warn] > 0 {
		status = doctor.Warn
	}
	text := safeLines(append(lines, fmt.Sprintf("Failures: %d. Warnings: %d.", counts[doctor.Fail], counts[doctor.Warn])))
	if g.json {
		body, _ := json.Marshal(map[string]any{"status": status, "members": members}) // it has only text
		text = fmt.Sprintf("%s\n", render.SafeJSON(body))
	}
	if err := printf("%s", text); err != nil || status == doctor.OK || status == doctor.Warn && !strict {
		return err
	}
	return exitStatus{code: exitFailure}
}
