package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/repopath"
	"folkmoot/node/internal/op"
)

// pathsPerCheck is the most that lock.check takes in one field.
const pathsPerCheck = 100

// withLockCheck replaces the command that the table gives for lock.check, which could neither ask git nor fail.
func (p *program) withLockCheck(c command) command {
	if c.name != "lock check" {
		return c
	}
	c.usage, c.summary, c.noField = "[PATH...]", "Fail if another has locked any of the paths.", printsAllFields
	c.details = "It needs the observer tier. To guard commits, put `exec folkmoot lock check --staged` in .git/hooks/pre-commit,\n" +
		"with --token-file for the token that takes this checkout's locks."
	c.setUp = func(flags *pflag.FlagSet) func([]string) error {
		staged := flags.Bool("staged", false, "check each file that git's index adds, changes, renames or removes")
		return func(args []string) (err error) {
			var paths, files []string
			if *staged {
				files, err = stagedFiles()
			} else if len(args) == 0 {
				err = usagef("lock check takes paths or --staged, as in: folkmoot lock check src/auth")
			}
			if err != nil {
				return err
			}
			for _, arg := range args {
				if name, isFile := repopath.File(".", arg); isFile {
					files = append(files, name)
				} else {
					paths = append(paths, repopath.Relative(".", arg))
				}
			}
			return p.lockCheck(paths, files)
		}
	}
	return c
}

// stagedFiles has a renamed file under both its names. Git hands a hook its index through the environment.
func stagedFiles() (files []string, err error) {
	top, err := git("rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	names, err := git("-c", "diff.relative=false", "diff", "--cached", "--name-only", "--no-renames", "--ignore-submodules=none", "-z")
	prefix := repopath.Prefix(strings.TrimSuffix(top, "\n"))
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		files = append(files, prefix+strings.ToValidUTF8(name, "\ufffd"))
	}
	return files, err
}

func git(args ...string) (string, error) {
	output, err := exec.CommandContext(context.Background(), "git", args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(failed.Stderr)))
	}
	if err != nil {
		return "", fmt.Errorf("--staged could not ask git: %w", err)
	}
	return string(output), nil
}

func (p *program) lockCheck(paths, files []string) error {
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	var requests []inputFields
	for some := range slices.Chunk(paths, pathsPerCheck) {
		requests = append(requests, inputFields{"paths": some})
	}
	for some := range slices.Chunk(files, pathsPerCheck) {
		requests = append(requests, inputFields{"files": some})
	}
	locked := []json.RawMessage{}
	for _, request := range requests {
		var found struct{ Items []json.RawMessage }
		if err := node.Call(context.Background(), "lock.check", request, &found); err != nil {
			return err
		}
		locked = append(locked, found.Items...)
	}
	if p.globals.json {
		err = p.globals.print(op.Encode(inputFields{"items": locked}), layout{})
	} else {
		for _, item := range locked {
			notify("%s", describeLocked(item))
		}
	}
	if err == nil && len(locked) > 0 {
		return op.Conflict("others have locked %d of the paths; wait for them with `folkmoot lock acquire --wait`, or ask their holders", len(locked))
	}
	return err
}

func describeLocked(item json.RawMessage) string {
	var l struct{ Path, ID, Holder, Held, Reason string }
	_ = json.Unmarshal(item, &l) // the node wrote it
	switch {
	case l.ID == "":
		return fmt.Sprintf("%q is locked", l.Path)
	case l.Reason != "":
		l.ID += fmt.Sprintf(", %q", l.Reason)
	}
	return fmt.Sprintf("%q is locked: %s holds %s (%s)", l.Path, l.Holder, l.Held, l.ID)
}
