// Package repopath gives each file of a git repository one name for locks: its path from the root
// of the working tree. That name is the same from every folder, worktree and symbolic link.
package repopath

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/tiers/pathglob"
)

// Rewrite returns an operation's input with the paths of locks made relative, as if they were typed in dir.
// Other operations, and input that the node will refuse, are left as they are.
func Rewrite(dir, operation string, input []byte) []byte {
	if !strings.HasPrefix(operation, "lock.") {
		return input
	}
	return op.RewriteFields(input, func(name string, value []byte) []byte {
		var one string
		var several []string
		switch {
		case name == "path" && json.Unmarshal(value, &one) == nil:
			return op.Encode(Relative(dir, one))
		case name == "paths" && json.Unmarshal(value, &several) == nil:
			return op.Encode(AllRelative(dir, several))
		}
		return value
	})
}

// AllRelative is Relative for each path.
func AllRelative(dir string, typed []string) []string {
	paths := slices.Clone(typed)
	for i := range paths {
		paths[i] = Relative(dir, paths[i])
	}
	return paths
}

// Relative returns a path or glob that was typed in dir as a lock should have it. One that is in no repository stays as it is.
func Relative(dir, typed string) string {
	at, found := locate(dir, typed)
	if !found {
		return typed
	}
	names := at.rest
	if existing := at.relative(at.path); existing != "" {
		names = append([]string{pathglob.Escape(existing)}, names...)
	}
	switch text := strings.Join(names, "/"); {
	case text == "":
		return "**"
	case len(at.rest) == 0 && isFolder(at.path):
		return text + "/" // which its name alone may not show
	default:
		return text
	}
}

// File returns the name of the file that a path typed in dir leads to, if there is such a file in a repository.
func File(dir, typed string) (name string, ok bool) {
	at, found := locate(dir, typed)
	if !found || len(at.rest) > 0 || isFolder(at.path) {
		return "", false
	}
	return at.relative(at.path), true
}

// Prefix returns what goes before the names that git gives in a working tree, which is empty unless that is a submodule.
func Prefix(top string) string {
	at, found := locate(top, ".")
	if !found || at.path == at.root {
		return ""
	}
	return at.relative(at.path) + "/"
}

// location is as much of a path as exists in a repository, and the names that follow it.
type location struct {
	repository
	path string
	rest []string
}

// locate walks a path name by name, and returns the last point that was in a repository. Once it has been
// in the repository of dir, no other counts: a link to another's root must not come to mean everything.
func locate(dir, typed string) (last location, found bool) {
	here, err := filepath.Abs(dir)
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil || strings.TrimSpace(typed) == "" {
		return last, false
	}
	home := repositoryOf(here)
	at, names := start(here, home, strings.ReplaceAll(typed, `\`, "/"))
	for {
		if tree := repositoryOf(at); tree.root != "" && (tree.isTreeOf(home) || !last.isTreeOf(home)) {
			last = location{tree, at, names}
		}
		if len(names) == 0 || strings.ContainsAny(names[0], "*?") {
			break
		}
		if at, err = filepath.EvalSymlinks(filepath.Join(at, names[0])); err != nil {
			break
		}
		names = names[1:]
	}
	return last, last.root != ""
}

// start returns the folder that a path is relative to, and its names. A path whose first name is not here,
// but is at the root, starts there. That is how results spell it, and agents copy them.
func start(here string, home repository, typed string) (dir string, names []string) {
	volume := filepath.VolumeName(typed)
	if rest, absolute := strings.CutPrefix(typed[len(volume):], "/"); absolute {
		return filepath.FromSlash(volume + "/"), strings.Split(rest, "/")
	}
	names = strings.Split(typed, "/")
	startsIn := func(dir string) bool {
		info, err := os.Stat(filepath.Join(dir, names[0]))
		return err == nil && (info.IsDir() || len(names) == 1)
	}
	if home.root != "" && !startsIn(here) && startsIn(home.root) {
		return home.root, names
	}
	return here, names
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
