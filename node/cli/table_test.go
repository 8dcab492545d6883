package cli

import (
	"strings"
	"testing"
)

// pflag panics on a second flag of one name, which would be a user's first sight of the clash.
func TestEveryOperationIsACommand(t *testing.T) {
	t.Parallel()
	p := newProgram()
	seen := map[string]bool{}
	for _, c := range p.commands() {
		t.Run(c.name, func(t *testing.T) {
			if seen[c.name] || p.isGroup(c.name) && c.name != "runner" && c.name != "backup" { // which are groups only before a further word
				t.Error("another command or group has this name")
			}
			seen[c.name] = true
			defer func() {
				if clash := recover(); clash != nil {
					t.Errorf("a field collides with another flag: %v", clash)
				}
			}()
			flags := newFlags()
			flags.Bool("help", false, "")
			c.setUp(flags)
			if c.calls {
				new(globals).declare(flags)
			}
			if help := commandHelp(c); !strings.Contains(help, "Usage: folkmoot "+c.name) {
				t.Errorf("its help is:\n%s", help)
			}
		})
	}
}
