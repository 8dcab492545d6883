package console

import (
	"cmp"
	"net/url"
	"strings"
)

// Recall runs the search that the page's query describes, among records of some kinds.
func (v *visit) Recall(kinds string) (object, error) {
	pairs := []any{"kinds", kinds, "until", v.TimeParam("until"), "limit", cmp.Or(v.Param("limit"), "20")}
	for _, name := range []string{"query", "agent", "thread", "tags", "subjects"} {
		pairs = append(pairs, name, v.Param(name))
	}
	return v.Ask("memory.recall", pairs...)
}

// ownPages are the paths, less the id, of the kinds of result that have pages of their own.
var ownPages = map[string]string{"memory": "/memories/", "doc": "/documents/", "pattern": "/library/"}

// PageOf returns the page that shows a result of Recall in full.
func (*visit) PageOf(result object) string {
	kind := text(result["kind"])
	if path, has := ownPages[kind]; has {
		return path + escapePath(result["id"])
	}
	more, _ := result["more"].(object)
	input, _ := more["input"].(object)
	query := url.Values{}
	for name, value := range input {
		query.Set(name, text(value))
	}
	return "/search/" + kind + "?" + query.Encode()
}

// recordPage is the page for a kind of record. Its path lacks only the id, which it passes in one field to a read.
type recordPage struct{ path, read, field string }

// recordPages are by the kinds of record that a subject's page counts.
var recordPages = map[string]recordPage{
	"memories":  {ownPages["memory"], "memory.show", "id"},
	"documents": {ownPages["doc"], "doc.read", "path"},
	"patterns":  {ownPages["pattern"], "pattern.get", "id"},
	"sessions":  {"/sessions/", "session.show", "session"},
	"conflicts": {"/conflicts/", "conflict.show", "id"},
	"proposals": {"/proposals/", "proposal.show", "id"},
	"runs":      {"/runs/", "run.show", "id"},
	"tasks":     {"/search/task?id=", "task.show", "id"},
}

// PageOfRecord returns the page that shows a record of subject.records, or "" if none would to this person.
func (v *visit) PageOfRecord(record object) (string, error) {
	kind, id := text(record["kind"]), text(record["id"])
	p, has := recordPages[kind]
	if !has {
		return "", nil
	}
	address, input := p.path+escapePath(id), []any{p.field, id}
	if agent, key, stashed := strings.Cut(id, "/"); kind == "memories" && stashed {
		address = "/search/stash?" + url.Values{"agent": {agent}, "key": {key}}.Encode()
		p.read, input = "memory.retrieve", []any{"agent", agent, "key", key}
	}
	if would, err := v.Would(p.read, input...); !would {
		return "", err
	}
	return address, nil
}
