package export

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"regexp"

	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// An import is a run of requests. Each body is a step, as one line of JSON, and then some of the file's records.
type step struct {
	Do   string `json:"do"`   // begin, check or apply
	File string `json:"file"` // its trailer's digest
	From int    `json:"from"` // how many of its records come before these
	Last bool   `json:"last,omitempty"`
	// Wholes are the tables that any of its records is part of.
	Wholes map[string]bool `json:"wholes,omitempty"`
	// Rates are those that the check of the step before found.
	Rates map[string]float64 `json:"rates,omitempty"`
	lines.Context
	Options
}

// Options say what an import does where it would otherwise refuse.
type Options struct {
	// SkipExisting leaves out each record whose id or name is in use, with its parts.
	SkipExisting bool `json:"skip_existing,omitempty"`
	// WithErased brings back what this cluster has erased.
	WithErased bool `json:"with_erased,omitempty"`
	// Again starts from the top of a file that has been imported, in whole or in part.
	Again  bool `json:"again,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
}

// A step has at most this many records, and this many bytes unless it has only one.
const (
	maxStepRecords = 1000
	maxStepBytes   = 1 << 20
)

func spec(name string) op.Spec {
	return op.Spec{Name: name, Tier: tiers.Steward, Human: true, Resource: "import", Unlisted: true}
}

// The body is their second argument, since a record may be larger, and deeper, than an input.
var (
	beginOp = op.Write(spec("import.begin"), stepping(begin))
	checkOp = op.Write(spec("import.check"), stepping(check))
	applyOp = op.Write(spec("import.apply"), stepping(apply))
)

var digest = regexp.MustCompile(`^[0-9a-f]{64}$`)

func stepping[Out any](do func(tx *op.Tx, s step, records []byte) (Out, error)) func(*op.Tx, op.None) (Out, error) {
	return func(tx *op.Tx, _ op.None) (out Out, _ error) {
		first, records, _ := bytes.Cut(tx.Call.Args[1], []byte("\n"))
		var s step
		if op.DecodeStrictly(first, &s) != nil || !digest.MatchString(s.File) {
			return out, errNotStep
		}
		tx.About("import", s.File)
		if n := bytes.Count(records, []byte("\n")); n > maxStepRecords || n > 1 && len(records) > maxStepBytes {
			return out, op.TooLarge("a step of an import has at most %d records, and %d MiB unless it has only one", maxStepRecords, maxStepBytes>>20)
		}
		return do(tx, s, records)
	}
}

var errNotStep = op.Invalid("this is not a step of an import; send the file with `folkmoot import FILE`, of the members' version")

// Upload runs one step of an import for a caller.
func (s *Service) Upload(ctx context.Context, who op.Principal, in io.Reader) ([]byte, error) {
	const usualBytes = 2 * maxStepBytes
	body, err := io.ReadAll(io.LimitReader(in, usualBytes))
	first, _, _ := bytes.Cut(body, []byte("\n"))
	if err == nil && len(body) == usualBytes { // only one who may import can have more read
		if _, err := s.run(ctx, who, checkOp, first); err != nil {
			return nil, err
		}
		limit := s.path.Member().Limits.EffectBytes()
		rest := bytes.NewBuffer(body)
		if _, err = rest.ReadFrom(io.LimitReader(in, int64(limit))); rest.Len() > limit {
			return nil, op.TooLarge("a record takes more than %d MiB; start the members with the --max-value-size of those that exported it", limit>>20)
		}
		body = rest.Bytes()
	}
	if err != nil {
		return nil, op.Unavailable("the body did not arrive whole (%v); nothing was run, so send it again", err)
	}
	var asked step
	_ = json.Unmarshal(first, &asked) // the row says what is wrong, to a caller who may know
	switch asked.Do {
	case "begin":
		return s.run(ctx, who, beginOp, body)
	case "apply":
		return s.run(ctx, who, applyOp, body)
	}
	return s.run(ctx, who, checkOp, body)
}

func (s *Service) run(ctx context.Context, who op.Principal, row *op.Row, body []byte) ([]byte, error) {
	return op.DoOne(ctx, s.path, who, op.Call{Row: row, Args: [][]byte{[]byte("{}"), body}})
}
