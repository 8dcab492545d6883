package redisproto

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
)

// errorCodes are those that are counted apart. A script can make up any other, and put
// private text in it, so the rest are counted together under the last.
var errorCodes = [...]string{
	"BUSYGROUP", "BUSYKEY", "CONFLICT", "ERR", "EXECABORT", "INVALIDOBJ", "NOAUTH", "NOGROUP", "NOPERM", "NOPROTO", "NOQUORUM", "NOSCRIPT",
	"NOTBUSY", "NOTFOUND", "OOM", "PRECONDITION", "TRYAGAIN", "UNBLOCKED", "UNKNOWN", "WRONGPASS", "WRONGTYPE", "OTHER",
}

// CommandStats count the uses of one command.
type CommandStats struct {
	Calls    atomic.Int64
	Failed   atomic.Int64 // among Calls
	Rejected atomic.Int64 // not among Calls: it had the wrong number of arguments, or its caller lacked the right
	Nanos    atomic.Int64
}

// Stats count the commands and errors of a member's Redis door, for INFO.
type Stats struct {
	commands map[string]*CommandStats // by name, which a dry run shares with its write; never modified
	unlisted CommandStats             // of rows that no client can name
	errors   [len(errorCodes)]atomic.Int64
}

var memberStats op.PerMember[atomic.Pointer[Stats]]

// StatsOf returns a member's counts.
func StatsOf(m *op.Member) *Stats {
	own := memberStats.Of(m)
	if own.Load() == nil {
		s := &Stats{commands: map[string]*CommandStats{}}
		for _, row := range m.Catalog.Rows {
			s.commands[row.Name] = new(CommandStats)
		}
		s.commands[RowExecReads] = s.commands[RowExec]
		own.CompareAndSwap(nil, s)
	}
	return own.Load()
}

// Command returns the counts of a row.
func (s *Stats) Command(row *op.Row) *CommandStats { return cmp.Or(s.commands[row.Name], &s.unlisted) }

// CountCalls counts some calls of one command, which took that long together.
func (s *Stats) CountCalls(row *op.Row, calls int, took time.Duration) {
	c := s.Command(row)
	c.Calls.Add(int64(calls))
	c.Nanos.Add(int64(took))
}

// CountFailure counts a call that ended in an error.
func (s *Stats) CountFailure(row *op.Row, err *op.Error, took time.Duration) {
	if err.Kind == op.KindDenied || err.Kind == op.KindUnauthenticated {
		s.Command(row).Rejected.Add(1)
		return
	}
	s.CountCalls(row, 1, took)
	s.Command(row).Failed.Add(1)
}

// CountError counts an error reply by the code that starts its text.
func (s *Stats) CountError(text string) {
	code := text
	if end := strings.IndexAny(text, " \r"); end >= 0 {
		code = text[:end]
	}
	i := slices.Index(errorCodes[:], code)
	if i < 0 {
		i = len(errorCodes) - 1
	}
	s.errors[i].Add(1)
}

// Errors yields the codes that have occurred, each with its count.
func (s *Stats) Errors() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for i, code := range errorCodes {
			if count := s.errors[i].Load(); count > 0 && !yield(code, count) {
				return
			}
		}
	}
}

// Reset zeroes every count.
func (s *Stats) Reset() {
	for _, c := range s.commands {
		for _, count := range []*atomic.Int64{&c.Calls, &c.Failed, &c.Rejected, &c.Nanos} {
			count.Store(0)
		}
	}
	for i := range s.errors {
		s.errors[i].Store(0)
	}
}
