package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/auditfile"
)

// pruneBatch is one checkpoint of an export.
type pruneBatch struct {
	through uint64
	input   audit.PruneInput
}

func (p *program) setUpAuditPrune(flags *pflag.FlagSet) func([]string) error {
	var before time.Time
	flags.Func("before", "keep the records from this `TIME` on, given as 2030-01-31 (UTC) or in RFC 3339", func(text string) (err error) {
		if before, err = time.Parse(time.DateOnly, text); err != nil {
			before, err = time.Parse(time.RFC3339, text)
		}
		if err != nil || before.IsZero() {
			return errors.New("write it as 2030-01-31 or 2030-01-31T12:00:00Z")
		}
		return nil
	})
	return func(args []string) error {
		if len(args) != 1 || args[0] == "-" {
			return usagef("audit prune removes only what was exported, and takes that file: folkmoot audit export trail.jsonl, then folkmoot audit prune trail.jsonl")
		}
		node, err := p.globals.target()
		if err != nil {
			return err
		}
		batches, err := readBatches(node, args[0])
		if err != nil {
			return fmt.Errorf("nothing was pruned: %w", err)
		}
		total, err := pruneBatches(node, batches, before)
		if err != nil && total.Removed > 0 {
			return fmt.Errorf("%d records were pruned, and the same command goes on from there once this is mended: %w", total.Removed, err)
		} else if err != nil {
			return err
		}
		return p.printOwn(total)
	}
}

// readBatches gives none unless the whole file is stored, and is this cluster's.
func readBatches(node *target, path string) (batches []pruneBatch, _ error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, usagef("%s is not an ordinary file; name the stored export", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A fresh copy may be only in memory. Other errors are from systems that do not sync what is open for reading.
	if err := file.Sync(); errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return nil, err
	}
	key, former, err := node.signingKeys(context.Background())
	if err != nil {
		return nil, err
	}
	v, err := checkAuditFile(file, auditfile.Options{Key: key, Former: former, Proven: func(c audit.Checkpoint, in audit.PruneInput) {
		batches = append(batches, pruneBatch{c.Through, in})
	}})
	if err == nil && !v.OK {
		err = fmt.Errorf("%s does not verify: %s", path, v.Problem)
	}
	return batches, err
}

func pruneBatches(node *target, batches []pruneBatch, before time.Time) (total audit.Pruning, _ error) {
	for _, b := range batches {
		if b.through <= total.Pruned {
			continue
		}
		var step audit.Pruning
		b.input.Before = before
		if err := node.Call(context.Background(), "audit.prune", b.input, &step); err != nil {
			return total, err
		}
		total.Removed, total.Pruned = total.Removed+step.Removed, step.Pruned
		if step.Held {
			return total, audit.ErrHeld(step.Pruned + 1)
		}
		if step.Pruned < b.through {
			break
		}
	}
	return total, nil
}
