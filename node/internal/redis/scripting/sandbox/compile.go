package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"folkmoot/node/internal/op"
)

// The limits of a program's source. The compiler cannot be interrupted, and
// its work grows with tokens times distinct words.
const (
	MaxSourceBytes = 1 << 20
	maxTokens      = 100_000
	maxWords       = 10_000
	maxFunctions   = 2000
	maxFields      = 25_000 // of one constructor: gopher-lua misplaces those past 25,550
)

// Program is compiled Lua, which any number of machines may run at once.
type Program struct {
	proto      *lua.FunctionProto
	setsGlobal bool
	// Bytes is about how much memory it takes.
	Bytes int
}

// Compile compiles source, which errors will call name. A passed limit is an *op.Error.
func Compile(name, source string) (program *Program, err error) {
	if err := measure(source); err != nil {
		return nil, err
	}
	chunk, err := parse.Parse(strings.NewReader(source), name)
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		if syntax.Pos.Line == parse.EOF {
			syntax.Pos.Line, syntax.Token = 1+strings.Count(source, "\n"), "<eof>"
		}
		return nil, fmt.Errorf("%s:%d: %s near '%.80s'", name, syntax.Pos.Line, syntax.Message, syntax.Token)
	} else if err != nil {
		return nil, err
	}

	var r rewriter
	if chunk = r.block(chunk); r.err != nil {
		return nil, r.err
	}
	proto, err := lua.Compile(chunk, name)
	if err != nil {
		return nil, err
	}
	return &Program{proto: proto, setsGlobal: setsGlobal(proto), Bytes: len(source) + trim(proto)}, nil
}

// setsGlobal reports whether a function, or one inside it, has an assignment to a global.
func setsGlobal(p *lua.FunctionProto) bool {
	const operandBits = 26
	sets := func(instruction uint32) bool { return int(instruction>>operandBits) == lua.OP_SETGLOBAL }
	return slices.ContainsFunc(p.Code, sets) || slices.ContainsFunc(p.FunctionPrototypes, setsGlobal)
}

func tooMuchSource(limit int, what string) error {
	return op.TooLarge("the script has more than %d %s; split it, or pass its data as arguments", limit, what)
}

func measure(source string) error {
	if len(source) > MaxSourceBytes {
		return tooMuchSource(MaxSourceBytes, "bytes")
	}
	scanner, lexer := parse.NewScanner(strings.NewReader(source), ""), &parse.Lexer{}
	words, functions := map[string]bool{}, 0
	for range maxTokens + 1 {
		token, err := scanner.Scan(lexer)
		if err != nil || token.Type == parse.EOF {
			return nil //nolint:nilerr // the parser stops there too, and says why
		}
		if words[token.Str] = true; len(words) > maxWords {
			return tooMuchSource(maxWords, "distinct names and constants")
		}
		if token.Type == parse.TFunction {
			if functions++; functions > maxFunctions {
				return tooMuchSource(maxFunctions, "functions")
			}
		}
	}
	return tooMuchSource(maxTokens, "tokens")
}

// trim frees the compiler's spare room, and returns the bytes that are left. It
// also drops Lua 5.0's table of varargs, which would be made without being counted.
func trim(p *lua.FunctionProto) int {
	p.IsVarArg &^= lua.VarArgNeedsArg
	p.Code, p.DbgSourcePositions, p.DbgCalls = slices.Clone(p.Code), slices.Clone(p.DbgSourcePositions), slices.Clone(p.DbgCalls)
	bytes := 2048 + 32*len(p.Code) + 48*len(p.Constants)
	for _, inner := range p.FunctionPrototypes {
		bytes += trim(inner)
	}
	return bytes
}
