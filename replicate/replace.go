package replicate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// This file is the cluster's side of a Repair.

// Repairing ends the name of a replacement while the damaged member is still in the roster.
// Raft changes one member at a time. The replacement is added before the old id is removed,
// so that the roster always has one of the two, and an operator can remove it.
const Repairing = " (repairing)"

func (s seat) isReplacement() bool { return !s.Voter && strings.HasSuffix(s.Name, Repairing) }

func (r roster) replacementFor(old seat) (seat, bool) {
	if i := slices.IndexFunc(r.Seats, func(s seat) bool { return s.isReplacement() && s.Name == old.Name+Repairing }); i >= 0 {
		return r.Seats[i], true
	}
	return seat{}, false
}

// repairRequest with no Replacement only asks whether the member could be replaced.
type repairRequest struct {
	Replacement string `cbor:"Heir"`
	Address     string
}

type repairReply struct {
	Trouble string
	Seated  bool // the caller is still a member
}

// serveRepair answers a damaged member, whose handshake has proved that id is its own.
func (n *Node) serveRepair(ctx context.Context, id string, request repairRequest) repairReply {
	seated, err := n.seatReplacement(ctx, id, request)
	if err != nil {
		return repairReply{Seated: seated, Trouble: oneLine(err)}
	}
	return repairReply{Seated: seated}
}

func (n *Node) seatReplacement(ctx context.Context, id string, request repairRequest) (seated bool, err error) {
	soon, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	if err := n.Confirm(soon); err != nil {
		return false, err
	}
	if request.Replacement != "" && (len(request.Replacement) != 2*idBytes || !dialable(request.Address)) {
		return false, errors.New("the request is malformed")
	}
	after, err := n.requestChange(ctx, change{Kind: replaceMember, Old: id})
	old, seated := after.find(id)
	if err != nil || !seated || request.Replacement == "" {
		return seated, err
	}
	if n.cfg.Replacing != nil {
		if err := n.cfg.Replacing(ctx, id, old.Name); err != nil {
			return true, err
		}
	}
	after, err = n.requestChange(ctx, change{Kind: replaceMember, Old: id, Seat: seat{ID: request.Replacement, Address: request.Address}})
	return after.has(id), err
}

// replace, on the leader, gives the seat of a member that is still in the roster to its replacement.
func (n *Node) replace(ctx context.Context, id string, replacement seat) (roster, error) {
	current := n.roster.get()
	old, found := current.find(id)
	if !found {
		return current, n.barrier(ctx) // Its removal may not be committed yet.
	}
	if err := n.checkCanSpare(ctx, current, old); err != nil {
		return roster{}, err
	}
	if n.reachable(id) {
		return roster{}, refusal(fmt.Sprintf("%s is running, so this is a copy of its directory", old.Name))
	}
	if replacement.ID == "" {
		return current, nil
	}
	pending, waiting := current.replacementFor(old)
	var err error
	switch {
	case waiting && pending.ID == replacement.ID:
	case waiting:
		return roster{}, n.dismiss(ctx, current, pending)
	case current.has(replacement.ID):
		return roster{}, refusal("the replacement is a member already")
	default:
		replacement.Name, replacement.Voter = old.Name+Repairing, false
		if _, err = n.writeSeat(ctx, current, replacement); err != nil {
			return roster{}, err
		}
		if current = n.roster.get(); !current.has(id) || !current.has(replacement.ID) {
			return roster{}, errRosterChanged
		}
	}
	n.cfg.Logger.Warn("replacing a damaged member, which will be sent all data again", "member", old.Name)
	return n.unseat(ctx, current, id)
}

var errRosterChanged = errors.New("the members have changed")

// dismiss removes the replacement of an unfinished repair. Its error makes the caller send the change again.
func (n *Node) dismiss(ctx context.Context, current roster, pending seat) error {
	if _, err := n.unseat(ctx, current, pending.ID); err != nil {
		return err
	}
	return errRosterChanged
}

func (n *Node) unseat(ctx context.Context, current roster, id string) (roster, error) {
	return n.reconfigure(ctx, func(r *raft.Raft) raft.Future {
		return r.RemoveServer(raft.ServerID(id), current.Index, enqueueTimeout)
	})
}
