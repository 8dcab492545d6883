package proposal

import (
	"crypto/sha256"
	"fmt"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// target is what one proposal would change: a place in a document, or a key.
type target interface {
	// admit returns why the content cannot be proposed. It tells nothing that the proposer may not read.
	admit(tx *op.Tx, content string, ifVersion *int) (doc.Extent, error)
	// preview judges the content against what is there now.
	preview(tx *op.Tx, content string) (doc.Preview, error)
	// apply returns the version that it made, if the target has versions.
	apply(tx *op.Tx, content string) (int, error)
	version(tx *op.Tx) uint64
	writer(tx *op.Tx) string
	// proposable reports whether the proposer still may propose on it.
	proposable(tx *op.Tx) bool
	// readable reports whether the caller may read it.
	readable(tx *op.Tx) bool
	// touch names it in the audit trail.
	touch(tx *op.Tx)
}

func targetOf(p proposal, proposer contract.Actor) target {
	if t, _ := contract.ParseTarget(p.Path); t.Kind == contract.Key {
		return key{t, proposer}
	}
	return place{p, proposer}
}

func digest(v doc.Preview) []byte {
	sum := sha256.Sum256(fmt.Append(nil, len(v.Before), " ", v.Before, v.After))
	return sum[:]
}

type place struct {
	of       proposal
	proposer contract.Actor
}

func (p place) with(content string) doc.Proposed {
	at := doc.Place{Ref: doc.Ref{Path: p.of.Path}, Section: p.of.Section}
	return doc.Proposed{ID: p.of.ID, By: p.proposer, At: p.of.ProposedAt, Place: at, Content: content}
}

func (p place) admit(tx *op.Tx, content string, ifVersion *int) (doc.Extent, error) {
	return p.with(content).Admit(tx, ifVersion)
}

func (p place) preview(tx *op.Tx, content string) (doc.Preview, error) {
	return p.with(content).Preview(tx)
}

func (p place) apply(tx *op.Tx, content string) (int, error) {
	return p.with(content).Apply(tx, p.of.Reason, p.of.About)
}

func (p place) version(tx *op.Tx) uint64 { return uint64(p.with("").VersionUnchecked(tx)) }

func (p place) writer(tx *op.Tx) string { return p.of.Extent.Owner(tx, p.proposer, p.of.Path) }

func (p place) proposable(tx *op.Tx) bool { return p.of.Extent.Proposable(tx, p.proposer, p.of.Path) }

func (p place) readable(tx *op.Tx) bool {
	return p.of.Extent.Readable(tx, contracts.Actor(tx, tx.Caller), p.of.Path)
}

func (p place) touch(tx *op.Tx) { tx.Touch("doc", p.of.Path) }

// key is a string key of database 0.
type key struct {
	contract.Target
	proposer contract.Actor
}

func (k key) verdict(tx *op.Tx) contract.Verdict {
	return contracts.Current(tx).Check(k.proposer, contract.Propose, k.Target)
}

func (k key) admit(tx *op.Tx, content string, ifVersion *int) (doc.Extent, error) {
	switch {
	case ifVersion != nil:
		return doc.Extent{}, op.Invalid("a key has no versions; leave if_version out, and check the diff")
	case len(content) > markdown.MaxBytes:
		return doc.Extent{}, op.TooLarge("a proposed value has at most 1 MiB; ask the key's writer with mail.send")
	}
	return doc.Extent{}, contracts.Refusal(k.verdict(tx))
}

func (k key) preview(tx *op.Tx, content string) (doc.Preview, error) {
	value, _, err := keysOf(tx).Read(tx, k.Name)
	if len(value) > markdown.MaxBytes {
		return doc.Preview{}, op.TooLarge("%.200s holds more than 1 MiB, which no diff could show; ask its writer with mail.send", k.Target)
	}
	return doc.Preview{Before: string(value), After: content, Owner: k.writer(tx), About: keysOf(tx).About(tx, k.Name)}, err
}

func (k key) apply(tx *op.Tx, content string) (int, error) {
	return 0, keysOf(tx).SetApproved(tx, k.Name, []byte(content))
}

func (k key) version(tx *op.Tx) uint64 {
	_, version, _ := keysOf(tx).Read(tx, k.Name) // preview reports a key of another type
	return version
}

func (k key) writer(tx *op.Tx) string { return k.verdict(tx).Owner }

func (k key) proposable(tx *op.Tx) bool { return k.verdict(tx).Allowed }

func (k key) readable(tx *op.Tx) bool {
	return contracts.Current(tx).Check(contracts.Actor(tx, tx.Caller), contract.Read, k.Target).Allowed && keysOf(tx).MayRead(tx, k.Name)
}

func (k key) touch(tx *op.Tx) { tx.Touch("key", k.Name) }
