package share

import (
	"container/list"
	"crypto/tls"
	"net"
	"sync"

	"folkmoot/node/internal/op"
)

// MaxStanding is how many connections past a door's limit are kept while they say who they are.
const MaxStanding = 128

// Seats are the connections that one door allows. One that arrives when all are
// taken stands, and may claim a seat from an identity that holds more than its own.
type Seats struct {
	limit int

	mu       sync.Mutex
	taken    int
	byOwner  map[string]*list.List // of *Seat, the newest last; "" has those with no token
	standing list.List
}

// NewSeats makes that many seats.
func NewSeats(limit int) *Seats { return &Seats{limit: limit, byOwner: map[string]*list.List{}} }

// Seat is one connection's place.
type Seat struct {
	seats *Seats
	evict func()

	// The seats' lock guards these.
	owner  string
	seated bool
	place  *list.Element // nil once it has left
}

// Enter places a new connection. evict is called at most once, in a goroutine of its own, and must end it.
// The longest standing makes way, so that connections that say nothing cannot keep out one that is prompt.
func (s *Seats) Enter(evict func()) *Seat {
	s.mu.Lock()
	defer s.mu.Unlock()
	seat := &Seat{seats: s, evict: evict}
	if s.taken < s.limit {
		seat.sit("")
		return seat
	}
	if s.standing.Len() == MaxStanding {
		s.standing.Front().Value.(*Seat).displace()
	}
	seat.place = s.standing.PushBack(seat)
	return seat
}

// Seated reports whether the connection is within the limit.
func (seat *Seat) Seated() bool {
	seat.seats.mu.Lock()
	defer seat.seats.mu.Unlock()
	return seat.seated
}

// Claim says whose the connection is, and reports whether it now has a seat.
func (seat *Seat) Claim(name string) bool {
	s, owner := seat.seats, op.Author(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case seat.place == nil:
		return false
	case seat.seated && seat.owner == owner:
		return true
	case !seat.seated && s.taken >= s.limit && !s.takeFromLargest(owner):
		return false
	}
	seat.leave()
	seat.sit(owner)
	return true
}

// takeFromLargest frees a seat only where that makes the shares more even, so two identities never take turns to evict each other.
func (s *Seats) takeFromLargest(claimant string) bool {
	most := 1
	if own := s.byOwner[claimant]; own != nil {
		most += own.Len()
	}
	var largest *list.List
	for _, seats := range s.byOwner {
		if seats.Len() > most {
			largest, most = seats, seats.Len()
		}
	}
	if largest != nil {
		largest.Front().Value.(*Seat).displace() // the newest may be about to sign in
	}
	return largest != nil
}

// Leave gives the place up. It is safe to repeat.
func (seat *Seat) Leave() {
	seat.seats.mu.Lock()
	defer seat.seats.mu.Unlock()
	seat.leave()
}

func (seat *Seat) sit(owner string) {
	s := seat.seats
	if s.byOwner[owner] == nil {
		s.byOwner[owner] = list.New()
	}
	seat.owner, seat.seated, seat.place = owner, true, s.byOwner[owner].PushBack(seat)
	s.taken++
}

func (seat *Seat) leave() {
	switch s := seat.seats; {
	case seat.seated:
		own := s.byOwner[seat.owner]
		if own.Remove(seat.place); own.Len() == 0 {
			delete(s.byOwner, seat.owner)
		}
		s.taken--
	case seat.place != nil:
		s.standing.Remove(seat.place)
	}
	seat.seated, seat.place = false, nil
}

func (seat *Seat) displace() {
	seat.leave()
	go seat.evict()
}

// Cut closes a connection without waiting to send TLS's closing message.
func Cut(socket net.Conn) {
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	_ = socket.Close() // nothing is left to do with it
}
