package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"folkmoot/node/internal/subprocess"
)

const (
	defaultSeconds = 120
	maxSeconds     = 600
	maxCommand     = 64 << 10
	maxEnv         = 64 << 10
	// minABI is the first Landlock (Linux 6.2) that keeps a command from truncating any file that it can name.
	minABI = 3
)

// systemPaths are what a confined command may read and run. Most of /etc is left out, since secrets live there.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d",
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/localtime", "/etc/os-release",
	"/etc/gitconfig", "/etc/magic", "/etc/mime.types", "/etc/terminfo", "/etc/ssl/openssl.cnf",
	"/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/dev/random", "/dev/urandom",
}

type shellInput struct {
	Command  string `json:"command" jsonschema:"what sh -c runs"`
	Timeout  int    `json:"timeout,omitempty" jsonschema:"seconds until it is stopped (default 120, at most 600)"`
	ReadOnly bool   `json:"read_only,omitempty" jsonschema:"let it change only $TMPDIR, so that no other agent's lock stops it"`
}

// job is one command, ready to run.
type job struct {
	script    string
	dir, temp string
	abi       int
	folders   []*folder
	grants    []grant
}

func (w *Workspace) run(ctx context.Context, turn Turn, in shellInput) (string, error) {
	switch {
	case strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0) || len(in.Command) > maxCommand:
		return "", fmt.Errorf("a command has from 1 byte to %d KiB, and no NUL; put a longer one in a file", maxCommand>>10)
	case in.Timeout < 0 || in.Timeout > maxSeconds:
		return "", fmt.Errorf("timeout is from 1 to %d seconds", maxSeconds)
	case in.ReadOnly && !w.Confined():
		return "", errors.New("this shell is not confined, so it cannot be read_only; leave that out, or use file_read")
	}
	j := job{abi: w.abi, folders: w.folders}
	var err error
	if j.dir, err = w.Dir(turn.Cwd); err != nil {
		return "", err
	}
	if j.script, err = script(in.Command, turn.Env); err != nil {
		return "", err
	}
	var p permit
	if !in.ReadOnly {
		if p, err = w.permitFor(ctx, turn); err != nil {
			return "", fmt.Errorf("the command was not run, since the locks could not be checked: %w", err)
		}
	}
	switch j.grants = p.grants; {
	case !w.Confined() && len(p.others) > 0:
		return "", fmt.Errorf("the command was not run, since this shell cannot be kept from locked paths: %s; use the file tools, or wait", p.obstacles())
	case !w.Confined() && len(p.grants) == 0:
		return "", errors.New("the command was not run: an observer changes no file, and this shell cannot be kept from it; use file_read")
	}
	if j.temp, err = os.MkdirTemp("", "folkmoot-shell-"); err != nil {
		return "", err
	}
	defer removeTemp(j.temp)

	seconds := cmp.Or(in.Timeout, defaultSeconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, fmt.Errorf("it passed its timeout of %d s", seconds))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	if len(p.grants) > 0 {
		watcher.Go(func() { stop(p.watch(ctx, turn)) })
	}

	var out output
	status, err := j.run(ctx, &out)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("the command was stopped: %w\n%s", context.Cause(ctx), &out)
	case err != nil:
		return "", fmt.Errorf("the command could not be run: %w", err)
	case status == 0:
		return cmp.Or(out.String(), "[no output]"), nil
	}
	text := out.String()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	text += fmt.Sprintf("[exit status %d]", status)
	if len(p.others) > 0 {
		text += "\n[locked paths were read-only, and only file_write could add to the folders on the way to them: " + p.obstacles() + "]"
	}
	return text, nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// script is what the first sh reads from its standard input, once the sandbox is complete. So
// nothing of the agent's, not even LD_PRELOAD, has a say before then. The input then stays
// open, and its end tells a watcher that the runner has died.
func script(command string, env map[string]string) (string, error) {
	var exports strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !variableName.MatchString(name) || strings.ContainsRune(env[name], 0) {
			return "", fmt.Errorf("a shell cannot take the session's variable %.80q: a name is letters, digits and _, and a value has no NUL", name)
		}
		fmt.Fprintf(&exports, "command export %s=%s; ", name, subprocess.Quote(env[name]))
	}
	if exports.Len() > maxEnv {
		return "", fmt.Errorf("the session's variables pass the shell's limit of %d KiB; remove some", maxEnv>>10)
	}
	return fmt.Sprintf(`{ exec 3<&0; { read -r _ <&3; kill -s KILL 0; } & (%sexec /bin/sh -c -- %s) </dev/null 3<&-; status=$?; kill $!; wait; exit $status; }`+"\n",
		&exports, subprocess.Quote(command)), nil
}

// removeTemp also removes folders that were made read-only, as Go's module cache is.
func removeTemp(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
		root.Close()
	}
	_ = os.RemoveAll(dir)
}

// output keeps the start and the end of what a command prints.
type output struct {
	head, tail []byte
	total      int64
}

func (o *output) Write(data []byte) (int, error) {
	const half = maxResult / 2
	o.total += int64(len(data))
	n := min(len(data), half-len(o.head))
	o.head, o.tail = append(o.head, data[:n]...), append(o.tail, data[n:]...)
	if len(o.tail) > half {
		o.tail = o.tail[:copy(o.tail, o.tail[len(o.tail)-half:])]
	}
	return len(data), nil
}

func (o *output) String() string {
	gap := ""
	if o.total > maxResult {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", o.total-maxResult)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "\uFFFD")
}
