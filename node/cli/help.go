package cli

import (
	"crypto/fips140"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"folkmoot/node"
)

const helpWidth = 120

func (p *program) helpCommand() command {
	return command{
		name: "help", usage: "[COMMAND]", summary: "Show the commands, or the flags of one.",
		setUp: func(*pflag.FlagSet) func([]string) error {
			return func(words []string) error { return p.help(commandName(words...)) }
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
		return printf("Folkmoot is the shared memory of a team of agents, and of the people who answer for them.\n\n"+
			"Usage: folkmoot COMMAND [flags]\n\nCommands:\n%s\nOperations:\n%s\n%s\n`folkmoot help COMMAND` shows a command's flags.\n",
			listCommands(p.builtIn, ""), listCommands(p.operations, ""), globalHelp())
	case p.isGroup(name):
		return printf("Usage: folkmoot %s COMMAND [flags]\n\nCommands:\n%s\n`folkmoot help %[1]s COMMAND` shows a command's flags.\n",
			name, listCommands(p.operations, name+" "))
	}
	return p.unknownCommand(name)
}

func listCommands(commands []command, prefix string) string {
	var out strings.Builder
	for _, c := range commands {
		if strings.HasPrefix(c.name, prefix) {
			fmt.Fprintf(&out, "  %-17s %s\n", c.name, c.summary)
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
