package audit

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"

	"folkmoot/node/internal/core/signing"
)

// Checker follows an export with no cluster at hand, and keeps none of its records. Its first error is final.
type Checker struct {
	// Key must have signed every checkpoint. If it is nil, the first says which it is, and that proves no origin.
	Key ed25519.PublicKey
	// Former are the keys before Key. One of them may have signed instead, in its time.
	Former []signing.Former
	// Proven, if set, is called as the last record of each checkpoint passes.
	Proven func(Checkpoint, PruneInput)

	// Start is the first checkpoint, and Signer its key.
	Start  Checkpoint
	Signer ed25519.PublicKey

	current Checkpoint
	signed  signing.Signed
	read    reading
	seq     uint64 // of the last record that passed
	end     digest
}

func (k *Checker) started() bool { return k.Start.Type != "" }

// Checkpoint takes the checkpoint that comes before some records.
func (k *Checker) Checkpoint(signed signing.Signed) error {
	if k.Key == nil {
		k.Key = signed.Signer()
	}
	c, err := openCheckpoint(signed, k.Key, k.Former)
	if err != nil {
		return fmt.Errorf("the checkpoint is refused: %w", err)
	}
	if !k.started() {
		previous, _ := readHex(c.Previous)
		k.Start, k.Signer, k.seq = c, signed.Signer(), c.First-1
		copy(k.end[:], previous)
	}
	switch {
	case !c.ExportedAt.Equal(k.Start.ExportedAt) || c.First != k.Start.First || c.Last != k.Start.Last || !k.Signer.Equal(signed.Signer()):
		return errors.New("the checkpoint is from another export; check each file by itself")
	case c.From != k.seq+1:
		return k.misplaced("the checkpoint before record", c.From)
	case k.seq < k.current.Through:
		return errors.New("the checkpoint is repeated")
	case c.Previous != hex.EncodeToString(k.end[:]):
		return errors.New("the checkpoint does not follow from the record before it")
	}
	k.current, k.signed, k.read = c, signed, newReading()
	return nil
}

func (k *Checker) misplaced(what string, seq uint64) error {
	switch {
	case k.seq == k.Start.Last:
		return fmt.Errorf("%s %d comes after the export's last record, %d: it was added or moved", what, seq, k.seq)
	case seq > k.seq:
		return fmt.Errorf("there is a gap: %s %d stands where record %d should, which was removed or moved", what, seq, k.seq+1)
	}
	return fmt.Errorf("%s %d comes after record %d: it was repeated or moved", what, seq, k.seq)
}

// Record takes the next record.
func (k *Checker) Record(e Entry) error {
	switch {
	case k.started() && (e.Seq != k.seq+1 || k.seq == k.Start.Last):
		return k.misplaced("record", e.Seq)
	case k.seq >= k.current.Through:
		return fmt.Errorf("no checkpoint comes before record %d: it was removed or moved", e.Seq)
	}
	l, ok := e.link()
	end := l.follow(k.end, e.Seq)
	if !ok || hex.EncodeToString(end[:]) != e.Hash {
		return fmt.Errorf("record %d was changed", e.Seq)
	}
	k.read.add(l, end)
	if k.seq, k.end = e.Seq, end; k.seq < k.current.Through {
		return nil
	}
	proof := k.read.proof()
	if e.Hash != k.current.Head || contentsOf(proof) != k.current.Contents {
		return fmt.Errorf("records %d to %d are not those that were signed: one was changed, or made to look erased", k.current.From, k.seq)
	}
	if k.Proven != nil {
		k.Proven(k.current, PruneInput{Checkpoint: k.signed, Proof: proof})
	}
	return nil
}

// End says that there is no more.
func (k *Checker) End() error {
	switch {
	case !k.started():
		return errors.New("it has no checkpoint, so it was cut off or is not an export of the audit trail")
	case k.seq != k.Start.Last:
		return fmt.Errorf("it was cut off: records %d to %d are missing", k.seq+1, k.Start.Last)
	}
	return nil
}
