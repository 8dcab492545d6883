// Package forward sends the audit trail to a syslog receiver, over TLS.
//
// One member sends for the cluster, from a replicated position. Syslog has no acknowledgements, so the position
// moves only on the evidence that Worker.session describes. After any doubt, records are sent again.
package forward

import (
	"slices"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
)

// Feature is the server's own writes for forwarding.
var Feature = op.Feature{Rows: []*op.Row{offerOp, confirmOp}}

var (
	// offers has the URL of each member that was started with a receiver, by the member's name.
	offers = table.New[string]("audit.forwarder")
	// positions has the seq of the last confirmed record as its one record.
	positions = table.New[uint64]("audit.forwarded")

	// troubles has why a member's last attempt to send failed, if it did.
	troubles op.PerMember[atomic.Pointer[string]]
)

func position(tx *op.Tx) uint64 {
	seq, _ := positions.Peek(tx, "")
	return seq
}

// offer is a member's receiver. One with no URL withdraws the member's offer.
type offer struct {
	Member string `json:"member"`
	URL    string `json:"url"`
}

// offerOp is audited, so the trail shows where it was sent, and when that stopped.
var offerOp = op.ServerWrite("audit.forward", func(tx *op.Tx, in offer) (op.None, error) {
	tx.About("member", in.Member)
	if in.URL == "" {
		offers.Delete(tx, in.Member)
		tx.Explain("", "it no longer forwards the trail")
		return op.None{}, nil
	}
	offers.Put(tx, in.Member, in.URL)
	tx.Explain("", "it forwards the trail to "+in.URL)
	return op.None{}, nil
})

// confirmOp names no resource, and so is not audited: its record would have to be sent and confirmed in turn, for ever.
var confirmOp = op.ServerWrite("audit.confirm", func(tx *op.Tx, seq uint64) (op.None, error) {
	if seq > position(tx) {
		positions.Put(tx, "", seq)
	}
	return op.None{}, nil
})

func init() {
	audit.GuardPrunes(func(tx *op.Tx, last uint64) error {
		if s := StatusOf(tx); s.On() && last > s.Confirmed {
			return op.Precondition("the syslog receiver is not yet known to have record %d, so it must stay; "+
				"try again in 15 s, or with an earlier --before, and see `folkmoot doctor` if it lasts", s.Confirmed+1)
		}
		return nil
	})
}

// Status is how the cluster's forwarding stands, as one member sees it.
type Status struct {
	// Receivers are the URLs that members have. There should be one.
	Receivers []string
	// Sender is the leader if that has a receiver, and otherwise the first member in reach that has one. It is empty if there is none.
	Sender string
	// Confirmed is the seq of the last record that need not be sent again, and Waiting counts those after it.
	Confirmed, Waiting uint64
	// Trouble says why this member cannot send, or is empty.
	Trouble string
}

// StatusOf returns the status. The offer of a member that has left does not count.
func StatusOf(tx *op.Tx) (s Status) {
	raft := cluster.Raft(tx.Member())
	leader, _ := raft.Leader()
	var senders []replicate.Member
	for _, m := range raft.Members() {
		if url, offered := offers.Peek(tx, m.Name); offered {
			s.Receivers = append(s.Receivers, url)
			if m.Reachable && !m.Stalled {
				senders = append(senders, m)
			}
		}
	}
	slices.Sort(s.Receivers)
	s.Receivers = slices.Compact(s.Receivers)
	for _, m := range senders {
		if m.ID == leader.ID {
			s.Sender = m.Name
			break
		}
		if s.Sender == "" || m.Name < s.Sender {
			s.Sender = m.Name
		}
	}
	pruned, length := audit.Kept(tx)
	s.Confirmed = max(position(tx), pruned) // a prune passes the position only while forwarding is off
	s.Waiting = length - s.Confirmed
	if trouble := troubles.Of(tx.Member()).Load(); trouble != nil {
		s.Trouble = *trouble
	}
	return s
}

// On reports whether any member has a receiver.
func (s Status) On() bool { return len(s.Receivers) > 0 }

// Lag returns how long the oldest record that is not confirmed has waited.
func (s Status) Lag(tx *op.Tx) time.Duration {
	if s.Waiting == 0 {
		return 0
	}
	return max(0, time.UnixMilli(int64(tx.Now())).Sub(audit.CommittedAt(tx, s.Confirmed+1)))
}
