package replicate

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for what must happen. It measures nothing.
const patience = 30 * time.Second

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// briefly bounds a call that must not succeed.
func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
}

func wantLine(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %v, want one line with %q", err, part)
		}
	}
}

type gcmSealer struct{ cipher.AEAD }

func newSealer(t *testing.T) gcmSealer {
	block, err := aes.NewCipher([]byte(rand.Text() + "padded"))
	must(t, err)
	aead, err := cipher.NewGCMWithRandomNonce(block)
	must(t, err)
	return gcmSealer{aead}
}

func (s gcmSealer) Seal(dst, plain, associated []byte) []byte {
	return s.AEAD.Seal(dst, nil, plain, associated)
}

func (s gcmSealer) Open(dst, sealed, associated []byte) ([]byte, error) {
	return s.AEAD.Open(dst, nil, sealed, associated)
}

type shiftedClock struct {
	born  time.Time
	shift atomic.Int64
	leap  atomic.Int64 // of the monotonic clock
	pause atomic.Int64 // passes before each reading of the monotonic clock
}

func (c *shiftedClock) Now() time.Time { return time.Now().Add(time.Duration(c.shift.Load())) }
func (c *shiftedClock) Elapsed() time.Duration {
	return time.Since(c.born) + time.Duration(c.leap.Add(c.pause.Load()))
}

type listState struct {
	Applied uint64
	Entries []string
}

// listMachine lists what it applied. A restart keeps only its last checkpoint.
type listMachine struct {
	mu           sync.Mutex
	now, durable listState
	restores     int
	failRestores int
	beforeApply  atomic.Pointer[func(entry string) error]
}

func (m *listMachine) Apply(index uint64, entry []byte) error {
	if hook := m.beforeApply.Load(); hook != nil {
		if err := (*hook)(string(entry)); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if index <= m.now.Applied {
		return fmt.Errorf("entry %d came after %d", index, m.now.Applied)
	}
	m.now = listState{index, append(slices.Clip(m.now.Entries), string(entry))}
	return nil
}

func (m *listMachine) state() listState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now
}

func (m *listMachine) Applied() uint64 { return m.state().Applied }

func (m *listMachine) Checkpoint() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.durable = m.now
	return nil
}

func (m *listMachine) Snapshot() (io.ReadCloser, func() (int64, error), error) {
	encoded, err := cbor.Marshal(m.state())
	return io.NopCloser(bytes.NewReader(encoded)), func() (int64, error) { return int64(len(encoded)), nil }, err
}

func (m *listMachine) Restore(state io.Reader) error {
	var restored listState
	if err := cbor.NewDecoder(state).Decode(&restored); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failRestores > 0 {
		m.failRestores--
		return errors.New("the disk hiccuped")
	}
	m.now, m.durable = restored, restored
	m.restores++
	return nil
}

// holdApply blocks Apply until release is called.
func (m *listMachine) holdApply(t *testing.T) (release func()) {
	released := make(chan struct{})
	hook := func(string) error { <-released; return nil }
	m.beforeApply.Store(&hook)
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

type cluster struct {
	t        *testing.T
	logBytes int64
	mu       sync.Mutex
	invites  map[string]string // by secret, the id that spent it
}

type member struct {
	*Node
	t       *testing.T
	cfg     Config
	machine *listMachine
	clock   *shiftedClock
	fatal   chan error
	leading atomic.Uint64
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	return &cluster{t: t, invites: map[string]string{}}
}

func (c *cluster) admit(_ context.Context, secret, id, _ string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if spender, issued := c.invites[secret]; !issued || spender != "" && spender != id {
		return errors.New("that invite is spent")
	}
	c.invites[secret] = id
	return nil
}

func (c *cluster) invite(from *member) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	secret := rand.Text()
	c.invites[secret] = ""
	return from.Invitation(secret)
}

