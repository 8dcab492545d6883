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

// recordPages are the paths, less the id, of the pages for the kinds of record that a subject's page counts.
var recordPages = map[string]string{
	"documents": "/documents/", "patterns": "/library/", "sessions": "/sessions/",
	"conflicts": "/conflicts/", "proposals": "/proposals/", "runs": "/runs/",
}

// PageOfRecord returns the page that shows a record of subject.records, or "" if none does.
func (*visit) PageOfRecord(record object) string {
	kind, id := text(record["kind"]), text(record["id"])
	agent, key, stashed := strings.Cut(id, "/")
	switch {
	case kind == "memories" && stashed:
		return "/search/stash?" + url.Values{"agent": {agent}, "key": {key}}.Encode()
	case kind == "memories":
		return ownPages["memory"] + escapePath(id)
	case kind == "tasks":
		return "/search/task?" + url.Values{"id": {id}}.Encode()
	case recordPages[kind] != "":
		return recordPages[kind] + escapePath(id)
	}
	return ""
}
