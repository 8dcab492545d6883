package cli

import (
	"crypto/fips140"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"folkmoot/node"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/spelling"
)

const helpWidth = 120

func (p *program) helpCommand() command {
	return command{
		name: "help", usage: "[COMMAND]", summary: "Show the commands, or the flags of one.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			all := flags.Bool("all", false, "list every command")
			return func(words []string) error {
				if *all && len(words) == 0 {
					return printf("%s\n%s", listCommands(p.commands(), ""), globalHelp())
				}
				return p.help(commandName(words...))
			}
		},
	}
}

func (p *program) versionCommand() command {
	return command{
		name: "version", noArgs: true, summary: "Show this program's version.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			asJSON := flags.Bool("json", false, "print it as JSON")
			return func([]string) error {
				if *asJSON {
					return printf("{\"version\":%q}\n", node.Version())
				}
				mode := ""
				if fips140.Enabled() {
					mode = ", FIPS 140-3 mode with module " + fips140.Version()
				}
				return printf("folkmoot %s (%s, %s/%s%s)\n", node.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, mode)
			}
		},
	}
}

// help describes a command, a group or, for no name, the program.
func (p *program) help(name string) error {
	c, found := p.find(name)
	switch {
	case found:
		return printf("%s", commandHelp(c))
	case name == "":
		return printf("%s", p.overview())
	case p.isGroup(name):
		return printf("Usage: folkmoot %s COMMAND [flags]\n\nCommands:\n%s\n`folkmoot help %[1]s COMMAND` shows a command's flags.\n",
			name, listCommands(p.operations, name+" "))
	}
	return p.unknownCommand(name)
}

// everyday are the commands that the program's own help describes, in the order in which a newcomer meets them.
var everyday = []string{
	"serve", "demo", "console", "mcp", "memory remember", "memory recall", "task add", "team roster",
	"identity add", "audit list", "login", "backup", "doctor",
}

func (p *program) overview() string {
	var described []command
	for _, name := range everyday {
		c, _ := p.find(name)
		described = append(described, c)
	}
	var groups, others []string
	for _, c := range p.commands() {
		if group, _, grouped := strings.Cut(c.name, " "); grouped {
			groups = append(groups, group)
		} else if !slices.Contains(everyday, c.name) {
			others = append(others, c.name)
		}
	}
	return "Folkmoot is the shared memory of a team of agents, and of the people who answer for them.\n\n" +
		"Usage: folkmoot COMMAND [flags]\n\nEveryday commands:\n" + listCommands(described, "") +
		"\nGroups of commands:\n" + listNames(groups) + "\nOther commands:\n" + listNames(others) +
		"\n`folkmoot help GROUP` lists a group, `folkmoot help COMMAND` shows a command's flags, and `folkmoot help --all` lists everything.\n"
}

// listNames sorts names into indented lines, each name once.
func listNames(names []string) (lines string) {
	const perLine = 12
	for line := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(names))), perLine) {
		lines += "  " + strings.Join(line, " ") + "\n"
	}
	return lines
}

func listCommands(commands []command, prefix string) string {
	var out strings.Builder
	for _, c := range commands {
		if strings.HasPrefix(c.name, prefix) {
			fmt.Fprintf(&out, "  %-18s %s\n", c.name, c.summary)
		}
	}
	return out.String()
}

func commandHelp(c command) string {
	flags := newFlags()
	c.setUp(flags)
	usage := strings.TrimSpace(c.name + " " + c.usage)
	if flags.HasFlags() || c.calls {
		usage += " [flags]"
	}
	sections := []string{c.summary + "\n", "Usage: folkmoot " + usage + "\n"}
	if c.details != "" {
		sections = append(sections, c.details+"\n")
	}
	if flags.HasFlags() {
		sections = append(sections, "Flags:\n"+flagHelp(flags))
	}
	if c.calls {
		sections = append(sections, globalHelp())
	}
	return strings.Join(sections, "\n")
}

func globalHelp() string {
	flags := newFlags()
	new(globals).declare(flags)
	return "Global flags:\n" + flagHelp(flags)
}

// flagHelp leaves out the value that pflag would show beside every switch.
func flagHelp(flags *pflag.FlagSet) string {
	const switchValue = "[=true|false]"
	return strings.ReplaceAll(flags.FlagUsagesWrapped(helpWidth), switchValue, strings.Repeat(" ", len(switchValue)))
}

func (p *program) unknownCommand(name string) error {
	var names, sameVerb []string
	for _, c := range p.commands() {
		group, verb, _ := strings.Cut(c.name, " ")
		names = append(names, c.name, group)
		if verb == name {
			sameVerb = append(sameVerb, c.name)
		}
	}
	guesses := sameVerb
	if guesses == nil {
		guesses = nearest(name, names)
	}
	if guesses != nil {
		return usagef("there is no command %.80q; did you mean `folkmoot %s`?", name, strings.Join(guesses, "` or `folkmoot "))
	}
	if group, _, _ := strings.Cut(name, " "); p.isGroup(group) {
		return usagef("there is no command %.80q; `folkmoot %s` lists those of its group", name, group)
	}
	return usagef("there is no command %.80q; `folkmoot help --all` lists them", name)
}

func flagError(err error, flags *pflag.FlagSet, commandLine string) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return usagef("%v; see `%s --help`", err, commandLine)
	}
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		return usagef("%s has no flag -%.80s; flags start with two dashes, and `--` goes before an argument that starts with one", commandLine, letters)
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	name := unknown.GetSpecifiedName()
	if guesses := nearest(name, names); guesses != nil {
		return usagef("%s has no flag --%.80s; did you mean --%s?", commandLine, name, strings.Join(guesses, " or --"))
	}
	return usagef("%s has no flag --%.80s; see `%[1]s --help`", commandLine, name)
}

// nearest returns the names that typed is most likely a slip for, or failing that the start of.
func nearest(typed string, names []string) []string {
	var near, longer []string
	best := min(2, len(typed)/3+1)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch d := spelling.Distance(typed, name); {
		case d < best:
			near, best = []string{name}, d
		case d == best:
			near = append(near, name)
		case len(typed) >= 3 && strings.HasPrefix(name, typed) && !strings.Contains(name[len(typed):], " "):
			longer = append(longer, name)
		}
	}
	if near == nil {
		return longer
	}
	return near
}

func templateCommand() command {
	run := func([]string) error { return printf("%s", contracts.Template) }
	return command{
		name: "contract template", noArgs: true, summary: "Print a contract to start from. It needs no node.",
		details: "Save it, edit it, and try it with `folkmoot contract apply FILE --dry-run`.",
		setUp:   func(*pflag.FlagSet) func([]string) error { return run },
	}
}
