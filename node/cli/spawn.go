package cli

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"folkmoot/node/internal/op"
)

// spawnProgram is the name under which the program is only its spawn command.
const spawnProgram = "subagent_spawn"

func startedAsSpawn() bool {
	return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == spawnProgram
}

func (p *program) spawnCommand() command {
	return command{
		name: "spawn", usage: "PROMPT...", summary: "Start an agent in a new session with a prompt, and print its path in the file tree.",
		details: "It is also installed as " + spawnProgram + ". Flags take one dash or two. The prompt - is read from standard input.",
		calls:   true, oneDash: true,
		noField: "prints only the session's path; leave out --field, or use `folkmoot agent spawn`",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			fields := map[string]*string{
				"name":    flags.String("name", "", "a `NAME` for the agent and its session (default agent-N)"),
				"profile": flags.String("agent", "", "a `PROFILE`: its system prompt is the document agents/PROFILE.md"),
				"backend": flags.String("backend", "", "the `NAME` of a backend (default the parent's, or the first)"),
				"model":   flags.String("model", "", "the `MODEL` to ask the backend for"),
				"cwd":     flags.String("cwd", "", "the `DIR` where its file tools start, inside a runner's workspace"),
			}
			return func(args []string) error { return p.spawn(fields, args) }
		},
	}
}

func (p *program) spawn(fields map[string]*string, args []string) (err error) {
	text := strings.Join(args, " ")
	if text == "-" {
		if text, err = readText("-", maxInputFileBytes); err != nil {
			return err
		}
	}
	if strings.TrimSpace(text) == "" {
		return usagef(`spawn needs a prompt, as in: folkmoot spawn -model small "analyse a.go"`)
	}
	input := map[string]string{"text": text}
	for name, value := range fields {
		if *value != "" {
			input[name] = *value
		}
	}
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	var result json.RawMessage
	if err := node.Call(context.Background(), "agent.spawn", input, &result); err != nil {
		return err
	}
	if p.globals.json {
		return p.globals.print(result, layout{})
	}
	var child struct{ Session op.Name }
	if err := json.Unmarshal(result, &child); err != nil {
		return err
	}
	return printf("session/%s\n", child.Session)
}

// withTwoDashes rewrites -flag as --flag, and leaves flags' values and whatever follows -- alone.
func withTwoDashes(args []string, flags *pflag.FlagSet) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		flag := flags.Lookup(name)
		if flag == nil || !strings.HasPrefix(args[i], "-") {
			continue
		}
		args[i] = "--" + strings.TrimLeft(args[i], "-")
		if !hasValue && flag.NoOptDefVal == "" {
			i++
		}
	}
	return args
}
