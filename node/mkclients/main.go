// Mkclients writes the generated files of the Python and TypeScript clients into the folder that it is given.
// `make clients` and `make dist` run it.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/reference/typed"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mkclients:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("name one folder, such as packaging/clients")
	}
	files, err := typed.Generate(catalog.New().Rows)
	if err != nil {
		return err
	}
	for name, text := range files {
		path := filepath.Join(args[0], filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