// prepare makes a member's directory and configuration, and opens nothing.
func (c *cluster) prepare(name, invite string) *member {
	m := &member{t: c.t, machine: new(listMachine), clock: &shiftedClock{born: time.Now()}, fatal: make(chan error, 8)}
	m.cfg = Config{
		Dir: c.t.TempDir(), Name: name, Addr: "127.0.0.1:0", Invite: invite, LogBytes: c.logBytes,
		ElectionTimeout: 2 * time.Second, // so that a busy machine causes no election
		Sealer:          newSealer(c.t), Clock: m.clock, Machine: m.machine, Admit: c.admit,
		Logger: slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("at", name),
		Fatal:  func(err error) { m.fatal <- err },
		Serve:  func(_ context.Context, request []byte) []byte { return append([]byte(name+":"), request...) },
		Lead: func(ctx context.Context, term uint64) {
			if m.leading.Swap(term) != 0 {
				c.t.Error("two calls of Lead overlap")
			}
			<-ctx.Done()
			m.leading.Store(0)
		},
	}
	if name == "b" { // so that every cluster is mixed
		m.cfg.LogStore = WAL
	}
	c.t.Cleanup(m.stop)
	return m
}

func (m *member) open() error {
	m.machine.now = m.machine.durable
	n, err := Open(patient(m.t), m.cfg)
	if err == nil {
		m.Node = n
	}
	return err
}

// start opens the member, on a new port each time, and runs it.
func (m *member) start() *member {
	m.t.Helper()
	must(m.t, m.open())
	must(m.t, m.Start())
	return m
}

func (m *member) stop() {
	if m.Node != nil {
		must(m.t, m.Close())
	}
}

func (m *member) awaitFatal() error {
	m.t.Helper()
	select {
	case err := <-m.fatal:
		return err
	case <-time.After(patience):
		m.t.Fatal("Fatal was not called")
		return nil
	}
}

func (m *member) view(of *member) Member {
	for _, seen := range m.Members() {
		if seen.ID == of.ID() {
			return seen
		}
	}
	return Member{}
}

func (c *cluster) found() *member {
	c.t.Helper()
	return leaderOf(c.t, c.prepare("a", "").start())
}

func (c *cluster) join(name string, via *member) *member {
	c.t.Helper()
	m := c.prepare(name, c.invite(via)).start()
	eventually(c.t, name+" votes", func() bool { return m.view(m).Voter && m.committedRoster().Index == m.roster.get().Index })
	return m
}

// three returns a cluster of three voters, the leader first.
func (c *cluster) three() (a, b, d *member) {
	c.t.Helper()
	a = c.found()
	b, d = c.join("b", a), c.join("c", a)
	must(c.t, a.Transfer(patient(c.t), a.ID()))
	must(c.t, b.Confirm(patient(c.t)))
	eventually(c.t, "b knows c", func() bool { return b.view(d).Voter })
	return leaderOf(c.t, a), b, d
}

func leaderOf(t *testing.T, members ...*member) (leader *member) {
	t.Helper()
	eventually(t, "one of them leads", func() bool {
		i := slices.IndexFunc(members, func(m *member) bool { return m.leading.Load() != 0 })
		if i >= 0 {
			leader = members[i]
		}
		return i >= 0
	})
	return leader
}

// write commits entries through whichever of the members leads.
func write(t *testing.T, entries []string, members ...*member) {
	t.Helper()
	for _, entry := range entries {
		eventually(t, "an entry is committed", func() bool {
			err := leaderOf(t, members...).Propose(patient(t), []byte(entry))
			if !errors.Is(err, ErrNotApplied) {
				must(t, err)
			}
			return err == nil
		})
	}
}

func numbered(count, bytes int) (entries []string) {
	for i := range count {
		entries = append(entries, fmt.Sprintf("%0*d", bytes, i))
	}
	return entries
}

// wantEntries checks a confirmed read on each member.
func wantEntries(t *testing.T, want []string, members ...*member) {
	t.Helper()
	for _, m := range members {
		must(t, m.Confirm(patient(t)))
		if got := m.machine.state().Entries; !slices.Equal(got, want) {
			t.Fatalf("%s has %d entries %.20q, want %d %.20q", m.cfg.Name, len(got), got, len(want), want)
		}
	}
}
