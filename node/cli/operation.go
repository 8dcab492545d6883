package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/cli/internal/repopath"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/reference"
)

func (p *program) operationCommand(row *op.Row) command {
	c := command{
		name: reference.Command(row), usage: reference.Usage(row), summary: row.Help,
		details: "It needs " + reference.Needs(row) + ".", calls: true,
	}
	if len(row.Native.Input) > 0 {
		c.details += "\nTo read a field from a file, add -file to its flag. The file - is standard input."
	}
	c.setUp = func(flags *pflag.FlagSet) func([]string) error {
		fields := declareFields(flags, row)
		return func(args []string) error {
			if err := p.globals.checkField(row); err != nil {
				return err
			}
			input, err := fields.input(args)
			if err != nil {
				return err
			}
			return p.callAndPrint(row.Name, input, layout{row.Name, row.Native.Output, reference.LayoutOf(row)})
		}
	}
	return c
}

// checkField runs before the call, since a result that is shown once would be lost.
func (g *globals) checkField(row *op.Row) error {
	var names []string
	for _, f := range row.Native.Output {
		names = append(names, f.Name)
	}
	switch {
	case g.field == "":
		return nil
	case g.json:
		return usagef("pass --field or --json, not both")
	case !slices.Contains(names, g.field):
		return usagef("the result of %s has no field %.80q; it has {%s}", row.Name, g.field, strings.Join(names, ", "))
	}
	return nil
}

func (p *program) callCommand() command {
	return command{
		name: "call", usage: "OPERATION [JSON|-]", summary: "Call an operation with JSON, and print its result as JSON.",
		details: "The input - is read from standard input. The operation may be one that only the node knows.", calls: true,
		setUp: func(*pflag.FlagSet) func([]string) error { return p.call },
	}
}

func (p *program) call(args []string) (err error) {
	p.globals.json = true
	if len(args) == 0 || len(args) > 2 {
		return usagef(`call takes an operation and its input, as in: folkmoot call pattern.get '{"id":"pat_1"}'`)
	}
	if p.globals.field != "" {
		return usagef("call prints the whole result; --field goes with an operation's own command")
	}
	input := strings.Join(args[1:], "")
	if input == "-" {
		if input, err = readText("-", maxInputFileBytes); err != nil {
			return err
		}
	}
	return p.callAndPrint(args[0], []byte(input), layout{})
}

func (p *program) callAndPrint(operation string, input []byte, output layout) error {
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	if r, ok := asRotation(operation, input); ok {
		return p.rotate(node, r, output)
	}
	result, err := node.call(operation, repopath.Rewrite(".", operation, input))
	if err != nil {
		return err
	}
	if err := p.globals.print(result, output); err != nil {
		return op.Unknown("the call succeeded, but its result could not be written: %v%s", err, lostSecrets[operation])
	}
	var check struct{ OK *bool }
	if json.Unmarshal(result, &check) == nil && check.OK != nil && !*check.OK {
		return errors.New(operation + " found a fault")
	}
	return nil
}

// lostSecrets has the way forward from a result that is shown only once.
var lostSecrets = map[string]string{
	"identity.add":   "; nobody has its token, so make one with `folkmoot identity rotate NAME` before you rely on that identity",
	"cluster.invite": "; ask for another invite",
}

// layout is how to show a result.
type layout struct {
	operation string
	fields    []op.Field
	reference.Layout
}

func (g *globals) print(result []byte, output layout) error {
	printer := render.Printer{Out: os.Stdout, Aside: os.Stderr, Columns: output.Columns}
	printer.Width, _, _ = term.GetSize(int(os.Stdout.Fd())) // zero if it is no terminal
	switch {
	case g.json && isTerminal(os.Stdout):
		return printf("%s\n", render.SafeJSON(result))
	case g.json:
		return printf("%s\n", result)
	case output.Prints != "" && cmp.Or(g.field, output.Prints) == output.Prints:
		return printer.Text(result, output.Prints, isTerminal(os.Stdout))
	case g.field != "":
		return printer.Field(result, g.field)
	case output.operation == "memory.recall":
		return printer.Recalled(result)
	}
	return printer.Result(result, output.fields)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
