package embedder

import (
	"slices"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
)

// state is what the cluster knows of its members' embedders.
type state struct {
	// Model is that of the stored vectors. It outlasts the offers, so that a start without the flags loses no vector.
	Model model `json:"model"`
	// Offers has the member whose model changed last first, and that model is the cluster's.
	// So members change over one at a time, and one that restarts as it was changes nothing back.
	Offers []offer `json:"offers"`
	// Worker is the member that embeds records. It stays so until its embedder fails, or it cannot be reached.
	Worker string `json:"worker"`
}

// offer is a member's model. One with no sample withdraws the member's offer.
type offer struct {
	Member string `json:"member"`
	Model  model  `json:"model"`
}

var states = table.New[state]("embedder")

// currentState returns the state, whose slices must not be modified.
func currentState(tx *op.Tx) state {
	s, _ := states.Peek(tx, "")
	return s
}

func membersOf(tx *op.Tx) []replicate.Member { return cluster.Raft(tx.Member()).Members() }

// offersWith returns the offers with one member's brought up to date, and without those of members that have left.
func (s state) offersWith(own offer, members []replicate.Member) (offers []offer, changed bool) {
	offers = slices.DeleteFunc(slices.Clone(s.Offers), func(o offer) bool {
		left := !slices.ContainsFunc(members, func(m replicate.Member) bool { return m.Name == o.Member })
		return left || o.Member == own.Member && !o.Model.sameAs(own.Model)
	})
	if own.Model.size() > 0 && !slices.ContainsFunc(offers, func(o offer) bool { return o.Member == own.Member }) {
		return slices.Insert(offers, 0, own), true
	}
	return offers, len(offers) != len(s.Offers)
}

// hasModel reports whether a member offers the cluster's model.
func (s state) hasModel(member string) bool {
	return slices.ContainsFunc(s.Offers, func(o offer) bool { return o.Member == member && o.Model.sameAs(s.Model) })
}

// mayWork reports whether a member is the worker, or may become it.
func (s state) mayWork(member string, members []replicate.Member) bool {
	working := func(m replicate.Member) bool { return m.Name == s.Worker && m.Reachable && !m.Stalled }
	return s.hasModel(member) && (s.Worker == member || !s.hasModel(s.Worker) || !slices.ContainsFunc(members, working))
}

var offerOp = op.ServerWrite("embedder.offer", func(tx *op.Tx, own offer) (op.None, error) {
	s := currentState(tx)
	s.Offers, _ = s.offersWith(own, membersOf(tx))
	if len(s.Offers) > 0 && !s.Offers[0].Model.sameAs(s.Model) {
		s.Model = s.Offers[0].Model
		table.NextVectorModel(tx)
		tx.About("embedder", s.Model.Name)
		tx.Explain("", "the model of "+s.Offers[0].Member+" is now the cluster's")
	}
	states.Put(tx, "", s)
	return op.None{}, nil
})

// sending announces that a member is about to give its embedder some texts.
type sending struct {
	Member   string     `json:"member"`
	Subjects []op.Label `json:"subjects"`
	// Unguarded is as in op.Principal.
	Unguarded bool `json:"unguarded"`
}

// sendOp makes the member the worker if it may be, and reports whether it is. Its audit record is committed before any text leaves.
var sendOp = op.ServerWrite("embedder.send", func(tx *op.Tx, in sending) (bool, error) {
	s := currentState(tx)
	if policy, _ := identity.CurrentPolicy(tx); in.Unguarded && policy.Hipaa() || !s.mayWork(in.Member, membersOf(tx)) {
		return false, nil
	}
	if s.Worker != in.Member {
		s.Worker = in.Member
		states.Put(tx, "", s)
	}
	tx.About("embedder", s.Model.Name)
	tx.Explain("", "sent by "+in.Member)
	tx.Inherit(in.Subjects...)
	return true, nil
})

// resignOp lets another member become the worker.
var resignOp = op.ServerWrite("embedder.resign", func(tx *op.Tx, member string) (op.None, error) {
	if s := currentState(tx); s.Worker == member {
		s.Worker = ""
		states.Put(tx, "", s)
	}
	return op.None{}, nil
})

var retryOp = op.ServerWrite("embedder.retry", func(tx *op.Tx, _ op.None) (op.None, error) {
	table.RetryRefused(tx)
	return op.None{}, nil
})

// outcome is what an embedder has made of a batch.
type outcome struct {
	Model   uint64     `json:"model"` // see table.VectorModel
	Records []embedded `json:"records"`
}

// embedded has a record's new vectors. A text that was refused has an empty one.
type embedded struct {
	Table   string         `json:"table"`
	Key     []byte         `json:"key"` // which JSON could not carry as a string, if it is not UTF-8
	Digests []table.Digest `json:"digests"`
	Vectors [][]byte       `json:"vectors"`
}

var storeOp = op.ServerWrite("embedder.store", func(tx *op.Tx, in outcome) (op.None, error) {
	if in.Model != table.VectorModel(tx) {
		return op.None{}, nil
	}
	for _, record := range in.Records {
		given := map[table.Digest][]byte{}
		for i, digest := range record.Digests {
			given[digest] = record.Vectors[i]
		}
		table.Ref{Table: record.Table, Key: string(record.Key)}.StoreVectors(tx, given)
	}
	return op.None{}, nil
})
