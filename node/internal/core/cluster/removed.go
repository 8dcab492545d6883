package cluster

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
)

// removal is kept for good. It is stored before Raft is asked, which may refuse, so it counts only once the member has no seat.
type removal struct {
	Name string    `json:"name"`
	At   time.Time `json:"at"`
	// Destroyed is set once the member has confirmed that its keys are gone.
	Destroyed bool `json:"destroyed"`
	// Reissued is set once the cluster's keys that it had have been replaced.
	Reissued bool `json:"reissued"`
	// GivenUp is set by a recovery. The member is then never told to destroy anything, since it may have what the survivor lost.
	GivenUp bool `json:"given_up"`
	// Token is the one in its admin.token, if it had that file.
	Token identity.TokenHash `json:"token"`
}

var (
	removals = table.New[removal]("cluster.removed") // by member id
	// adminTokens has, under each member's id, the token in its admin.token, or nothing.
	adminTokens = table.New[string]("cluster.token")
)

func noteRemoval(tx *op.Tx, id, name string, givenUp bool) {
	token, _ := adminTokens.Get(tx, id)
	removals.Put(tx, id, removal{Name: name, At: tx.Time(), GivenUp: givenUp, Token: identity.TokenHash(token)})
}

// GiveUp records the members that a recovery has left behind, whose names it takes by id.
func GiveUp(tx *op.Tx, members map[string]string) {
	for id, r := range removals.Scan(tx, table.All) { // the survivor may have missed that one of these was refused
		r.GivenUp = true
		removals.Put(tx, id, r)
	}
	for id, name := range members {
		noteRemoval(tx, id, name, true)
	}
}

// unconfirmed yields the former members that may still have their data and keys.
func unconfirmed(tx *op.Tx) iter.Seq2[string, removal] {
	return func(yield func(string, removal) bool) {
		seated := Raft(tx.Member()).Members()
		for id, r := range removals.Scan(tx, table.All) {
			if !r.Destroyed && !hasSeat(seated, id) && !yield(id, r) {
				return
			}
		}
	}
}

func hasSeat(members []replicate.Member, id string) bool {
	return slices.ContainsFunc(members, func(m replicate.Member) bool { return m.ID == id })
}

// Unreached is a removed member that never confirmed that it destroyed its keys.
type Unreached struct {
	Name      string    `json:"name"`
	ID        string    `json:"id"`
	RemovedAt time.Time `json:"removed_at"`
}

// UnreachedMembers lists them, the earliest first. A reissue does not shorten the list, since their disks keep the data.
func UnreachedMembers(tx *op.Tx) (members []Unreached) {
	for id, r := range unconfirmed(tx) {
		members = append(members, Unreached{r.Name, id, r.At})
	}
	slices.SortStableFunc(members, func(a, b Unreached) int { return a.RemovedAt.Compare(b.RemovedAt) })
	return members
}

// Owed says what power removed members still have, each as the cause, a semicolon and the way forward.
func Owed(tx *op.Tx) (owed []string) {
	for _, r := range unconfirmed(tx) {
		if !r.Reissued {
			owed = append(owed, reissueOwed(r.Name))
		} else if owner, works := r.Token.Owner(tx); works {
			owed = append(owed, tokenOwed(r.Name, owner))
		}
	}
	return owed
}

func reissueOwed(name string) string {
	return fmt.Sprintf("a reissue is owed, since %s was removed and has not confirmed that it destroyed its keys; "+
		"start it once where it can reach the others, or run `folkmoot cluster reissue`", name)
}

func tokenOwed(name, owner string) string {
	return fmt.Sprintf("the token of %s still works, and is in admin.token on the removed member %s; "+
		"replace it with `folkmoot identity rotate %[1]s`", owner, name)
}

// Dismissed reports whether a steward has asked to remove the member with this id.
func Dismissed(tx *op.Tx, id string) bool {
	r, found := removals.Get(tx, id)
	return found && !r.GivenUp
}

// Retired records that a removed member has destroyed its keys.
func Retired(ctx context.Context, path op.Path, id string) error {
	_, err := op.DoOne(ctx, path, op.Server, op.NewCall(retiredOp, retiring{id}))
	return err
}

type retiring struct {
	ID string `json:"id"`
}

var retiredOp = op.Write(op.Spec{Name: "cluster.retired", Internal: true, WhenFull: true}, func(tx *op.Tx, in retiring) (op.None, error) {
	r, found := removals.Get(tx, in.ID)
	if !found {
		return op.None{}, op.NotFound("no member with that id was removed")
	}
	tx.About("member", r.Name)
	r.Destroyed = true
	removals.Put(tx, in.ID, r)
	tx.Emit(keysTopic, nil)
	return op.None{}, nil
})
