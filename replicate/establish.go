package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
)

// establish makes the directory a member of a cluster, or checks that it is
// one. Every step can be repeated after a crash.
func (n *Node) establish(ctx context.Context) (err error) {
	if n.self, err = loadIdentity(n.cfg.Dir, n.cfg.Sealer); err != nil {
		return err
	}
	if n.self == nil {
		if n.log.lastIndex() > 0 || n.fsm.applied.Load() > 0 {
			return damaged(n.cfg.Dir, errors.New("it holds data but no member file"))
		}
		if n.self, err = newIdentity(); err != nil {
			return err
		}
		// Saved before anything can fail, so that a directory that was meant
		// to join never founds a cluster of its own.
		if n.cfg.Invite != "" {
			if err := n.self.save(n.cfg.Dir, n.cfg.Sealer); err != nil {
				return err
			}
		} else {
			n.self.Founder = true
		}
	}
	if n.self.Replacement != nil {
		return damaged(n.cfg.Dir, errors.New("its repair is unfinished"))
	}
	if kept := cmp.Or(n.self.LogStore, n.log.store); n.cfg.LogStore != "" && n.cfg.LogStore != kept {
		return fmt.Errorf("%s was made with --log-store %s, and keeps it; drop the flag, or join or restore into an empty --data-dir", n.cfg.Dir, kept)
	}
	if err := n.listen(ctx); err != nil {
		return err
	}
	switch {
	case n.self.established():
		err = n.checkInvite()
	case n.self.Founder:
		if err = n.found(); err == nil {
			err = n.checkInvite()
		}
	case n.cfg.Invite == "":
		err = fmt.Errorf("%s has not finished joining a cluster; start again with --join and an invite from `folkmoot cluster invite`, or use an empty --data-dir", n.cfg.Dir)
	default:
		err = n.join(ctx)
	}
	if err != nil {
		return err
	}
	n.refreshRoster()
	if err := n.checkFiles(); err != nil {
		return damaged(n.cfg.Dir, err)
	}
	if err := n.roster.get().checkNameFree(n.ID(), n.cfg.Name); err != nil {
		return err
	}
	return n.self.certify()
}

func (n *Node) listen(ctx context.Context) (err error) {
	n.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", n.cfg.Addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is already in use; stop what listens there, or choose another --raft-addr", n.cfg.Addr)
	}
	if err != nil {
		return fmt.Errorf("cannot listen for members (%w); check --raft-addr", err)
	}
	if n.addr = n.cfg.Advertise; n.addr == "" {
		n.addr = n.listener.Addr().String()
	}
	if dialable(n.addr) {
		return nil
	}
	if n.cfg.Advertise == "" {
		return fmt.Errorf("--raft-addr %q listens on every interface; say where other members find this one with --raft-advertise host:port", n.cfg.Addr)
	}
	return fmt.Errorf("other members cannot dial %q; give --raft-advertise as host:port", n.addr)
}

func dialable(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || len(host) > maxNameBytes || strings.ContainsAny(host, "@/ \t\r\n") {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0 && !net.ParseIP(host).IsUnspecified()
}

// found makes a cluster of one.
func (n *Node) found() error {
	if err := n.self.createAuthority(); err != nil {
		return err
	}
	if err := n.self.save(n.cfg.Dir, n.cfg.Sealer); err != nil {
		return err
	}
	if n.log.lastIndex() == 0 {
		// What raft.BootstrapCluster writes, which refuses to finish a
		// bootstrap that a crash cut short.
		if err := n.log.SetUint64([]byte(termKey), 1); err != nil {
			return err
		}
		alone := roster{Index: 1, Seats: []seat{{ID: n.ID(), Name: n.cfg.Name, Address: n.addr, Voter: true}}}
		if err := n.log.StoreLog(alone.entry(1)); err != nil {
			return err
		}
	}
	return n.takeSeat(n.log.latestRoster())
}

// takeSeat ties the log to the identity, and records that the member is in.
func (n *Node) takeSeat(joined roster) error {
	if err := n.log.Set([]byte(ownerKey), []byte(n.ID())); err != nil {
		return err
	}
	n.self.Joined, n.self.LogStore = joined, n.log.store
	return n.self.save(n.cfg.Dir, n.cfg.Sealer)
}

func (n *Node) checkInvite() error {
	if n.cfg.Invite == "" {
		return nil
	}
	invite, err := parseInvite(n.cfg.Invite)
	if err != nil {
		return err
	}
	if !n.self.isOrWas(invite.Authority) {
		return fmt.Errorf("%s belongs to another cluster than the invite; drop --join, or use an empty --data-dir", n.cfg.Dir)
	}
	return nil
}

// checkFiles notices a file that was lost, or put back from an older copy.
func (n *Node) checkFiles() error {
	// A member that has forgotten its votes could vote twice in one term.
	if owner, err := n.log.Get([]byte(ownerKey)); err != nil || string(owner) != n.ID() {
		return errors.New(logFile + " is missing or is another member's")
	}
	applied, cut := n.fsm.applied.Load(), n.log.newestMarker()
	if applied < cut.Applied {
		return fmt.Errorf("the store ends at entry %d, but the log was cut at %d", applied, cut.Applied)
	}
	// With other voters this is a crash while taking a snapshot, and heals.
	if last := max(n.log.lastIndex(), cut.Index); applied > last && n.roster.get().soleVoter(n.ID()) {
		return fmt.Errorf("the store holds entry %d, but the log ends at %d", applied, last)
	}
	return nil
}
