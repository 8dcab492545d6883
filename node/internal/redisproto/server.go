package redisproto

import (
	"sync/atomic"

	"folkmoot/node/internal/op"
)

// Databases is how many numbered sets of Redis keys there are.
const Databases = 16

// Database checks the number of a database, with Redis's errors.
func Database(n int64) (int, error) {
	switch {
	case n != int64(int32(n)):
		return 0, op.Invalid("value is out of range, value must between -2147483648 and 2147483647")
	case n < 0 || n >= Databases:
		return 0, op.Invalid("DB index is out of range")
	}
	return int(n), nil
}

// Version is the version of Redis whose behaviour clients may assume.
const Version = "8.4.0"

// Clients is what a member's Redis door counts, for INFO.
type Clients struct {
	Port       atomic.Int64
	Connected  atomic.Int64
	Waiting    atomic.Int64 // in a call that may block
	Subscribed atomic.Int64
	Tracking   atomic.Int64

	// These count from the member's start, or from CONFIG RESETSTAT.
	Accepted atomic.Int64
	Rejected atomic.Int64 // at the connection limit
	Commands atomic.Int64
}

// ClientCounts are the counts of each member.
var ClientCounts op.PerMember[Clients]
