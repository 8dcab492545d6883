package repopath

import (
	"os"
	"path/filepath"
	"strings"
)

// repository is one working tree of a git repository. The zero value is none.
type repository struct {
	root string
	// shared is the folder of git's that all the repository's working trees have in common.
	shared os.FileInfo
}

// repositoryOf returns the working tree that a path is in. The path must be absolute, and free of symbolic links.
// A submodule counts as part of the tree around it, so that its files have one name from inside and outside.
func repositoryOf(path string) (found repository) {
	for dir := path; ; dir = filepath.Dir(dir) {
		if shared, isSubmodule := gitFolder(dir); shared != nil {
			if found = (repository{dir, shared}); !isSubmodule {
				return found
			}
		}
		if dir == filepath.Dir(dir) {
			return found
		}
	}
}

// gitFolder follows a folder's .git, as gitrepository-layout(5) describes it. It returns nil if there is none.
func gitFolder(dir string) (shared os.FileInfo, isSubmodule bool) {
	own := filepath.Join(dir, ".git")
	if target, linked := pointer(own, "gitdir:"); linked {
		common, isWorktree := pointer(filepath.Join(target, "commondir"), "")
		if own = target; isWorktree {
			own = common
		}
		isSubmodule = !isWorktree && strings.Contains(filepath.ToSlash(target), "/modules/")
	}
	info, err := os.Stat(own)
	if err != nil || !info.IsDir() {
		return nil, false
	}
	return info, isSubmodule
}

// pointer reads a file that holds a path after some prefix.
func pointer(file, prefix string) (target string, ok bool) {
	text, err := os.ReadFile(file)
	target, ok = strings.CutPrefix(string(text), prefix)
	if target = strings.TrimSpace(target); !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return target, ok && err == nil
}

func (r repository) isTreeOf(other repository) bool {
	return r.shared != nil && other.shared != nil && os.SameFile(r.shared, other.shared)
}

// relative returns a path of the tree from its root, with slashes. It is empty for the root itself.
func (r repository) relative(path string) string {
	return strings.TrimPrefix(filepath.ToSlash(path[len(r.root):]), "/")
}
