// Package cli is the folkmoot command line. Each native operation of the table
// is a command, and needs no code here.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/reference"
)

const (
	exitOK      = 0
	exitFailure = 1 // refused, or failed
	exitUsage   = 2 // nothing was sent
)

// command is one thing that the program can be asked to do.
type command struct {
	name    string // its words, such as "pattern promote"
	usage   string // what follows them
	summary string
	details string
	// calls is set if it talks to a node, and so takes the global flags.
	calls bool
	// noArgs is set if it takes no arguments.
	noArgs bool
	// noField, if set, says why it refuses --field, in words that follow its name.
	noField string
	// oneDash lets its flags be written as Go programs take them.
	oneDash bool
	// choices are what its first argument may be, for completion.
	choices []string
	// setUp declares its flags, and returns what to run once they are parsed.
	setUp func(flags *pflag.FlagSet) (run func(args []string) error)
}

const (
	printsAllFields         = "prints all its fields; use --json in place of --field"
	printsWhatCommandPrints = "prints only what its command prints; leave out --field"
)

type program struct {
	builtIn    []command
	operations []command
	globals    globals
}

// Main runs the command line, given its arguments without the program's name,
// and returns the exit code: 0, 1 for a refusal or failure, or 2 for wrong usage.
func Main(args []string) int {
	if startedAsSpawn() {
		args = append([]string{"spawn"}, args...)
	}
	p := newProgram()
	err := p.run(args)
	if err == nil {
		return exitOK
	}
	if status, ranCommand := errors.AsType[exitStatus](err); ranCommand {
		if status.err != nil {
			report(status.err, p.globals.json)
		}
		return status.code
	}
	// Parsing may have stopped short of the flag.
	report(err, p.globals.json || slices.Contains(args, "--json"))
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		return exitUsage
	}
	return exitFailure
}

func newProgram() *program {
	p := &program{}
	p.builtIn = []command{
		serveCommand(),
		demoCommand(),
		p.loginCommand(),
		logoutCommand(),
		p.exportCommand(),
		p.importCommand(),
		p.backupCommand(),
		restoreCommand(),
		recoverCommand(),
		p.doctorCommand(),
		p.mcpCommand(),
		p.spawnCommand(),
		p.ninePCommand(),
		p.mountCommand(),
		p.runnerCommand(),
		p.callCommand(),
		p.consoleCommand(),
		completionCommand(),
		p.versionCommand(),
		p.helpCommand(),
	}
	for _, row := range catalog.New().Rows {
		isBuiltIn := func(c command) bool { return c.name == reference.Command(row) }
		if row.Native != nil && !slices.ContainsFunc(p.builtIn, isBuiltIn) {
			p.operations = append(p.operations, p.withLockCheck(p.withAuditFile(p.operationCommand(row))))
		}
	}
	p.operations = append(p.operations, templateCommand(), resetCommand())
	p.operations = append(p.operations, p.lockRunCommand(), p.runExecCommand())
	slices.SortFunc(p.operations, func(a, b command) int { return strings.Compare(a.name, b.name) })
	return p
}

func (p *program) commands() []command { return slices.Concat(p.builtIn, p.operations) }

func (p *program) run(args []string) error {
	if len(args) > 0 && args[0] == completeWord {
		return printf("%s", p.complete(args[1:]))
	}
	if len(args) > 0 && args[0] == "--version" {
		args = append([]string{"version"}, args[1:]...)
	}
	name, args, err := p.takeName(args)
	if err != nil {
		return err
	}
	c, found := p.find(name)
	if !found {
		return p.help(name)
	}
	flags := newFlags()
	run := c.setUp(flags)
	if c.calls {
		p.globals.declare(flags)
	}
	if c.oneDash {
		args = withTwoDashes(args, flags)
	}
	if err := flags.Parse(args); errors.Is(err, pflag.ErrHelp) {
		return p.help(name)
	} else if err != nil {
		return flagError(err, flags, "folkmoot "+name)
	}
	switch {
	case c.noArgs && flags.NArg() > 0:
		return usagef("%s takes no arguments; see `folkmoot %[1]s --help`", name)
	case c.noField != "" && p.globals.field != "":
		return usagef("%s %s", name, c.noField)
	}
	return run(flags.Args())
}

// takeName takes a command's words out of args, from among any global flags.
func (p *program) takeName(args []string) (name string, rest []string, err error) {
	for name == "" || p.isGroup(name) {
		flags := newFlags()
		flags.SetInterspersed(false)
		flags.BoolP("help", "h", false, "")
		new(globals).declare(flags)
		err := flags.Parse(args)
		if p.isArgument(name, flags.Arg(0)) {
			break
		} else if err != nil {
			return "", nil, flagError(err, flags, strings.TrimSpace("folkmoot "+name))
		}
		if flags.NArg() == 0 {
			break
		}
		rest = append(rest, args[:len(args)-flags.NArg()]...)
		name, args = commandName(name, flags.Arg(0)), flags.Args()[1:]
	}
	return name, append(rest, args...), nil
}

// isArgument tells the FILE of `backup FILE` from the word of `backup status`, where a name is both a command and a group.
func (p *program) isArgument(name, word string) bool {
	_, isCommand := p.find(name)
	_, goesOn := p.find(name + " " + strings.ToLower(word))
	return isCommand && !goesOn
}

// commandName joins words, which may be an operation's name such as pattern.promote.
func commandName(words ...string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(strings.Join(words, " ")), ".", " ")), " ")
}

func (p *program) find(name string) (command, bool) {
	for _, c := range p.commands() {
		if c.name == name {
			return c, true
		}
	}
	return command{}, false
}

func (p *program) isGroup(name string) bool {
	return slices.ContainsFunc(p.operations, func(c command) bool { return strings.HasPrefix(c.name, name+" ") })
}

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("folkmoot", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(reference.Flag(name))
	})
	return flags
}

// usageError is a fault in the command as typed.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }
