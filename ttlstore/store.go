// Package ttlstore is an ordered, expiring, sealed key-value store that sits
// behind a write-ahead log.
//
// A [Tx] computes changes without making them. The caller logs those bytes and
// hands them to [Store.Apply], here and on every replica. Applied changes stay
// in memory until a checkpoint writes them to disk, so after a crash the caller
// applies its log again from the index in [Store.Stamp].
//
// The store reads no clock: whether a record has expired is judged against
// times that the caller supplies, in one unit of its choice.
package ttlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/ttlstore/durable"
)

var (
	// ErrDamaged reports stored bytes that are missing or fail their seal.
	ErrDamaged = errors.New("the store is damaged")
	// ErrClosed reports the use of a store after Close.
	ErrClosed = errors.New("the store is closed")
)

// Sealer encrypts and authenticates what goes to disk. Both methods append to
// dst and must be safe for concurrent use.
type Sealer interface {
	Seal(dst, plain, associated []byte) []byte
	Open(dst, sealed, associated []byte) ([]byte, error)
}

// Options configure a store. Only Sealer is required.
type Options struct {
	Sealer Sealer
	// CacheBytes bounds the cache of hot values. The default is 64 MiB.
	CacheBytes int64
	// CheckpointEvery is the longest that a change stays unwritten. The default is 5 s.
	CheckpointEvery time.Duration
	// CheckpointBytes of unwritten changes start a checkpoint early; at twice
	// that, Apply waits for it. The default is 16 MiB.
	CheckpointBytes int64
	// Family returns the start of a name, which groups it with others. The store keeps a tally of each
	// family's deadlines, for [View.Ahead] and [View.Count], so there should be few. By default there is one.
	Family func(name string) string
	// Failed, if set, is told once why the store takes no more changes. It must not block or use the store.
	Failed func(error)
	// Disk, if set, returns the free bytes on the file's disk, and how many of them are kept for others.
	// The store then gives space back by itself, and makes no copy for which there is no room. It must be quick.
	Disk func() (free, floor int64)
	// Warned, if set, is told of errors that leave the store sound, such as a failure to give space back.
	Warned func(error)
}

// Stamp places a state in the caller's log. The store keeps it with the state,
// and itself uses only Seq and Time.
type Stamp struct {
	Index  uint64 // position in the log
	Seq    uint64 // never falls; becomes the Version of each record that is changed
	ID     uint64 // tells apart entries that competed for one position
	Time   int64  // records that expire at or before it are absent
	Offset int64  // how far Time runs ahead of the wall clock
}

// Store is safe for concurrent use, except that calls to Apply and Restore
// must not overlap.
type Store struct {
	path  string
	opts  Options
	cache cache
	state atomic.Pointer[state]

	rewriting chan struct{} // has room for one; see rewriteAlone
	replaced  chan struct{} // closed once the last file that was replaced is; rewriting guards it
	restoring sync.Mutex    // taken before checkpointing

	checkpointing sync.Mutex // taken before mu
	written       Stamp      // of the last checkpoint
	draft         *draft     // of the copy that is being made, if any
	space         space

	mu       sync.Mutex // held to replace the state
	caughtUp *sync.Cond // a checkpoint has ended
	pending  backlog
	inFlight int64 // bytes that the running checkpoint is writing
	failure  error
	editions uint64

	pins       []*pin     // of earlier states that may have a view, the oldest first
	spareKeeps []replaced // for the next Apply to reuse

	prepared atomic.Value // the last *Tx that was closed with changes; see opaque for why it has no type
	spare    atomic.Pointer[buffers]

	hurry    chan struct{}
	wasteful chan struct{} // see shouldShrink
	stop     context.CancelFunc
	running  sync.WaitGroup

	cleanerSteps           atomic.Uint64
	reusable, writtenBytes atomic.Int64 // as of the last checkpoint; see Reusable
}

// Open opens the store in the file at path, and creates it if it is missing.
func Open(path string, opts Options) (*Store, error) {
	opts.CacheBytes = cmp.Or(opts.CacheBytes, 64<<20)
	opts.CheckpointEvery = cmp.Or(opts.CheckpointEvery, 5*time.Second)
	opts.CheckpointBytes = cmp.Or(opts.CheckpointBytes, 16<<20)

	s := &Store{path: path, opts: opts, hurry: make(chan struct{}, 1), wasteful: make(chan struct{}, 1)}
	s.caughtUp, s.rewriting = sync.NewCond(&s.mu), make(chan struct{}, 1)
	if err := errors.Join(removeIfPresent(s.incomingPath()), removeIfPresent(s.draftPath())); err != nil {
		return nil, err
	}
	f, err := openFile(path, opts.Sealer)
	if err != nil {
		return nil, err
	}
	var st *state
	err = guardPages(func() (err error) {
		st, err = f.load()
		return err
	})
	if err == nil {
		err = durable.SyncDir(filepath.Dir(path)) // a new file's name must outlast a power cut too
	}
	if err == nil {
		err = s.cache.open(opts.CacheBytes)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.db.Close())
	}
	s.adopt(st)
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(func() { s.checkpointLoop(ctx) })
	s.running.Go(func() { s.shrinkLoop(ctx) })
	return s, nil
}

// adopt makes current a state that is wholly on disk.
func (s *Store) adopt(st *state) {
	s.editions++
	st.edition, st.pin, s.pins = s.editions, &pin{seq: st.stamp.Seq}, nil
	st.startTallies(s.opts.Family)
	s.written = st.stamp
	s.pending = newBacklog(st.nextID())
	s.state.Store(st)
	s.writtenBytes.Store(st.bytes)
	if s.opts.Disk != nil {
		s.measure()
	}
}

// Stamp returns the stamp of the last change that was applied.
func (s *Store) Stamp() Stamp { return s.state.Load().stamp }

// Close writes a last checkpoint and waits for open views to be closed. Call
// it once, and not while Reseal runs.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	err := s.Checkpoint()
	s.fail(ErrClosed)
	err = errors.Join(err, s.state.Load().file.db.Close())
	s.cache.policy.Close()
	return err
}

func (s *Store) warn(err error) {
	if err != nil && s.opts.Warned != nil {
		s.opts.Warned(err)
	}
}

func (s *Store) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setFailure(err)
}

// setFailure needs mu. The first failure is final: after a sync has failed, a second that succeeds proves nothing.
func (s *Store) setFailure(err error) {
	if s.failure != nil || err == nil {
		return
	}
	s.failure = err
	s.caughtUp.Broadcast()
	if s.opts.Failed != nil && !errors.Is(err, ErrClosed) {
		s.opts.Failed(err)
	}
}
