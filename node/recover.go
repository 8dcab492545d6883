package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"folkmoot/node/internal/custody/backup"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/format1"
	"folkmoot/node/internal/op"
	"folkmoot/replicate"
)

// recoveringFile keeps a member from serving between giving up the others and recording that it did.
const recoveringFile = "recovering"

// Survivor is what a recovery would keep, and whom it would give up.
type Survivor struct {
	Name string `json:"name"`
	// HeardAt is the time of the last entry that it holds. Later writes are lost.
	HeardAt time.Time `json:"heard_at"`
	// Of two survivors, the one with the higher Term, or else Index, has lost less.
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
	// GivenUp are the other members. Running are those of them that answer now.
	GivenUp []string `json:"given_up"`
	Running []string `json:"running"`

	names map[string]string // of GivenUp, by id
}

// Recover makes a stopped member, whose majority is gone for good, the whole of
// its cluster. It changes nothing unless confirm returns nil, and refuses while
// a majority is within reach. A member that turns out to have been removed destroys its keys.
// Of cfg it uses DataDir, KeyFile, Clock and Logger.
func Recover(ctx context.Context, cfg Config, confirm func(Survivor) error) error {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return err
	}
	if err := datadir.CheckUsed(cfg.DataDir); err != nil {
		return err
	}
	var self replicate.Member
	var survivor Survivor
	err = withStopped(cfg, nil, func(s stopped) error {
		if self, survivor, err = s.survey(ctx); err != nil {
			return err
		}
		self.Name, self.Address = cmp.Or(self.Name, cfg.Name), cmp.Or(self.Address, unusedAddress) // a removed member has no seat
		survivor.Name = self.Name
		if err := confirm(survivor); err != nil {
			return err
		}
		if s.older { // This also finds damage, which must come before the others are given up.
			if err := format1.ConvertFile(s.dir.Path(datadir.StoreFile), s.dir.Keyring); err != nil {
				return err
			}
		}
		if err := s.dir.Write(recoveringFile, op.Encode(survivor.names)); err != nil {
			return err
		}
		return s.raft.StandAlone(self.Name, self.Address)
	})
	if err != nil {
		return err
	}
	return runAlone(ctx, cfg, self, func(n *Node) error {
		if _, err := op.DoOne(ctx, n.engine, op.Server, backup.Recovering(survivor.Name, survivor.names)); err != nil {
			return err
		}
		return n.dir.Remove(recoveringFile)
	})
}

func (s stopped) survey(ctx context.Context) (self replicate.Member, survivor Survivor, err error) {
	self, others, err := s.members(ctx)
	if err != nil {
		return self, survivor, err
	}
	survivor = Survivor{GivenUp: []string{}, Running: []string{}, names: map[string]string{}}
	survivor.Index, survivor.Term = s.raft.End()
	if survivor.HeardAt, err = s.heardAt(); err != nil {
		return self, survivor, err
	}
	if names, err := os.ReadFile(s.dir.Path(recoveringFile)); err == nil && len(others) == 0 {
		// An attempt was cut short. The last release wrote only names, which the trail then goes without.
		_ = json.Unmarshal(names, &survivor.names)
		survivor.GivenUp = append(survivor.GivenUp, slices.Sorted(maps.Values(survivor.names))...)
		return self, survivor, nil
	}
	for _, m := range others {
		survivor.names[m.ID] = m.Name
		if survivor.GivenUp = append(survivor.GivenUp, m.Name); m.Reachable {
			survivor.Running = append(survivor.Running, m.Name)
		}
	}
	if len(survivor.Running) > 0 {
		if err := s.raft.Retire(ctx, s.dir.Retire); err != nil {
			return self, survivor, err
		}
	}
	if self.Reachable = true; hasMajority(append(others, self)) {
		err = errors.New("this member has a majority within reach, so there is nothing to recover; start it with `folkmoot serve`, and drop any lost member with `folkmoot cluster remove`")
	}
	return self, survivor, err
}

func hasMajority(members []replicate.Member) bool {
	lead := 0
	for _, m := range members {
		if m.Voter && m.Reachable {
			lead++
		} else if m.Voter {
			lead--
		}
	}
	return lead > 0
}

func (n *Node) checkRecovered(context.Context) error {
	if _, err := os.Stat(n.dir.Path(recoveringFile)); err == nil {
		return fmt.Errorf("the recovery of %s was cut short; run `folkmoot recover` again", n.cfg.DataDir)
	}
	return nil
}
