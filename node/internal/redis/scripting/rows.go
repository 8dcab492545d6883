// Package scripting is Redis's Lua commands. Scripts and function libraries are
// in the replicated store, and each command that they call takes the one path, as their caller.
package scripting

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/tiers"
)

const (
	runFlags      = "noscript stale skip_monitor no_mandatory_keys movablekeys"
	readOnlyFlags = "readonly " + runFlags
)

var scriptKeys = command.CountedKeys(1, false)

// Rows are the commands.
var Rows = slices.Concat(writes([]command.Def{
	{Name: "eval", Arity: -3, Flags: runFlags, Keys: scriptKeys, Run: eval, Help: "Run a Lua script."},
	{Name: "evalsha", Arity: -3, Flags: runFlags, Keys: scriptKeys, Run: evalSHA, Help: "Run a stored script."},
	{Name: "script|load", Arity: 3, Flags: "noscript stale", Run: scriptLoad, Help: "Store a script, and return its SHA-1."},
	{Name: "script|flush", Arity: -2, Flags: "noscript", Run: scriptFlush, Help: "Remove every stored script."},

	{Name: "fcall", Arity: -3, Flags: runFlags, Keys: scriptKeys, Run: fcall, Help: "Call a function."},
	{Name: "function|load", Arity: -3, Flags: "write denyoom noscript", Run: functionLoad, Help: "Store a library of functions."},
	{Name: "function|delete", Arity: 3, Flags: "write noscript", Run: functionDelete, Help: "Remove a library."},
	{Name: "function|flush", Arity: -2, Flags: "write noscript", Run: functionFlush, Help: "Remove every library."},
	{Name: "function|restore", Arity: -3, Flags: "write denyoom noscript", Run: functionRestore, Help: "Store the libraries of a dump."},
}), command.Family("scripting", []command.Def{
	{Name: "eval_ro", Arity: -3, Flags: readOnlyFlags, Here: true, Keys: scriptKeys, Run: eval, Help: "Run a Lua script that only reads."},
	{Name: "evalsha_ro", Arity: -3, Flags: readOnlyFlags, Here: true, Keys: scriptKeys, Run: evalSHA, Help: "Run a stored script that only reads."},
	{Name: "script|exists", Arity: -3, Flags: "noscript", Run: scriptExists, Help: "Say which scripts are stored."},
	{Name: "script|kill", Arity: 2, Flags: "noscript allow_busy", Unconfirmed: true, Run: kill, Help: "Stop the scripts that are running on this member."},
	command.HelpFor("script"),

	{Name: "fcall_ro", Arity: -3, Flags: readOnlyFlags, Here: true, Keys: scriptKeys, Run: fcall, Help: "Call a function that only reads."},
	{Name: "function|list", Arity: -2, Flags: "noscript", Run: functionList, Help: "Describe the libraries."},
	{Name: "function|dump", Arity: 2, Flags: "noscript", Run: functionDump, Help: "Return every library, for FUNCTION RESTORE."},
	{Name: "function|stats", Arity: 2, Flags: "noscript allow_busy", Unconfirmed: true, Run: functionStats, Help: "Count the functions, and show one that is running on this member."},
	{Name: "function|kill", Arity: 2, Flags: "noscript allow_busy", Unconfirmed: true, Run: kill, Help: "Stop the functions that are running on this member."},
	command.HelpFor("function"),
}))

// writes declares commands that change the store, whatever Redis's flags for them say.
func writes(defs []command.Def) []*op.Row {
	rows := command.Family("scripting", defs)
	for _, row := range rows {
		row.Writes, row.Tier = true, tiers.Contributor
	}
	return rows
}

// mayOverrule reports whether the caller may replace or stop another's code.
func mayOverrule(c op.Caller) bool { return c.Tier >= tiers.Steward }

func checkFlush(tx *op.Tx, args [][]byte) error {
	if err := command.StewardOrDefault(tx); err != nil {
		return err
	}
	switch {
	case len(args) == 0 || len(args) == 1 && (command.Option(args[0]) == "sync" || command.Option(args[0]) == "async"):
		return nil
	case tx.Call.Row.Name == "script|flush":
		return op.Invalid("SCRIPT FLUSH only support SYNC|ASYNC option")
	case len(args) > 1:
		return command.BadSubcommand("FUNCTION", "FLUSH")
	}
	return op.Invalid("FUNCTION FLUSH only supports SYNC|ASYNC option")
}
