package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
)

// A step that Import sends closes at either of these, so that other writers get their turn.
const (
	stepRecords = 500
	stepBytes   = 256 << 10
)

// Post sends one step to a member's Service.Upload. A step can safely be sent twice.
type Post func(body []byte) (result []byte, err error)

// Open returns the export from its start, for the pass that it names.
type Open func(pass string) (io.Reader, error)

// Result is the outcome of Import.
type Result struct {
	Records int `json:"records"`
	Tally
	// Earlier counts the records that an earlier run had seen to. The tally includes them.
	Earlier int  `json:"earlier,omitempty"`
	DryRun  bool `json:"dry_run,omitempty"`
}

// Import reads an export three times: to verify it, to have the cluster check every record, and to have them stored.
func Import(open Open, post Post, o Options) (Result, error) {
	in, err := open("verifying")
	if err != nil {
		return Result{}, err
	}
	survey, err := lines.Verify(in)
	if err != nil {
		return Result{}, op.Invalid("nothing was imported: %v", err)
	}
	s := sender{open, post, step{File: survey.SHA256, Wholes: survey.Wholes, Context: survey.Context, Options: o}}
	var p progress
	if err := s.send("begin", batch{}, &p); err != nil {
		return Result{}, err
	}
	result := Result{Records: survey.Records, Tally: p.Tally, Earlier: p.Next, DryRun: o.DryRun}
	if p.Done {
		result.Notices = []string{"This file has been imported already, and these counts are from then. To go through it once more, add --again."}
		return result, nil
	}

	found, err := s.check(p.Next)
	if op.KindOf(err) == op.KindUnknown { // a check stores nothing, even if it ran
		err = op.Unavailable("%v", err)
	}
	if err == nil {
		err = found.refusal(o)
	}
	if err == nil && o.DryRun {
		result.add(found.Tally)
		result.Notices = nil
		return result, nil
	}
	if err == nil {
		err = s.apply(&p)
	}
	if result.Tally = p.Tally; err != nil {
		return result, stopped(err, p, survey.Records)
	}
	return result, nil
}

// stopped says what has been stored, by this run and earlier ones, and what has not.
func stopped(err error, p progress, total int) error {
	failure, ok := errors.AsType[*op.Error](err)
	if !ok {
		failure = &op.Error{Kind: op.KindInvalid, Message: err.Error()}
	}
	outcome := fmt.Sprintf("the import stopped after %d of %d records, of which it stored %d", p.Next, total, p.Imported)
	switch {
	case failure.Kind == op.KindUnknown:
		outcome += fmt.Sprintf(", and perhaps up to %d more; it goes on from there if you run it again", min(stepRecords, total-p.Next))
	case p.Next == 0:
		outcome = "nothing was imported"
	default:
		outcome += "; those stay, and it goes on from there if you run it again"
	}
	return &op.Error{Kind: failure.Kind, Message: outcome + ": " + strings.Replace(failure.Message, quota.NothingStored, "", 1)}
}

type sender struct {
	open Open
	post Post
	step step
}

type batch struct {
	from, count int
	records     []byte
	last        bool
}

func (s sender) send(do string, b batch, result any) error {
	s.step.Do, s.step.From, s.step.Last = do, b.from, b.last
	answer, err := s.post(append(append(op.Encode(s.step), '\n'), b.records...))
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, result)
}

// check changes nothing in the cluster, so it is the sender who remembers the wholes that are in use.
func (s sender) check(from int) (all findings, err error) {
	left := map[lines.Ref]bool{}
	partOfLeft := func(line []byte) bool {
		var r lines.Record
		if len(left) == 0 || json.Unmarshal(line, &r) != nil || !left[r.Of] {
			return false
		}
		if all.InUse++; s.step.Wholes[r.Table] {
			left[r.Ref] = true
		}
		return true
	}
	err = s.each("checking", from, func(b batch) error {
		var kept []byte
		for line := range bytes.Lines(b.records) {
			if !partOfLeft(line) {
				kept = append(kept, line...)
			}
		}
		b.records = kept
		var f findings
		if err := s.send("check", b, &f); err != nil {
			return err
		}
		all.add(f.Tally)
		f.Room.Needed += all.Room.Needed
		all.Room, s.step.Rates = f.Room, f.Room.Rates
		all.NamedInUse, all.NamedErased = named(all.NamedInUse, f.NamedInUse...), named(all.NamedErased, f.NamedErased...)
		for _, ref := range f.Left {
			left[ref] = true
		}
		return nil
	})
	return all, err
}

func (s sender) apply(p *progress) error {
	return s.each("importing", p.Next, func(b batch) error {
		err := s.send("apply", b, p)
		if err == nil && p.Next != b.from+b.count {
			return op.Conflict("another import of the same file is at work; let one of them finish")
		}
		return err
	})
}

// each gives the records from an index on. The last batch comes only once the trailer has vouched for them again.
func (s sender) each(pass string, from int, do func(batch) error) error {
	in, err := s.open(pass)
	if err != nil {
		return err
	}
	r, err := lines.NewReader(in)
	if err != nil {
		return err
	}
	b := batch{from: from}
	for index := 0; ; index++ {
		line, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && r.Trailer.SHA256 == s.step.File:
			b.last = true
			return do(b)
		case errors.Is(err, io.EOF):
			return errors.New("the file was replaced while it was being read")
		case err != nil:
			return err
		case index < from:
			continue
		case b.count == stepRecords || b.count > 0 && len(b.records)+len(line) > stepBytes:
			if err := do(b); err != nil {
				return err
			}
			b = batch{from: index}
		}
		b.records, b.count = append(append(b.records, line...), '\n'), b.count+1
	}
}
