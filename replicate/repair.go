package replicate

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"folkmoot/ttlstore/durable"
)

// ErrAlone means that a damaged member has nobody to be repaired from.
var ErrAlone = errors.New("there is no other member to repair it from")

// Repair makes one attempt to replace a damaged member with an empty one under a
// new id, so that no vote or entry that it has forgotten is ever counted on.
//
// Its files stay as they are until a majority, without it, has committed the
// change, and so is known to hold every committed entry. Then Repair calls discard,
// which must durably empty the Machine, and empties the log. Open follows as for
// a member that has just joined.
//
// The error is ErrAlone, ErrRemoved, or one that a later attempt may get past.
// Once an attempt may have had an effect, Open reports ErrDamaged until one
// succeeds. Of cfg it uses Dir, Name, Addr, Advertise and Sealer.
func Repair(ctx context.Context, cfg Config, discard func() error) (err error) {
	old := &Node{cfg: cfg}
	if old.self, err = loadIdentity(cfg.Dir, cfg.Sealer); err != nil && !errors.Is(err, ErrDamaged) {
		return err
	} else if err != nil || old.self == nil || !old.self.established() {
		return fmt.Errorf("%w, since it cannot show which cluster it belongs to", ErrAlone)
	}
	cluster := invite{Authority: fingerprint(old.self.Authority), Addresses: old.self.othersAddresses(), known: old.self.joinedOr(old.self.Known)}
	if len(cluster.Addresses) == 0 {
		return ErrAlone
	}
	if err := errors.Join(checkName(cfg.Name), old.self.certify()); err != nil {
		return err
	}
	err = old.listen(ctx)
	if old.listener != nil {
		_ = old.listener.Close() // Only its address is needed.
	}
	if err != nil {
		return err
	}
	var failure error
	for _, address := range cluster.Addresses {
		replacement, err := old.obtainReplacement(ctx, address, cluster)
		switch {
		case err == nil:
			return replacement.startAfresh(cfg, discard)
		case errors.Is(err, ErrRemoved):
			return err
		}
		failure = cmp.Or(failure, fmt.Errorf("%s: %w", address, err))
	}
	return failure
}

func (i *identity) othersAddresses() (addresses []string) {
	for _, s := range i.joinedOr(i.Known).Seats {
		if s.ID != i.id && !s.isReplacement() && !slices.Contains(addresses, s.Address) {
			addresses = append(addresses, s.Address)
		}
	}
	return addresses
}

// obtainReplacement has the cluster replace this member, and returns the new identity.
func (n *Node) obtainReplacement(ctx context.Context, address string, cluster invite) (replacement *identity, err error) {
	if n.self.Replacement == nil {
		if seated, err := n.requestRepair(ctx, address, cluster, ""); err != nil {
			return nil, err
		} else if !seated {
			return nil, errRemoved
		}
		if _, n.self.Replacement, err = newKey(); err != nil {
			return nil, err
		}
	}
	if err := n.self.save(n.cfg.Dir, n.cfg.Sealer); err != nil {
		return nil, err
	}
	replacement = &identity{Key: n.self.Replacement, LogStore: n.self.LogStore}
	if err := replacement.parseKey(); err != nil {
		return nil, err
	}
	if err := replacement.certify(); err != nil {
		return nil, err
	}
	if _, err := n.requestRepair(ctx, address, cluster, replacement.id); err != nil {
		return nil, err
	}
	// The old id has left the roster. The new one is in it and needs no invite, unless an operator has removed either.
	reply, err := (&Node{cfg: n.cfg, self: replacement, addr: n.addr}).requestSeat(ctx, address, cluster)
	switch {
	case err != nil:
		return nil, err
	case reply.Stranger:
		return nil, errRemoved
	case reply.Refusal+reply.Trouble != "":
		return nil, errors.New(reply.Refusal + reply.Trouble)
	}
	replacement.trust, replacement.Joined = reply.trust, reply.Roster
	return replacement, nil
}

func (n *Node) requestRepair(ctx context.Context, address string, cluster invite, replacement string) (seated bool, err error) {
	var reply repairReply
	if err := n.exchange(ctx, address, repairProtocol, cluster.verify, repairRequest{replacement, n.addr}, &reply); err != nil {
		return false, err
	}
	if reply.Trouble != "" {
		return false, errors.New(reply.Trouble)
	}
	return reply.Seated, nil
}

// exchange sends one request to whoever is at address, if verify accepts them.
func (n *Node) exchange(ctx context.Context, address, protocol string, verify func(tls.ConnectionState) error, request, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout+2*handshakeTimeout)
	defer cancel()
	conn, err := n.handshake(ctx, address, protocol, verify)
	if err != nil {
		return err
	}
	// Runs on return at the latest.
	context.AfterFunc(ctx, func() { _ = conn.NetConn().Close() })
	if err := cbor.NewEncoder(conn).Encode(request); err != nil {
		return err
	}
	return cbor.NewDecoder(io.LimitReader(conn, maxReplyBytes)).Decode(reply)
}

// startAfresh saves the identity last, so that a crash leads to another Repair.
func (i *identity) startAfresh(cfg Config, discard func() error) error {
	if err := discard(); err != nil {
		return err
	}
	for _, name := range []string{witnessFile, logFile} {
		if err := os.RemoveAll(filepath.Join(cfg.Dir, name)); err != nil {
			return err
		}
	}
	log, err := openLog(logOptions{cfg.Dir, cfg.Sealer, defaultLogBytes, i.LogStore})
	if err != nil {
		return err
	}
	if err := errors.Join(log.Set([]byte(ownerKey), []byte(i.id)), log.close(), durable.SyncDir(cfg.Dir)); err != nil {
		return err
	}
	return i.save(cfg.Dir, cfg.Sealer)
}

// rememberRoster keeps the others' addresses outside the log, for a Repair to find.
func (n *Node) rememberRoster() {
	for {
		current, changed := n.roster.watch()
		var retry <-chan time.Time
		if n.saveSelf(current, false) != nil {
			retry = time.After(time.Second)
		}
		select {
		case <-changed:
		case <-retry:
		case <-n.life.Done():
			_ = n.saveSelf(n.roster.get(), false) // If this fails, the older roster may still serve a Repair.
			return
		}
	}
}

func (n *Node) saveSelf(known roster, always bool) error {
	n.selfMu.Lock()
	defer n.selfMu.Unlock()
	before := n.self.Known
	if !always && (slices.Equal(before.Seats, known.Seats) || len(before.Seats) < 2 && len(known.Seats) < 2) {
		return nil
	}
	n.self.Known = known
	err := n.self.save(n.cfg.Dir, n.cfg.Sealer)
	if err != nil {
		n.self.Known = before
	}
	return err
}
