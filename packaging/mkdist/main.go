// Mkdist builds a release from the checkout that it is given. `make dist` runs it.
// It is a module of its own so that its libraries stay out of the product's.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// release is all that the artifacts depend on, besides the source and the version of Go.
type release struct {
	source, out, scratch string
	version              string // as `folkmoot version` prints it
	number               string // as dpkg and rpm order it
	maintainer           string
	date                 time.Time
	manual               []file
}

func main() {
	var r release
	flag.StringVar(&r.source, "source", ".", "the checkout")
	flag.StringVar(&r.out, "out", "dist", "the folder to make")
	flag.StringVar(&r.version, "version", "dev", "the version, as git describe prints it")
	flag.StringVar(&r.maintainer, "maintainer", "Folkmoot", "the packages' maintainer field")
	epoch := flag.String("date", "", "the time of every file, in seconds since 1970")
	flag.Parse()
	if err := r.run(*epoch, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "mkdist:", err)
		os.Exit(1)
	}
}

func (r *release) run(epoch string, names []string) error {
	targets, err := parseTargets(names)
	if err != nil {
		return err
	}
	seconds, err := strconv.ParseUint(epoch, 10, 32)
	if err != nil {
		return fmt.Errorf("the date %q is not in seconds since 1970; outside a Git checkout, set SOURCE_DATE_EPOCH", epoch)
	}
	r.date = time.Unix(int64(seconds), 0).UTC()
	if r.number, err = packageNumber(r.version, r.date); err != nil {
		return err
	}
	if r.source, err = filepath.Abs(r.source); err != nil {
		return err
	}
	if r.manual, err = r.listManual(); err != nil {
		return err
	}
	if err := os.Mkdir(r.out, 0o755); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "mkdist-"); err != nil {
		return errors.Join(err, os.Remove(r.out))
	}
	defer os.RemoveAll(r.scratch)
	if err := r.writeAll(targets); err != nil {
		return errors.Join(err, os.RemoveAll(r.out)) // half a release must not pass for one
	}
	return nil
}

func (r *release) writeAll(targets []target) error {
	for _, t := range targets {
		fmt.Println("building", t)
		b, err := r.compile(t)
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		steps := []func() error{b.writeNotices, b.writeArchive}
		if t.os == "linux" {
			steps = append(steps, b.writePackages, b.writeImage)
		}
		for _, step := range steps {
			if err := step(); err != nil {
				return fmt.Errorf("%s: %w", t, err)
			}
		}
	}
	fmt.Println("building the Python and TypeScript clients")
	if err := r.writeClients(); err != nil {
		return fmt.Errorf("the clients: %w", err)
	}
	return r.writeBundle()
}
