package sentinel

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/pubsub"
	"folkmoot/node/internal/retry"
)

const (
	watchEvery      = 250 * time.Millisecond
	watchAloneEvery = 500 * time.Millisecond

	// These bound the service names that are kept for each identity, besides serviceNames.
	maxServices     = 16
	maxServiceBytes = 128
)

// uses is what a member knows of the addresses and service names that Sentinel clients use.
type uses struct {
	sync.Mutex
	addresses []string // that clients may have been given, here or elsewhere, and have not been told to leave
	// services are the names that each author has lately asked for. Any name is answered, and a client heeds only its own.
	services map[string][]string
}

var inUse = op.PerMember[uses]{New: func() *uses { return &uses{services: map[string][]string{}} }}

// noteUse notes what a client has asked for, and is told. It leaves out a name
// with a space, which would put words of its own where clients read the new address.
func noteUse(tx *op.Tx, service, address string) {
	u, author := inUse.Of(tx.Member()), op.Author(tx.Caller.Name)
	u.Lock()
	defer u.Unlock()
	u.addAddress(address)
	unfit := func(r rune) bool { return r <= ' ' }
	if service == "" || len(service) > maxServiceBytes || strings.ContainsFunc(service, unfit) || slices.Contains(serviceNames, service) {
		return
	}
	names := append(slices.DeleteFunc(u.services[author], func(other string) bool { return other == service }), service)
	u.services[author] = names[max(len(names)-maxServices, 0):]
}

func (u *uses) addAddress(address string) {
	if address != "" && !slices.Contains(u.addresses, address) {
		u.addresses = append(u.addresses, address)
	}
}

// Watch tells this member's subscribers to +switch-master of each member that is lost, until ctx ends.
// A client may be using any member, so that is not only the leader. look runs a read of the server's own.
func Watch(ctx context.Context, look func(func(*op.Tx)) error) {
	for pace := watchEvery; retry.Tick(ctx, pace); {
		_ = look(func(tx *op.Tx) { // if it fails, the next try sees the same losses
			announceLosses(tx)
			if pace = watchEvery; len(cluster.Raft(tx.Member()).Members()) == 1 {
				pace = watchAloneEvery
			}
		})
	}
}

// announceLosses waits for a leader with a majority, so that a member which is cut off draws no client to itself.
func announceLosses(tx *op.Tx) {
	v, u := look(tx), inUse.Of(tx.Member())
	u.Lock()
	defer u.Unlock()
	var usable []string
	for _, m := range v.members {
		if m.Reachable && !m.Stalled {
			usable = append(usable, m.Redis)
			u.addAddress(m.Redis)
		}
	}
	if !v.led || v.reachableVoters < v.quorum() || !slices.Contains(usable, v.master.Redis) {
		return
	}
	for _, address := range u.addresses {
		if !slices.Contains(usable, address) {
			u.announce(tx, address, v.master.Redis)
		}
	}
	u.addresses = usable
}

func (u *uses) announce(tx *op.Tx, lost, master string) {
	addresses := strings.Join(slices.Concat(hostAndPort(lost), hostAndPort(master)), " ")
	for _, name := range serviceNames {
		pubsub.Announce(tx, pubsub.SwitchMaster, name+" "+addresses, func(op.Caller) bool { return true })
	}
	for author, names := range u.services {
		for _, name := range names {
			pubsub.Announce(tx, pubsub.SwitchMaster, name+" "+addresses, func(c op.Caller) bool { return c.SameAuthor(author) })
		}
	}
}
