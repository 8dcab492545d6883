package console

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
)

// This file has the methods of a visit that particular pages call from their templates.

func objects(list any) (all []object) {
	items, _ := list.([]any)
	for _, item := range items {
		if o, isObject := item.(object); isObject {
			all = append(all, o)
		}
	}
	return all
}

// Ask is Call for what a person typed. A fault in that comes back as the field refusal, to show beside the form.
func (v *visit) Ask(name string, pairs ...any) (object, error) {
	result, err := v.Call(name, pairs...)
	if e := op.AsError(err); e != nil && slices.Contains([]op.Kind{op.KindInvalid, op.KindNotFound, op.KindTooLarge}, e.Kind) {
		return object{"refusal": e.Message}, nil
	}
	return result, err
}

// Takes is Would for each item of a list. It returns the ids of those that the operation would accept.
func (v *visit) Takes(items any, name string, pairs ...any) (map[string]bool, error) {
	taken := map[string]bool{}
	for _, item := range objects(items) {
		if would, err := v.Would(name, append([]any{"id", item["id"]}, pairs...)...); err != nil {
			return nil, err
		} else if would {
			taken[text(item["id"])] = true
		}
	}
	return taken, nil
}

// TimeParam is Param for a datetime-local field, which has no zone and is labelled as UTC.
func (v *visit) TimeParam(name string) string {
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, v.Param(name)); err == nil {
			return t.Format(time.RFC3339)
		}
	}
	return v.Param(name)
}

type folder struct {
	Path, Name string
	Documents  []object
}

// ByFolder groups a page of doc.list, and gives each document its name.
func (*visit) ByFolder(documents any) (folders []folder) {
	within := map[string][]object{}
	for _, d := range objects(documents) {
		dir, name := path.Split(text(d["path"]))
		d["name"], within[dir] = name, append(within[dir], d)
	}
	for _, dir := range slices.Sorted(maps.Keys(within)) {
		folders = append(folders, folder{Path: dir, Documents: within[dir]})
	}
	return folders
}

// FoldersOf returns the folders that lead to a path, outermost first.
func (*visit) FoldersOf(whole any) (folders []folder) {
	dir := ""
	for part := range strings.SplitAfterSeq(text(whole), "/") {
		if name, isFolder := strings.CutSuffix(part, "/"); isFolder {
			dir += part
			folders = append(folders, folder{Path: dir, Name: name})
		}
	}
	return folders
}

// Queue returns the first page of what waits for this person, which every page needs.
func (v *visit) Queue() (object, error) {
	if !v.May("queue.list") { // each refusal would be on the trail's first page
		return nil, nil
	}
	return v.Try("queue.list", "brief", true)
}

// MayWait reports whether the queue may hold something of a kind.
func (v *visit) MayWait(kind string) (bool, error) {
	queue, err := v.Queue()
	return where(queue["items"], "kind", kind) != nil || text(queue["next"]) != "", err
}

// A run may change a thousand documents of a megabyte each, and its card is on the first page.
const (
	maxChangesShown = 50
	maxChangeBytes  = 256 << 10
)

// BytesRead returns how much the page has read so far.
func (v *visit) BytesRead() int { return v.read }

// HasRoom reports whether a card may show one more change, given BytesRead from before its first.
func (v *visit) HasRoom(shown, began int) bool {
	return shown < maxChangesShown && v.read-began < maxChangeBytes
}
