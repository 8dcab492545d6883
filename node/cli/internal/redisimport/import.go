// Package redisimport copies a live Redis into Folkmoot. It writes with ordinary
// commands, so tiers, key rules and the audit trail apply.
//
// A collection is built under a temporary name that expires, and then renamed.
// So a key appears whole or not at all, and a run can be repeated.
package redisimport

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
)

// AllDatabases is the Database that stands for every one that has keys.
const AllDatabases = -1

// maxNamed bounds the warnings of each kind that name a key.
const maxNamed = 20

// Options describe an import.
type Options struct {
	Source, Target Server
	Database       int
	// Replace overwrites keys that Folkmoot already has.
	Replace bool
	// Owner, if set, is the identity that becomes each key's creator.
	Owner string

	// Progress hears how many keys are dealt with, of about how many.
	Progress func(done, total int64)
	// Warn hears of what is not copied. The text may hold a key's name, quoted.
	Warn func(text string)
}

// Summary counts keys.
type Summary struct {
	Copied   int64 `json:"copied"`
	Existing int64 `json:"existing"` // left alone
	Vanished int64 `json:"vanished"` // expired or deleted in the source meanwhile
	Failed   int64 `json:"failed"`

	// These come from a second pass: the source's keys, and how many of those Folkmoot has.
	InSource   int64 `json:"in_source"`
	InFolkmoot int64 `json:"in_folkmoot"`
}

// Mismatch returns nil if every key arrived.
func (s Summary) Mismatch() error {
	switch {
	case s.Failed > 0:
		return fmt.Errorf("%d of the keys could not be copied; deal with the warnings, and run the import again", s.Failed)
	case s.InFolkmoot != s.InSource:
		return fmt.Errorf("the source has %d keys, and Folkmoot has %d of them; stop what writes to the source, and run the import again", s.InSource, s.InFolkmoot)
	}
	return nil
}

type job struct {
	Options
	Summary
	survey
	suffix string // of temporary names. It comes last, so that the key's own rules cover them.
	warned map[string]int
}

// database is the job's part in one database, which has the same number at both ends.
type database struct {
	*job
	number         int
	source, target link
}

// Run imports, and then counts. A key that cannot be copied is no error: see Summary.Mismatch.
func Run(ctx context.Context, options Options) (Summary, error) {
	j := &job{Options: options, suffix: ":folkmoot-import:" + rand.Text()[:12], warned: map[string]int{}}
	if err := j.in(ctx, 0, func(d *database) error { return d.prepare(ctx) }); err != nil {
		return Summary{}, err
	}
	for _, number := range slices.Compact(append([]int{0}, j.databases...)) {
		if err := j.in(ctx, number, func(d *database) error { return d.reportLeftBehind(ctx) }); err != nil {
			return Summary{}, err
		}
	}
	for _, pass := range []func(*database, context.Context, []string) error{(*database).copyKeys, (*database).count} {
		for _, number := range j.databases {
			if err := j.in(ctx, number, func(d *database) error {
				return d.scan(ctx, func(names []string) error { return pass(d, ctx, names) })
			}); err != nil {
				return j.Summary, fmt.Errorf("%w; %d keys were copied, and it is safe to run the import again", err, j.Copied)
			}
		}
	}
	return j.Summary, nil
}

// in does some work with a link to that database at each end.
func (j *job) in(ctx context.Context, number int, work func(*database) error) (err error) {
	d := &database{job: j, number: number}
	if d.source, err = j.Source.open(ctx, "the source", number); err != nil {
		return err
	}
	defer d.source.close()
	if j.mayBeCluster {
		if _, err := d.source.send(ctx, []words{{"READONLY"}}); err != nil { // any other server refuses it
			return err
		}
	}
	if d.target, err = j.Target.open(ctx, "Folkmoot", number); err != nil {
		return err
	}
	defer d.target.close()
	return work(d)
}

// scan visits the source's keys, a page at a time.
func (d *database) scan(ctx context.Context, visit func(names []string) error) error {
	for cursor := "0"; ; {
		answer, err := d.source.one(ctx, "SCAN", cursor, "COUNT", keysPerPage)
		if err != nil {
			return err
		}
		var found []any
		cursor, found = splitScan(answer)
		names := make([]string, len(found))
		for i, name := range found {
			names[i] = text(name)
		}
		if err := visit(names); err != nil || cursor == "0" {
			return err
		}
	}
}

// count looks for the source's keys in Folkmoot. One that is missing there, and by now from the source too, does not count.
func (d *database) count(ctx context.Context, names []string) error {
	there, err := d.target.each(ctx, names, "EXISTS")
	if err != nil {
		return err
	}
	var missing []string
	for i, name := range names {
		if there[i] == int64(1) {
			d.InSource++
			d.InFolkmoot++
		} else {
			missing = append(missing, name)
		}
	}
	still, err := d.source.each(ctx, missing, "EXISTS")
	for _, answer := range still {
		if answer != int64(0) {
			d.InSource++
		}
	}
	return err
}

func (d *database) tally(outcome *int64) {
	*outcome++
	d.Progress(d.Copied+d.Existing+d.Vanished+d.Failed, d.keys)
}

func (d *database) fail(k *key, cause error) {
	d.tally(&d.Failed)
	d.warnOf(k, "was not copied", cause)
}

func (d *database) warnOnce(text string) {
	if d.warned[text]++; d.warned[text] == 1 {
		d.Warn(text)
	}
}

func (d *database) warnOf(k *key, what string, detail any) {
	switch d.warned[what]++; {
	case d.warned[what] <= maxNamed:
		d.Warn(fmt.Sprintf("key %.200q of database %d %s: %v", k.name, d.number, what, detail))
	case d.warned[what] == maxNamed+1:
		d.Warn("another key " + what + "; further ones are not named")
	}
}
