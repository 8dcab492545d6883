package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	// lookEvery is how often the schedule reads its clock, which may jump and so cannot set a timer.
	lookEvery  = 500 * time.Millisecond
	retryAfter = 5 * time.Minute
	// abandonedAfter is how long a draft lies untouched before another member removes it.
	abandonedAfter = 24 * time.Hour
	// clockSlack allows for members that share a folder, and whose clocks differ.
	clockSlack = time.Minute

	fileTime   = "20060102T150405Z"
	fileSuffix = ".backup"
)

// Schedule keeps recent backups in a folder. The files are its only memory, so a restart changes nothing.
type Schedule struct {
	Source     *Source
	Dir        string
	Every      time.Duration
	Keep       int
	Passphrase archive.Passphrase
	Now        func() time.Time
	Log        *slog.Logger
}

// Run takes each backup as it falls due, until ctx ends.
func (s *Schedule) Run(ctx context.Context) {
	var due time.Time
	for ctx.Err() == nil {
		if now := s.Now().Round(0); !now.Before(due) || due.Sub(now) > s.Every+clockSlack {
			due = s.tend(ctx, now)
		}
		retry.Tick(ctx, lookEvery)
	}
}

// tend takes a backup if one is due, and returns when to look again.
func (s *Schedule) tend(ctx context.Context, now time.Time) time.Time {
	if due := s.due(now); now.Before(due) {
		return due
	}
	if s.anotherAtWork() || s.Source.path.Ready(ctx) != nil {
		return now
	}
	err := s.take(ctx, now)
	if errors.Is(err, errAnothersTurn) {
		time.Sleep(rand.N(4 * lookEvery)) // or two that gave way to each other would meet again
		return now
	}
	if err == nil {
		s.prune(now)
		return now.Truncate(time.Second).Add(s.Every)
	}
	if ctx.Err() == nil {
		s.Log.Error("the scheduled backup failed; the older ones are kept, and it will be tried again", "error", err)
		report := op.NewCall(failedOp, failedInput{s.Source.path.Member().Name, err.Error()})
		_, _ = op.DoOne(ctx, s.Source.path, op.Server, report) // without a majority, the log is all there is
	}
	return now.Add(min(s.Every, retryAfter))
}

func (s *Schedule) due(now time.Time) time.Time {
	if taken := s.taken(now); len(taken) > 0 {
		return taken[len(taken)-1].Add(s.Every)
	}
	return now
}

var errAnothersTurn = errors.New("another member that shares the folder takes this backup")

// anotherAtWork reports whether the folder has a draft that another member is writing. It removes those long given up,
// which would keep data past its retention. A file's time is by the real clock.
func (s *Schedule) anotherAtWork() (found bool) {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		writer, ours := strings.CutPrefix(entry.Name(), "."+s.prefix())
		if !ours || !strings.HasSuffix(writer, archive.DraftSuffix) || strings.HasPrefix(writer, s.Source.raft().ID()) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(s.Dir, entry.Name()))
		} else if err == nil && time.Since(info.ModTime()).Abs() < retryAfter {
			found = true
		}
	}
	return found
}

// prefix has the cluster in it, so that an empty cluster which is started by
// mistake after a loss cannot push the real backups out.
func (s *Schedule) prefix() string { return "folkmoot-" + s.Source.cluster() + "-" }

func (s *Schedule) pathAt(t time.Time) string {
	return filepath.Join(s.Dir, s.prefix()+t.UTC().Format(fileTime)+fileSuffix)
}

// taken lists the times of this cluster's backups, oldest first. Those that a wrong clock dated in the future do not count.
func (s *Schedule) taken(now time.Time) (times []time.Time) {
	prefix := s.prefix()
	entries, _ := os.ReadDir(s.Dir) // take reports a folder that cannot be used
	for _, entry := range entries {
		rest, own := strings.CutPrefix(entry.Name(), prefix)
		if t, err := time.Parse(fileTime+fileSuffix, rest); own && err == nil && t.Before(now.Add(clockSlack)) {
			times = append(times, t)
		}
	}
	return times
}

func (s *Schedule) take(ctx context.Context, now time.Time) error {
	draft, err := s.newDraft(s.pathAt(now), s.prefix())
	if err != nil {
		return err
	}
	defer draft.Discard()
	// Each makes its draft before it looks, so of two that start together at least one sees the other.
	if s.anotherAtWork() || now.Before(s.due(now)) {
		return errAnothersTurn
	}
	key, err := s.Passphrase.NewKey()
	if err != nil {
		return err
	}
	m, err := s.Source.begin(ctx, op.Server, scheduledOp)
	if err != nil {
		return err
	}
	if err := s.Source.write(interruptible{ctx, draft}, key, m); err != nil {
		return err
	}
	if _, err := draft.Reread(); err != nil {
		return err
	}
	if _, err := archive.Verify(interruptible{ctx, draft}, key); err != nil {
		return err
	}
	info, err := draft.Stat()
	if err != nil {
		return err
	}
	// If the name is taken, another member that shares the folder has just done the same.
	if err := draft.Publish(false); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	s.Log.Info("took a backup", "file", s.pathAt(now), "bytes", info.Size())
	if _, err := op.DoOne(ctx, s.Source.path, op.Server, op.NewCall(doneOp, doneInput{m.ID, info.Size(), true})); err != nil {
		s.Log.Warn("the backup is good, but backup.status could not be told", "error", err)
	}
	return nil
}

// newDraft first removes the drafts of that kind which this member left when it was killed.
func (s *Schedule) newDraft(path, kind string) (*archive.Draft, error) {
	tag := kind + s.Source.raft().ID()
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "."+tag) && strings.HasSuffix(name, archive.DraftSuffix) {
			_ = os.Remove(filepath.Join(s.Dir, name))
		}
	}
	return archive.NewDraft(path, tag)
}

func (s *Schedule) prune(now time.Time) {
	taken := s.taken(now)
	for _, t := range taken[:max(len(taken)-s.Keep, 0)] {
		if err := os.Remove(s.pathAt(t)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.Log.Warn("cannot remove an old backup", "error", err)
		}
	}
}

// interruptible keeps a long backup from holding up a member that is stopping.
type interruptible struct {
	ctx  context.Context
	file io.ReadWriter
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.file.Read(p)
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.file.Write(p)
}
