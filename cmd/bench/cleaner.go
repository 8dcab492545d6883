package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"folkmoot/cmd/internal/process"
)

const cleanerRounds, cleanerPipeline = 9, 16

// wear is a load that leaves dead records behind.
type wear struct {
	name             string
	keys, eachRound  int
	command          func(n int) []any
	leavesFreedPages bool // which stay in the file until later writes use them, or it is compacted
}

func cleanerAtWork(ctx context.Context, s settings) (results []result, err error) {
	const scatter = 7919 // a prime, so that neighbours in the order of a load are far apart in the file
	set := func(n int) []any { return []any{"SET", key(n), textValue} }
	for _, w := range []wear{
		{name: "uniform overwrites", keys: s.keys, eachRound: s.keys, command: func(int) []any { return set(rand.IntN(s.keys)) }},
		{name: "skewed overwrites", keys: s.keys, eachRound: s.keys, command: func(int) []any {
			rank := int(math.Pow(float64(s.keys), rand.Float64())) // Zipf's law
			return set(rank * scatter % s.keys)
		}},
		{name: "nine in ten keys deleted", keys: s.elements, eachRound: s.elements / 10, leavesFreedPages: true, command: func(n int) []any {
			return []any{"DEL", key(n * scatter % s.elements)}
		}},
	} {
		two, err := w.measure(ctx, s)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		results = append(results, two...)
	}
	return results, nil
}

// measure takes the live data to be the pages that a compaction leaves in use.
func (w wear) measure(ctx context.Context, s settings) ([]result, error) {
	s.keys = w.keys
	sv, err := bolt.loaded(ctx, s)
	if err != nil {
		return nil, err
	}
	defer sv.member.Kill()
	var p99s []time.Duration
	pipelines := w.eachRound / cleanerPipeline
	for round := range cleanerRounds {
		got, err := drive(ctx, manyClients, pipelines, func(ctx context.Context, n int) error {
			from := (round*pipelines + n) * cleanerPipeline
			return inBulk(ctx, sv.client, from, from+cleanerPipeline, w.command)
		})
		if err != nil {
			return nil, err
		}
		p99s = append(p99s, got.p99)
	}

	file, inUse, err := weighStore(ctx, sv)
	if err == nil {
		err = compact(ctx, sv.member)
	}
	if err != nil {
		return nil, err
	}
	_, live, err := weighStore(ctx, sv)
	size := withinTwice(w.name+": the file", mebibytes(file), "compacted: "+mebibytes(live), file/live)
	if w.leavesFreedPages {
		size = withinTwice(w.name+": pages in use", mebibytes(inUse)+" of "+mebibytes(file), size.against, inUse/live)
	}
	worst, usual := slices.Max(p99s), median(p99s)
	return []result{
		size, withinTwice(w.name+": the worst round's p99", milliseconds(worst), "the median round's: "+milliseconds(usual), worst.Seconds()/usual.Seconds()),
	}, err
}

func compact(ctx context.Context, m *process.Member) error {
	token, err := os.ReadFile(filepath.Join(m.DataDir(), "admin.token"))
	if err != nil {
		return err
	}
	m.Token = strings.TrimSpace(string(token))
	return m.Call(ctx, "store.compact", nil, nil)
}

func withinTwice(about, ours, against string, ratio float64) result {
	return result{about: about, folkmoot: ours, against: against, ratio: fmt.Sprintf("%.2f", ratio), target: "at most 2", met: ratio <= 2}
}

// weighStore returns the bytes of a member's file, and of its pages that are not free. It stops the member meanwhile.
func weighStore(ctx context.Context, sv *server) (file, inUse float64, err error) {
	if err := sv.member.Stop(); err != nil {
		return 0, 0, err
	}
	path := filepath.Join(sv.member.DataDir(), "store.db")
	info, err := os.Stat(path)
	if err != nil {
		return 0, 0, err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true})
	if err != nil {
		return 0, 0, err
	}
	err = db.View(func(tx *bbolt.Tx) error {
		inUse = float64(tx.Size()) - float64(db.Stats().FreePageN)*float64(db.Info().PageSize)
		return nil
	})
	return float64(info.Size()), inUse, errors.Join(err, db.Close(), sv.member.Serve(ctx))
}
