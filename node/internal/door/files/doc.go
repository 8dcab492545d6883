package files

import (
	"context"
	"path"
	"strings"
	"time"

	"folkmoot/node/internal/op"
)

const (
	maxDocBytes = 2 << 20
	maxSeen     = 16_384
	// lastVersion is the highest that if_version takes, and no document can be written after it.
	lastVersion = 1_000_000
)

type document struct {
	Path      string    `json:"path"`
	Version   int       `json:"version"`
	UpdatedAt time.Time `json:"updated_at"`
	Content   string    `json:"content"`
}

func docKey(name string) string { return "doc/" + name }

// docFolder returns the directory of the documents whose path starts with a prefix, which is empty or ends in a slash.
func (t *Tree) docFolder(prefix string) *Node {
	dir := t.newDir(docKey(prefix), path.Base(docKey(prefix)), t.began)
	dir.takesScratch, dir.stays = true, "documents keep their paths; copy them with cp -r"
	dir.list = func(ctx context.Context) (children []*Node, _ error) {
		documents, err := listAll[document](ctx, t, "doc.list", fields{"path": prefix})
		for _, d := range documents {
			if folder, _, inside := strings.Cut(strings.TrimPrefix(d.Path, prefix), "/"); !inside {
				children = append(children, t.docFile(d))
			} else if n := len(children); n == 0 || children[n-1].Name != folder {
				children = append(children, t.docFolder(prefix+folder+"/"))
			}
		}
		return children, err
	}
	dir.lookup = func(ctx context.Context, name string) (*Node, error) { return t.findDoc(ctx, prefix+name) }
	dir.create = func(name string) *Node { return t.docFile(document{Path: prefix + name, UpdatedAt: time.Now()}) }
	dir.mkdir = func(_ context.Context, name string) (*Node, error) {
		child := t.docFolder(prefix + name + "/")
		return child, dir.addLocal(child)
	}
	return dir
}

// findDoc reads only what is, or looks like, a document, so that walking through folders leaves no refusal in the audit trail.
func (t *Tree) findDoc(ctx context.Context, name string) (*Node, error) {
	first := func(prefix string) (string, error) {
		page, err := call[op.List[document]](ctx, t, "doc.list", fields{"path": prefix, "limit": 1})
		if len(page.Items) > 0 {
			return page.Items[0].Path, nil
		} else if is(err, op.KindInvalid) {
			err = nil
		}
		return "", err
	}
	found, err := first(name)
	if err != nil {
		return nil, err
	}
	if found != name && found != "" {
		if found, err = first(name + "/"); err != nil {
			return nil, err
		} else if found != "" {
			return t.docFolder(name + "/"), nil
		}
	}
	if found != name && (path.Ext(name) == "" || isTemporary(path.Base(name), Flags{})) {
		return nil, errNoFile
	}
	d, err := t.readDoc(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.docFile(d), nil
}

func (t *Tree) readDoc(ctx context.Context, name string) (document, error) {
	return call[document](ctx, t, "doc.read", fields{"path": name})
}

// docFile returns the file of a document, whose version is 0 if it is yet to be saved.
func (t *Tree) docFile(d document) *Node {
	name, isNew := d.Path, d.Version == 0
	n := t.newNode(docKey(name), path.Base(name), 0o600, d.UpdatedAt)
	n.Size, n.stays = int64(len(d.Content)), "a document keeps its path and its history; copy it with cp, or empty it"
	current := func(ctx context.Context) (document, error) {
		now, err := t.readDoc(ctx, name)
		if isNew && is(err, op.KindNotFound) {
			return document{Path: name, UpdatedAt: n.ModTime}, nil
		}
		return now, err
	}
	n.refresh = func(ctx context.Context) (*Node, error) {
		now, err := current(ctx)
		return t.docFile(now), err
	}
	n.open = func(ctx context.Context, flags Flags) (file, error) {
		e := &docEdit{tree: t, path: name, flags: flags, current: current}
		return e.start(ctx)
	}
	return n
}

// docEdit is one opening of a document.
type docEdit struct {
	tree    *Tree
	path    string
	flags   Flags
	current func(context.Context) (document, error)
	version int // that a save replaces
}

func (e *docEdit) start(ctx context.Context) (file, error) {
	t := &text{flags: e.flags, limit: maxDocBytes, load: e.load, save: e.save}
	if !e.flags.Write {
		return t, nil
	}
	if err := e.refusal(ctx); err != nil {
		return nil, err
	}
	if e.flags.Truncate {
		if _, err := e.load(ctx); err != nil {
			return nil, err
		}
	}
	if _, err := t.start(ctx); err != nil {
		return nil, err
	}
	// An editor reads, closes, and opens the file anew to save, so the handle alone cannot know what it saw.
	if seen := e.tree.lastSeen(e.path); seen != 0 && seen < e.version && (e.flags.Truncate || !e.flags.Append) {
		return nil, op.Conflict("%s is at version %d, but was last read here at %d; read it again, and redo your change", e.path, e.version, seen)
	}
	t.changed = t.changed || e.version == 0
	return t, nil
}

func (e *docEdit) refusal(ctx context.Context) error {
	action := "write"
	if e.flags.Append {
		action = "append"
	}
	verdict, err := call[struct{ Allowed bool }](ctx, e.tree, "contract.check", fields{"action": action, "resource": e.path})
	if err == nil && verdict.Allowed && e.tree.ordinaryWriter(ctx, "") {
		return nil
	}
	// It may yet write a section of its own.
	return e.tree.refusal(ctx, "doc."+action, fields{"path": e.path, "content": "", "if_version": lastVersion})
}

func (e *docEdit) load(ctx context.Context) (string, error) {
	d, err := e.current(ctx)
	if err != nil {
		return "", err
	}
	if e.version = d.Version; e.flags.Read && !e.flags.Peek && !e.flags.Truncate {
		e.tree.see(e.path, d.Version)
	}
	return d.Content, nil
}

func (e *docEdit) save(ctx context.Context, content string, added bool) error {
	operation, input := "doc.append", fields{"path": e.path, "content": content}
	if !added {
		operation, input["if_version"] = "doc.write", e.version
	}
	saved, err := call[document](ctx, e.tree, operation, input)
	if err != nil || added {
		return err
	}
	if e.tree.lastSeen(e.path) != 0 {
		e.tree.see(e.path, saved.Version)
	}
	e.version = saved.Version
	return nil
}

func (t *Tree) lastSeen(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen[name]
}

func (t *Tree) see(name string, version int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for other := range t.seen {
		if len(t.seen) < maxSeen {
			break
		}
		delete(t.seen, other)
	}
	t.seen[name] = version
}
