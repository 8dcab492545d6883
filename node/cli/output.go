package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/op"
)

func report(err error, asJSON bool) {
	refusal, hasKind := errors.AsType[*op.Error](err)
	switch {
	case asJSON:
		if !hasKind {
			refusal = op.Invalid("%v", err)
		}
		body, _ := json.Marshal(map[string]*op.Error{"error": refusal}) // two strings cannot fail
		fmt.Fprintf(os.Stderr, "%s\n", render.SafeJSON(body))
	case hasKind:
		notify("error: %s: %v", refusal.Kind, err)
	default:
		notify("error: %v", err)
	}
}

func printf(format string, args ...any) error {
	_, err := fmt.Printf(format, args...)
	return err
}

// printOwn prints a result that no operation gave.
func (p *program) printOwn(result any) error {
	body, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return p.globals.print(body, layout{})
}

// notify prints a line on standard error.
func notify(format string, args ...any) {
	fmt.Fprintln(os.Stderr, render.Safe(fmt.Sprintf(format, args...)))
}

func warn(format string, args ...any) { notify("warning: "+format, args...) }
