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

// recordID is a table.Ref in JSON, which could not carry its key as a string unless that is UTF-8.
type recordID struct {
	Table string `json:"table"`
	Key   []byte `json:"key"`
}

func idOf(r table.Ref) recordID { return recordID{r.Table, []byte(r.Key)} }

func (id recordID) ref() table.Ref { return table.Ref{Table: id.Table, Key: string(id.Key)} }

// sending asks whether a member may give its embedder some texts of some records.
type sending struct {
	Member  string         `json:"member"`
	Records []recordID     `json:"records"`
	Texts   []table.Digest `json:"texts"`
	// Unguarded is as in op.Principal.
	Unguarded bool `json:"unguarded"`
}

// clearance is the answer. It has only the texts that are still there, and still lack a vector.
type clearance struct {
	Worker bool           `json:"worker"`
	Texts  []table.Digest `json:"texts"`
}

// sendOp makes the member the worker if it may be. Its audit record is committed before any text leaves.
// It reads the texts again, so that one which was erased since the member read it is neither sent nor named in the trail.
var sendOp = op.ServerWrite("embedder.send", func(tx *op.Tx, in sending) (out clearance, _ error) {
	s := currentState(tx)
	if policy, _ := identity.CurrentPolicy(tx); in.Unguarded && policy.Hipaa() || !s.mayWork(in.Member, membersOf(tx)) {
		return out, nil
	}
	if out.Worker = true; s.Worker != in.Member {
		s.Worker = in.Member
		states.Put(tx, "", s)
	}
	for _, id := range in.Records {
		for _, text := range id.ref().UnembeddedUnchecked(tx) {
			if slices.Contains(in.Texts, text.Digest) && !id.ref().BeingErased(tx) {
				out.Texts = append(out.Texts, text.Digest)
				text.Passage.Disclose(tx)
				tx.About("embedder", s.Model.Name)
			}
		}
	}
	tx.Explain("", "sent by "+in.Member)
	return out, nil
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
	Record  recordID       `json:"record"`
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
		record.Record.ref().StoreVectors(tx, given)
	}
	return op.None{}, nil
})
