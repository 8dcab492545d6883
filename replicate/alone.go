package replicate

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/raft"
)

// Stopped is the files of a member that is not running, for the work that no
// running member can do: making a cluster of one out of what there is.
type Stopped struct {
	dir     string
	sealer  Sealer
	applied uint64
	self    *identity // nil in a directory that is no member yet
	log     *logStore
}

// OpenStopped opens the files in dir. applied is what the Machine's Applied would return.
// store counts only if there is no log yet, and may be empty.
func OpenStopped(dir string, sealer Sealer, applied uint64, store LogStore) (*Stopped, error) {
	self, err := loadIdentity(dir, sealer)
	if err != nil {
		return nil, err
	}
	log, err := openLog(logOptions{dir, sealer, defaultLogBytes, store})
	if err != nil {
		return nil, err
	}
	s := &Stopped{dir, sealer, applied, self, log}
	if cut := log.newestMarker(); applied < cut.Applied {
		return nil, errors.Join(damaged(dir, fmt.Errorf("the store ends at entry %d, but the log was cut at %d", applied, cut.Applied)), s.Close())
	}
	return s, nil
}

// Close releases the files.
func (s *Stopped) Close() error { return s.log.close() }

// ID is the member's, or empty if the directory has not finished founding or joining a cluster.
func (s *Stopped) ID() string {
	if s.self == nil || !s.self.established() {
		return ""
	}
	return s.self.id
}

// Members lists the cluster as this member last knew it. Each of the others is
// dialled, and is Reachable if it answers with its own key.
func (s *Stopped) Members(ctx context.Context) ([]Member, error) {
	if err := s.self.certify(); err != nil {
		return nil, err
	}
	dialler, seats := &Node{self: s.self}, s.self.joinedOr(s.log.latestRoster()).Seats
	members := make([]Member, len(seats))
	var dials sync.WaitGroup
	for i, seat := range seats {
		members[i] = Member{ID: seat.ID, Name: seat.Name, Address: seat.Address, Voter: seat.Voter}
		if seat.ID == s.ID() {
			continue
		}
		dials.Go(func() {
			conn, err := dialler.handshake(ctx, seat.Address, callProtocol, func(state tls.ConnectionState) error {
				members[i].Reachable = peerID(state) == seat.ID
				return nil
			})
			if err == nil {
				_ = conn.Close()
			}
		})
	}
	dials.Wait()
	return members, nil
}

// End returns the index and term of the last entry that the member holds. Of
// two members, the one with the higher term, or else index, has lost less.
func (s *Stopped) End() (index, term uint64) {
	cut := s.log.newestMarker()
	index, term = cut.Index, cut.Term
	if last := s.log.lastIndex(); last > index {
		index, term = last, s.log.index.at(last).term
	}
	return max(index, s.applied), term
}

// LastUnapplied returns the newest entry for the Machine, or nil if it has applied them all.
func (s *Stopped) LastUnapplied() ([]byte, error) {
	index := s.log.lastCommand.Load()
	if index <= s.applied {
		return nil, nil
	}
	var entry raft.Log
	err := s.log.GetLog(index, &entry)
	return entry.Data, err
}

// StandAlone makes the member the whole of its cluster, so that all of its log,
// committed or not, is applied at the next start. It keeps its key: a former
// member that dials it learns that it was removed, and stops. A directory that
// has only a Machine's state becomes a new member, with an authority of its
// own. It can be repeated after a crash.
func (s *Stopped) StandAlone(name, address string) (err error) {
	if s.self == nil {
		if s.self, err = newIdentity(); err != nil {
			return err
		}
		s.self.Founder = true
		if err := s.self.createAuthority(); err != nil {
			return err
		}
	}
	end, term := s.End()
	term = max(term, s.log.promises().Term) + 1
	alone := roster{Index: end + 1, Seats: []seat{{ID: s.self.id, Name: name, Address: address, Voter: true}}}
	if err := s.log.SetUint64([]byte(termKey), term); err != nil {
		return err
	}
	if s.applied > max(s.log.lastIndex(), s.log.newestMarker().Index) {
		err = s.log.mark(marker{Index: alone.Index, Term: term, Applied: s.applied, Roster: alone}, true)
	} else {
		err = s.log.StoreLog(alone.entry(term))
	}
	if err != nil {
		return err
	}
	if err := s.log.Set([]byte(ownerKey), []byte(s.self.id)); err != nil {
		return err
	}
	s.self.Joined, s.self.Known, s.self.Replacement, s.self.LogStore = alone, alone, nil, s.log.store
	return s.self.save(s.dir, s.sealer)
}
