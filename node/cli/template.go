package cli

import (
	"github.com/spf13/pflag"

	"folkmoot/node/internal/core/access/contracts"
)

func templateCommand() command {
	run := func([]string) error { return printf("%s", contracts.Template) }
	return command{
		name: "contract template", noArgs: true, summary: "Print a contract to start from. It needs no node.",
		details: "Save it, edit it, and try it with `folkmoot contract apply FILE --dry-run`.",
		setUp:   func(*pflag.FlagSet) func([]string) error { return run },
	}
}
