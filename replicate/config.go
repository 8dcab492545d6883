// Package replicate keeps a log of opaque entries in agreement across the
// members of a cluster, with Raft. It owns membership, the mutual TLS between
// members, snapshots and confirmed reads; what an entry means is up to the
// Machine that applies it.
package replicate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The errors that callers tell apart with errors.Is.
var (
	// ErrNotApplied means that the request had no effect and is safe to retry.
	ErrNotApplied = errors.New("not applied")
	// ErrUnknown means that the request may or may not have had its effect.
	ErrUnknown = errors.New("outcome unknown")
	// ErrRemoved means that this member is no longer part of its cluster.
	ErrRemoved = errors.New("this member was removed from the cluster")
	// ErrDamaged means that a file is missing, or is not as it was written. See Repair.
	ErrDamaged = errors.New("damaged")
)

const (
	defaultLogBytes        = 64 << 20
	defaultElectionTimeout = 500 * time.Millisecond
	maxMembers             = 9
	maxNameBytes           = 255
)

// LogStore is how a member keeps the entries of its log. Members of one cluster may differ.
type LogStore string

const (
	// Bolt is a bbolt file, which syncs twice for each append.
	Bolt LogStore = "bolt"
	// WAL is segment files, which sync once.
	WAL LogStore = "wal"
)

// Sealer encrypts and authenticates what is written to disk. Both methods
// append to dst, and are called concurrently.
type Sealer interface {
	Seal(dst, plain, associated []byte) []byte
	Open(dst, sealed, associated []byte) ([]byte, error)
}

// Clock gives wall and monotonic time. It is used only for AgreedWall and
// Member.Skew; timeouts follow the system's clock.
type Clock interface {
	Now() time.Time
	Elapsed() time.Duration
}

// Machine is the state that the log builds.
type Machine interface {
	// Apply is called in log order for commands with index > Applied(). It may
	// keep entry but must not change it. An error stops the member.
	Apply(index uint64, entry []byte) error
	// Applied is the index of the last entry applied; after a restart, that of
	// the last checkpoint.
	Applied() uint64
	// Checkpoint makes everything applied so far durable. It runs beside the
	// other methods.
	Checkpoint() error
	// Snapshot pins the current state at once and streams it later. It never
	// runs beside Apply or Restore. size is exact, and may take a while.
	Snapshot() (state io.ReadCloser, size func() (int64, error), err error)
	// Restore replaces the state, Applied included. It is all or nothing,
	// durable on return, and never runs beside Apply.
	Restore(state io.Reader) error
}

// Config describes one member. Logger, Lead and Fatal may be nil; so may Serve
// and Admit, on a member that answers no Ask and admits nobody.
type Config struct {
	// Dir must exist. The member owns the files member, raft* and *.wal in it.
	Dir string
	// Name is unique in the cluster, and may change between starts.
	Name string
	// Addr is where to listen for other members. Port 0 picks a free one.
	Addr string
	// Advertise is where the others find this member, by default the
	// listener's address. It may change between starts.
	Advertise string
	// Invite joins a cluster. Without it a new directory founds its own.
	Invite string
	// LogBytes is how much the log grows before it is cut, by default 64 MiB.
	LogBytes int64
	// LogStore is for a new directory, by default Bolt. An old one refuses any but its own.
	LogStore LogStore
	// ElectionTimeout is how long a follower goes without its leader, and a leader without
	// a majority, by default 500 ms. Heartbeats come five to ten times as often.
	ElectionTimeout time.Duration

	// Format numbers the entries that the Machine can apply. Members tell each other theirs: see Member.Format.
	Format int

	Sealer  Sealer
	Clock   Clock
	Machine Machine
	Logger  *slog.Logger

	// Lead runs on its own goroutine once this member leads in term, has
	// applied all earlier entries, and AgreedWall has a majority's readings.
	// ctx ends with that leadership. Calls never overlap.
	Lead func(ctx context.Context, term uint64)
	// Serve answers a member's Ask, and may block. ctx ends when the asker
	// cancels, its connection breaks, or this member stops.
	Serve func(ctx context.Context, request []byte) []byte
	// Relayed takes a message that a member has sent with Relay. Its error goes back to that member.
	Relayed func(message []byte) error
	// Admit spends an invite's secret for a joiner, on whichever member that
	// dialled. It may be repeated for the same id, and should refuse an id
	// that has since been removed. The text of its error goes to the joiner.
	Admit func(ctx context.Context, secret, id, name string) error
	// Replacing, if set, is called before a damaged member is replaced, on whichever
	// member that one dialled. It may be repeated. An error postpones the repair.
	Replacing func(ctx context.Context, id, name string) error
	// Dismissed, if set, reports whether the Machine has applied an operator's request to remove a member. Retired
	// must be set with it, and records that such a member has destroyed its keys. It may be repeated.
	Dismissed func(id string) bool
	Retired   func(ctx context.Context, id string) error
	// Destroy, if set, durably destroys the keys behind Sealer. It is called before Fatal,
	// once a majority of the others has said that this member is Dismissed and has no seat.
	Destroy func() error
	// Checksum, if set, sums up the Machine's state, and is called after each change to it. Members compare theirs.
	Checksum func() uint64
	// Fatal is called at most once, on its own goroutine, when the member has
	// stopped by itself: a damaged or unwritable log, a failed Apply, or
	// ErrRemoved. It may call Close.
	Fatal func(error)
	// Synced, if set, is told how long each append took to become durable. It must not block.
	Synced func(time.Duration)
}

func (c Config) withDefaults() (Config, error) {
	if c.Dir == "" || c.Sealer == nil || c.Clock == nil || c.Machine == nil {
		return c, errors.New("replicate: Config needs Dir, Sealer, Clock and Machine")
	}
	if c.LogBytes <= 0 {
		c.LogBytes = defaultLogBytes
	}
	if c.ElectionTimeout <= 0 {
		c.ElectionTimeout = defaultElectionTimeout
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.LogStore != "" && c.LogStore != Bolt && c.LogStore != WAL {
		return c, fmt.Errorf("replicate: there is no LogStore %q", c.LogStore)
	}
	c.Invite = strings.TrimSpace(c.Invite)
	return c, checkName(c.Name)
}

func checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a member's name is 1 to %d bytes of printable text; choose one with --name", maxNameBytes)
	}
	return nil
}

func notApplied(cause error) error { return fmt.Errorf("%w: %w", ErrNotApplied, cause) }
func unknown(cause error) error    { return fmt.Errorf("%w: %w", ErrUnknown, cause) }

func damaged(dir string, cause error) error {
	return fmt.Errorf("the data directory %s is %w (%w)", dir, ErrDamaged, cause)
}
