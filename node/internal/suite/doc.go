// Package suite has the tests that start whole members, in a folder for each area.
// An area's tests share one binary, because linking the server takes longer than most of them run.
// Tests that need no member are beside their code.
package suite
