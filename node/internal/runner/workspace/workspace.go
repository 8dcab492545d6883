// Package workspace gives a model file and shell tools that stay within the
// folders that the operator named, and that respect other agents' locks.
package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Config is what the operator allows.
type Config struct {
	// Dirs are the workspaces. The first is where an agent with no cwd works.
	Dirs []string
	// Forbidden are the data directory, and key and token files. They need not exist yet.
	Forbidden []string
	// UnconfinedShell offers the shell even where it cannot be confined.
	UnconfinedShell bool
}

// Turn is the agent on whose behalf a tool runs.
type Turn struct {
	Cwd string
	Env map[string]string
	// Call runs an operation as the agent. In and out are read and filled as JSON.
	Call func(ctx context.Context, operation string, in, out any) error
}

// Tool is something that a model may call. Run's errors are written for the model.
type Tool struct {
	Name, Description string
	Schema            *jsonschema.Schema
	Run               func(ctx context.Context, turn Turn, arguments json.RawMessage) (string, error)
}

// Workspace is the folders that agents may use. It is safe for concurrent use.
type Workspace struct {
	folders []*folder
	shell   bool
	abi     int // of Landlock; zero leaves the shell unconfined

	// writing orders one agent's parallel writes to a file, which its own lock cannot.
	writing [64]sync.Mutex
}

type folder struct {
	path string // absolute, with no symbolic link
	root *os.Root
}

// Open checks the folders, and refuses any that would expose something forbidden.
// With no folders there are no tools.
func Open(c Config) (*Workspace, error) { return open(c, landlockABI()) }

func open(c Config, abi int) (_ *Workspace, err error) {
	w := &Workspace{}
	if len(c.Dirs) == 0 {
		if c.UnconfinedShell {
			return nil, errors.New("--unconfined-shell needs a --workspace for the shell to start in")
		}
		return w, nil
	}
	if c.UnconfinedShell && !hasShell {
		return nil, errors.New("this system has no shell tool; leave out --unconfined-shell")
	}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	for _, dir := range c.Dirs {
		if err := w.add(dir); err != nil {
			return nil, err
		}
	}
	if abi >= minABI {
		w.abi = abi
	}
	w.shell = w.Confined() || c.UnconfinedShell
	for _, secret := range c.Forbidden {
		if err := w.hide(secret); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *Workspace) add(dir string) error {
	if dir == "" {
		return errors.New("a workspace has no name; give --workspace a folder")
	}
	path, err := resolve(dir)
	if err != nil {
		return fmt.Errorf("the workspace %s: %w", dir, err)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %s is not a folder that can be opened; create it, or name another", dir)
	}
	for _, system := range []string{"/proc", "/sys", "/dev"} {
		if holds(path, system) || system != "/dev" && holds(system, path) { // /dev/shm is an ordinary folder
			return fmt.Errorf("the workspace %s would expose %s to agents; name a project's folder", dir, system)
		}
	}
	for _, f := range w.folders {
		if f.path == path {
			return nil
		}
		if holds(f.path, path) || holds(path, f.path) {
			return fmt.Errorf("of the workspaces %s and %s, one is inside the other; name only the outer one", f.path, path)
		}
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return fmt.Errorf("the workspace %s: %w", dir, err)
	}
	w.folders = append(w.folders, &folder{path: path, root: root})
	return nil
}

// hide makes sure that no tool reaches the secret, nor a link on the way to it, which could be replaced.
func (w *Workspace) hide(secret string) error {
	if secret == "" {
		return nil
	}
	named, err := filepath.Abs(secret)
	if err != nil {
		return err
	}
	actual, err := resolve(named)
	if err != nil {
		return fmt.Errorf("cannot tell whether a workspace exposes %s: %w", secret, err)
	}
	for _, f := range w.folders {
		if holds(f.path, actual) || holds(f.path, named) || holds(actual, f.path) {
			return fmt.Errorf("the workspace %s would expose %s to agents; keep the data directory, keys and tokens outside every workspace", f.path, secret)
		}
	}
	if !w.Confined() {
		return nil
	}
	for _, system := range systemPaths {
		if holds(system, actual) {
			return fmt.Errorf("agents' shell may read %s, which would expose %s; move that elsewhere, such as under /var/lib", system, secret)
		}
	}
	return nil
}

// Confined reports whether the kernel confines the shell.
func (w *Workspace) Confined() bool { return w.abi > 0 }

// Close lets go of the folders.
func (w *Workspace) Close() error {
	var errs []error
	for _, f := range w.folders {
		errs = append(errs, f.root.Close())
	}
	return errors.Join(errs...)
}

// Tools returns the file tools, and the shell if there is one.
func (w *Workspace) Tools() []Tool {
	if len(w.folders) == 0 {
		return nil
	}
	tools := []Tool{
		tool("file_read", "Read a text file. Paths are absolute, or relative to your working directory. The workspaces are: "+w.names()+".", w.read),
		tool("file_write", "Create or replace a file, and the folders on the way to it. Refused while another agent has it locked.", w.write),
		tool("file_edit", "Replace exact text in a file. Refused while another agent has it locked.", w.edit),
		tool("file_list", "List a folder, with the size of each file.", w.list),
	}
	if !w.shell {
		return tools
	}
	help := "Run a command with sh in your working directory. Nothing that it starts outlives it."
	if w.Confined() {
		help += " It has no network, and can change only $TMPDIR and what other agents have not locked in the workspaces."
	}
	return append(tools, tool("shell", help, w.run))
}
