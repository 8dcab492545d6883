package cli

import (
	"os"

	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/demo"
)

func demoCommand() command {
	return command{
		name: "demo", summary: "Watch a team of scripted agents review a pull request, on a throwaway node.",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var options demo.Options
			flags.IntVar(&options.Members, "members", 1, "run `N` members; with 3, the leader is stopped midway")
			flags.BoolVar(&options.Keep, "keep", false, "go on serving afterwards, until Ctrl-C")
			return func(args []string) error {
				if err := noArguments("demo", args); err != nil {
					return err
				}
				ctx, stop := untilSignal()
				defer stop()
				return demo.Run(ctx, os.Stdout, options)
			}
		},
	}
}
