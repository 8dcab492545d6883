// Package ft is Redis's FT.* commands, on the shared search engine.
//
// An index's definition is a record. Each member derives the index from it and from the keys: see package live.
// A query is parsed into the engine's conditions, and a match is read from its key like any other read.
package ft

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
)

// Rows are the search commands.
var Rows = command.Family("search", []command.Def{
	{Name: "ft.create", Arity: -5, Flags: "write denyoom", Run: create, Help: "Define an index of the hashes or JSON documents under some prefixes."},
	{Name: "ft.alter", Arity: -6, Flags: "write denyoom", Run: alter, Help: "Add fields to an index."},
	{Name: "ft.dropindex", Arity: -2, Flags: "write blocking", Run: dropIndex, Help: "Remove an index, and with DD its documents."},
	{Name: "ft.aliasadd", Arity: 3, Flags: "write denyoom", Run: addAlias, Help: "Give an index another name."},
	{Name: "ft.aliasupdate", Arity: 3, Flags: "write denyoom", Run: updateAlias, Help: "Point an alias at an index, whether or not it exists."},
	{Name: "ft.aliasdel", Arity: 2, Flags: "write", Run: deleteAlias, Help: "Remove an alias."},
	{Name: "ft._list", Arity: 1, Flags: "readonly", Run: list, Help: "List the indexes of the database."},
	{Name: "ft.info", Arity: 2, Flags: "readonly", Here: true, Run: info, Help: "Describe an index, and count its documents."},
	{Name: "ft.search", Arity: -3, Flags: "readonly", Here: true, Run: searchIndex, Help: "Find the documents of an index that match a query."},

	command.Refused("ft.config", -2, "", "search has no settings; give DIALECT with each query"),
	command.Refused("ft.explain", -3, "readonly", noPlan),
	command.Refused("ft.explaincli", -3, "readonly", noPlan),
	command.Refused("ft.profile", -5, "readonly", noPlan),
	command.Refused("ft.tagvals", 3, "readonly", "use FT.AGGREGATE with GROUPBY"),
	command.Refused("ft.drop", -2, "write", "use FT.DROPINDEX"),
	command.Refused("ft.spellcheck", -3, "readonly", noDictionaries),
	command.Refused("ft.dictadd", -3, "write", noDictionaries),
	command.Refused("ft.dictdel", -3, "write", noDictionaries),
	command.Refused("ft.dictdump", 2, "readonly", noDictionaries),
	command.Refused("ft.synupdate", -4, "write", noSynonyms),
	command.Refused("ft.syndump", 2, "readonly", noSynonyms),
	command.Refused("ft.sugadd", -4, "write", noSuggestions),
	command.Refused("ft.sugget", -3, "readonly", noSuggestions),
	command.Refused("ft.sugdel", 3, "write", noSuggestions),
	command.Refused("ft.suglen", 2, "readonly", noSuggestions),
})

const (
	noPlan         = "a search's plan and timing depend on keys that the caller may not read"
	noDictionaries = "there is no spelling correction; search for a fuzzy term, such as %word%"
	noSynonyms     = "there are no synonyms; join the words with | in the query"
	noSuggestions  = "there are no suggestion dictionaries; search for a prefix, such as wor*"
)

// The limits, which docs/limits.md states.
const (
	maxIndexes, maxAliases = 1000, 1000
	maxNameBytes           = 256
	maxDefinitionBytes     = 64 << 10
	maxFields              = 1024
	maxPrefixBytes         = 2 << 10 // of an index's together
	maxPrefixes            = 64

	maxQueryBytes    = 1 << 20
	maxQueryDepth    = 64
	maxQueryTerms    = 65_536
	bytesPerTerm     = 256 // a longer term counts as several
	maxWildcardBytes = 256
	maxQueryVectors  = 64
	maxResults       = 1_000_000
)

// redisError is an error that starts with its own words, as Redis sends it, and not with ERR.
func redisError(format string, args ...any) error {
	e := op.Invalid(format, args...)
	e.Code, e.Message, _ = strings.Cut(e.Message, " ")
	return e
}

// errNoIndex has both of the wordings that clients look for.
func errNoIndex(name []byte) error {
	return redisError("Unknown index name '%.128s': no such index", name)
}

func errUnsupported(what string) error {
	return op.Invalid("%.64s is not supported", strings.ToUpper(what))
}
