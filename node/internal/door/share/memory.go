// Package share divides what clients compete for, memory and connections, among
// identities. When either runs out, whoever holds the most gives some up.
package share

import (
	"cmp"
	"sync"
	"sync/atomic"

	"folkmoot/node/internal/op"
)

// Grain is the unit in which memory is counted. A client that holds less takes no lock, and is never evicted.
const Grain = 16 << 10

// ErrMemory is what an evicted client is told, where it still can be.
var ErrMemory = op.Unavailable("this member's memory for clients is used up, and your identity holds the most; send less at once, read your replies, or raise --client-memory")

var memories op.PerMember[Memory]

// Memory bounds what all of a member's clients make it hold: requests that are
// arriving or running, transactions, and replies that have not been read.
type Memory struct {
	mu      sync.Mutex
	limit   int64
	held    int64
	leaving int64 // the part of held that evicted accounts have yet to give back
	evicted uint64
	owners  map[string]*owner
}

type owner struct {
	held     int64
	accounts map[*Account]struct{} // that hold some
}

// MemoryOf returns the member's memory for clients, which every door shares.
func MemoryOf(member *op.Member) *Memory {
	m := memories.Of(member)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = cmp.Or(m.limit, 4*int64(member.Limits.ReplyBytes()))
	return m
}

// SetLimit replaces the default limit, unless bytes is zero.
func (m *Memory) SetLimit(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = cmp.Or(bytes, m.limit)
}

// Figures returns the bytes that are held and may be, and how many clients have been evicted.
func (m *Memory) Figures() (held, limit int64, evicted uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.held, m.limit, m.evicted
}

// Account is what one connection or request holds. Any goroutine may use it.
type Account struct {
	memory  *Memory
	evict   func()
	bytes   atomic.Int64
	evicted atomic.Bool

	// The memory's lock guards these.
	owner   string
	counted int64
	closed  bool
}

// Open starts an account for a caller who has no token yet. evict is called at most
// once, in a goroutine of its own, and must see to it that the account is soon closed.
func (m *Memory) Open(evict func()) *Account { return &Account{memory: m, evict: evict} }

// Evicted reports whether the account's holder must give up all that it holds.
func (a *Account) Evicted() bool { return a.evicted.Load() }

// Add counts more bytes, or fewer. Counting more may evict any account, this one too.
func (a *Account) Add(bytes int) {
	if bytes == 0 {
		return
	}
	if now := a.bytes.Add(int64(bytes)); now/Grain == (now-int64(bytes))/Grain {
		return
	}
	m := a.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	if !a.closed {
		if m.count(a, max(a.bytes.Load(), 0)/Grain*Grain); bytes > 0 {
			m.makeRoom(a)
		}
	}
}

// Own gives the account to an identity. Those that it has spawned share with it.
func (a *Account) Own(name string) {
	m := a.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	counted := a.counted
	m.count(a, 0)
	a.owner = op.Author(name)
	m.count(a, counted)
}

// Close gives back all that is counted.
func (a *Account) Close() {
	a.memory.mu.Lock()
	defer a.memory.mu.Unlock()
	a.memory.count(a, 0)
	a.closed = true
}

func (m *Memory) count(a *Account, bytes int64) {
	more := bytes - a.counted
	if more == 0 {
		return
	}
	if m.owners == nil {
		m.owners = map[string]*owner{}
	}
	o := m.owners[a.owner]
	if o == nil {
		o = &owner{accounts: map[*Account]struct{}{}}
		m.owners[a.owner] = o
	}
	a.counted, o.held, m.held = bytes, o.held+more, m.held+more
	if a.Evicted() {
		m.leaving += more
	}
	if o.accounts[a] = struct{}{}; bytes == 0 {
		delete(o.accounts, a)
	}
	if o.held == 0 {
		delete(m.owners, a.owner)
	}
}

func (m *Memory) makeRoom(grown *Account) {
	for m.held-m.leaving > m.limit {
		m.evict(m.largest(grown))
	}
	// An evicted client may be slow to let go, as when its write is queued. Others must not fill its place meanwhile.
	if o := m.owners[grown.owner]; m.held > m.limit+m.limit/4 && o != nil && o.held > m.limit/int64(len(m.owners)+1) {
		m.evict(grown)
	}
}

// largest returns the largest account that is not yet evicted, of the owner that holds the most and has one.
func (m *Memory) largest(grown *Account) (found *Account) {
	var most int64
	for _, o := range m.owners {
		if o.held <= most {
			continue
		}
		var own *Account
		for a := range o.accounts {
			if !a.Evicted() && (own == nil || a.counted > own.counted || a.counted == own.counted && a == grown) {
				own = a
			}
		}
		if own != nil {
			found, most = own, o.held
		}
	}
	return found
}

func (m *Memory) evict(a *Account) {
	if !a.evicted.Swap(true) {
		m.leaving += a.counted
		m.evicted++
		go a.evict()
	}
}

// Part is one of the things that an account holds, for one goroutine at a time.
type Part struct {
	Account *Account
	bytes   int
}

// Set says how large the part is now.
func (p *Part) Set(bytes int) {
	p.Account.Add(bytes - p.bytes)
	p.bytes = bytes
}

// Bytes returns what was last set.
func (p *Part) Bytes() int { return p.bytes }
