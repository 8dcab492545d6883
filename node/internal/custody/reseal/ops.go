package reseal

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Feature is the operations on keys and on the store's files.
var Feature = op.Feature{
	Rows:      []*op.Row{rotateOp, compactOp, statusOp, rewrapOp, reportOp},
	Observers: []func(*op.Member) op.Observer{watchers.Observer},
}

// compactPatience is how long store.compact waits for its figures.
const compactPatience = 10 * time.Second

type progress struct {
	Round   uint64 `json:"round" help:"0 if there has been none"`
	State   string `json:"state" choices:"pending,done"`
	Members []part `json:"members"`
}

// part has the figures of a member's latest scrub, once that answers the round.
type part struct {
	Member
	Epoch       uint32 `json:"epoch,omitempty" help:"the number of its data key"`
	BytesBefore int64  `json:"bytes_before,omitempty" help:"of its store and log"`
	BytesAfter  int64  `json:"bytes_after,omitempty"`
}

func (l ledger) progress(m *op.Member, round uint64) progress {
	out := progress{Round: round, State: "pending"}
	if round <= l.Done {
		out.State = "done"
	}
	for _, member := range cluster.Raft(m).Members() {
		switch r := l.Reports[member.ID]; {
		case r.Round >= round:
			out.Members = append(out.Members, part{Member{member.Name, true, r.At}, r.Epoch, r.BytesBefore, r.BytesAfter})
		case round > l.Done: // one that joined after the round was done never had what it removed
			out.Members = append(out.Members, part{Member: Member{Name: member.Name}})
		}
	}
	return out
}

func begin(tx *op.Tx, _ op.None) (progress, error) {
	round := Request(tx)
	return loadLedger(tx).progress(tx.Member(), round), nil
}

var rotateOp = op.Write(op.Spec{
	Name: "key.rotate",
	Help: "Have every member seal its data under a new key and destroy the old ones. Follow it with key.status.",
	Tier: tiers.Steward, Human: true, Resource: "keys",
}, begin)

var compactOp = op.Then(op.Write(op.Spec{
	Name: "store.compact",
	Help: "Have every member rewrite its files, to give free space back. After 10 s, follow it with key.status.",
	Tier: tiers.Steward, Human: true, Resource: "store",
}, begin), func(ctx context.Context, m *op.Member, out *progress) error {
	ctx, cancel := context.WithTimeout(ctx, compactPatience)
	defer cancel()
	for {
		l, changed := watch(m)
		if *out = l.progress(m, out.Round); out.Round <= l.Done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
})

type statusInput struct {
	Round uint64      `json:"round,omitempty" help:"as key.rotate or store.compact returned it (default the latest)"`
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait for it to be done"`
}

type status struct {
	progress
	Self       string    `json:"self" help:"the member that answered, which the other fields are about"`
	TLSExpires time.Time `json:"tls_expires_at,omitzero" help:"when the certificate of its client doors expires"`
	Warnings   []string  `json:"warnings,omitempty"`
}

var statusOp = op.Read(op.Spec{
	Name: "key.status",
	Help: "Show how far each member has come with new data keys, and the state of this one's key file and certificate.",
	Tier: tiers.Steward, Resource: "keys", Here: true,
}, func(tx *op.Tx, in statusInput) (status, error) {
	l, m := loadLedger(tx), tx.Member()
	if in.Round > l.Asked {
		return status{}, op.NotFound("there is no round %d; the latest is %d", in.Round, l.Asked)
	}
	round := cmp.Or(in.Round, l.Asked)
	if round > l.Done { // a later round does not prolong the wait
		pinned := fmt.Appendf(nil, `{"round":%d,"wait":"%v"}`, round, time.Duration(in.Wait))
		tx.Wait(op.Wait{Topics: []string{Topic}, For: time.Duration(in.Wait), Args: [][]byte{pinned}})
	}
	out := status{progress: l.progress(m, round), Self: m.Name}
	w := workers.Of(m)
	var tlsWarning, failure string
	out.TLSExpires, tlsWarning = w.Certificate()
	if trouble := Trouble(m); trouble != "" {
		failure = "resealing keeps failing: " + trouble
	}
	for _, warning := range []string{failure, w.Dir.KeyFileWarning(), tlsWarning} {
		if warning != "" {
			out.Warnings = append(out.Warnings, warning)
		}
	}
	return out, nil
})

type rewrapInput struct {
	Member   string `json:"member,omitempty" help:"refuse unless this is the member that was asked"`
	Generate bool   `json:"generate,omitempty" help:"make the new key, instead of taking it from beside the key file"`
}

type rewrapped struct {
	Member    string `json:"member"`
	Generated bool   `json:"generated"`
	KeyFile   string `json:"key_file"`
	Warning   string `json:"warning,omitempty"`
}

// rewrapOp is a write so that its record is durable before the key changes.
var rewrapOp = op.Then(op.Write(op.Spec{
	Name: "key.rewrap",
	Help: "Replace the key file of the member that is asked, with the key beside it in FILE.new or with a generated one.",
	Tier: tiers.Steward, Human: true, Resource: "member:member",
}, func(_ *op.Tx, in rewrapInput) (rewrapped, error) {
	return rewrapped{Member: in.Member, Generated: in.Generate}, nil
}), func(_ context.Context, m *op.Member, out *rewrapped) (err error) {
	if out.Member != "" && out.Member != m.Name {
		return op.Precondition("this is %s, and a key file is changed by its own member; ask %.200q itself, with --url", m.Name, out.Member)
	}
	w := workers.Of(m)
	if out.KeyFile, err = w.Dir.Rewrap(out.Generated); err != nil {
		return op.Precondition("%v", err)
	}
	w.Logger.Info("the keyring is now wrapped under a new key", "key_file", out.KeyFile)
	out.Member, out.Warning = m.Name, w.Dir.KeyFileWarning()
	return nil
})
