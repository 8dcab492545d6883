package cli

import (
	"github.com/spf13/pflag"

	"folkmoot/node/internal/core/access/contracts"
)

func templateCommand() command {
	const name = "contract template"
	run := func(args []string) error {
		if err := noArguments(name, args); err != nil {
			return err
		}
		return printf("%s", contracts.Template)
	}
	return command{
		name: name, summary: "Print a contract to start from. It needs no node.",
		details: "Save it, edit it, and try it with `folkmoot contract apply FILE --dry-run`.",
		setUp:   func(*pflag.FlagSet) func([]string) error { return run },
	}
}
