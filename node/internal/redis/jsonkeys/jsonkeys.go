// Package jsonkeys is the JSON.* commands. Package jsondoc has the documents and their paths.
//
// Each command first reads its arguments, which needs no transaction, and returns the action that does the rest.
package jsonkeys

import (
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/jsondoc"
)

const (
	reads  = "readonly"
	writes = "write"
	grows  = "write denyoom"
)

// Rows are the commands.
var Rows = command.Family("json", []command.Def{
	{Name: "json.set", Arity: -4, Flags: grows, Keys: command.OneKey, Parse: set, Help: "Set a JSON document, or the values at a path in one."},
	{Name: "json.mset", Arity: -4, Flags: grows, Keys: command.Keys{First: 1, Last: -1, Step: 3}, Parse: setMany, Help: "Set values in several JSON documents at once."},
	{Name: "json.merge", Arity: 4, Flags: grows, Keys: command.OneKey, Parse: merge, Help: "Apply a merge patch (RFC 7396) to the values at a path."},
	{Name: "json.get", Arity: -2, Flags: reads, Keys: command.OneKey, Parse: get, Help: "Return a JSON document, or the values at some paths in it."},
	{Name: "json.mget", Arity: -3, Flags: reads, Keys: command.Keys{First: 1, Last: -2, Step: 1}, Parse: getMany, Help: "Return the values at one path in several JSON documents."},
	{Name: "json.del", Arity: -2, Flags: writes, Keys: command.OneKey, Parse: remove, Help: "Delete the values at a path, and the key if that leaves nothing."},
	{Name: "json.forget", Arity: -2, Flags: writes, Keys: command.OneKey, Parse: remove, Help: "The same as JSON.DEL."},
	{Name: "json.clear", Arity: -2, Flags: writes, Keys: command.OneKey, Parse: empty, Help: "Empty the arrays and objects at a path, and set the numbers to 0."},
	{Name: "json.type", Arity: -2, Flags: reads, Keys: command.OneKey, Parse: typeOf, Help: "Return the types of the values at a path."},
	{Name: "json.toggle", Arity: 3, Flags: writes, Keys: command.OneKey, Parse: toggle, Help: "Invert the booleans at a path."},
	{Name: "json.numincrby", Arity: 4, Flags: grows, Keys: command.OneKey, Parse: calculate(jsondoc.Add), Help: "Add to the numbers at a path."},
	{Name: "json.nummultby", Arity: 4, Flags: grows, Keys: command.OneKey, Parse: calculate(jsondoc.Multiply), Help: "Multiply the numbers at a path."},
	{Name: "json.numpowby", Arity: 4, Flags: grows, Keys: command.OneKey, Parse: calculate(jsondoc.Power), Help: "Raise the numbers at a path to a power."},
	{Name: "json.strappend", Arity: -3, Flags: grows, Keys: command.OneKey, Parse: appendText, Help: "Append to the strings at a path."},
	{Name: "json.strlen", Arity: -2, Flags: reads, Keys: command.OneKey, Parse: stringLength.parse, Help: "Return the lengths, in bytes, of the strings at a path."},
	{Name: "json.arrappend", Arity: -4, Flags: grows, Keys: command.OneKey, Parse: appendItems, Help: "Append values to the arrays at a path."},
	{Name: "json.arrinsert", Arity: -5, Flags: grows, Keys: command.OneKey, Parse: insertItems, Help: "Insert values before an index in the arrays at a path."},
	{Name: "json.arrindex", Arity: -4, Flags: reads, Keys: command.OneKey, Parse: indexOf, Help: "Find a value in the arrays at a path."},
	{Name: "json.arrlen", Arity: -2, Flags: reads, Keys: command.OneKey, Parse: arrayLength.parse, Help: "Return the lengths of the arrays at a path."},
	{Name: "json.arrpop", Arity: -2, Flags: writes, Keys: command.OneKey, Parse: pop, Help: "Remove and return an item of each array at a path."},
	{Name: "json.arrtrim", Arity: 5, Flags: writes, Keys: command.OneKey, Parse: trim, Help: "Keep only a range of each array at a path."},
	{Name: "json.objkeys", Arity: -2, Flags: reads, Keys: command.OneKey, Parse: objectNames.parse, Help: "Return the names in the objects at a path."},
	{Name: "json.objlen", Arity: -2, Flags: reads, Keys: command.OneKey, Parse: objectLength.parse, Help: "Count the members of the objects at a path."},
	{Name: "json.resp", Arity: -2, Flags: reads, Keys: command.OneKey, Parse: respForm.parse, Help: "Return the values at a path as nested replies."},
	{Name: "json.debug|memory", Arity: -3, Flags: reads, Keys: command.SubcommandKey, Parse: storedSize.parse, Help: "Return the bytes that the values at a path take, as compact JSON."},
	command.HelpFor("json.debug"),
})
