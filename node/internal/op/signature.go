package op

import (
	"encoding/binary"
	"iter"
)

// signedTopic has an event for each call of a Principal with a Signature that changed something.
const signedTopic = "signed"

// Sign notes that the batch's changes from that one on were made under a signature.
func (s *Scope) Sign(signature uint64, from int) {
	to := len(s.Writer.Touched())
	if to <= from {
		return
	}
	data, _ := binary.Append(nil, binary.BigEndian, signedRange{signature, uint32(from), uint32(to)}) // its size is fixed
	s.Events, s.signed = append(s.Events, Event{Topic: signedTopic, Data: data}), true
	s.EventBytes += len(signedTopic) + len(data)
}

type signedRange struct {
	Signature uint64
	From, To  uint32
}

// FollowsSigned reports whether an earlier call in the batch was signed. A change must then
// be stored even if the batch has made the same one already, or it would seem to be the signer's alone.
func (tx *Tx) FollowsSigned() bool { return tx.scope.signed }

// BySignature yields the changes in consecutive parts, each with the signature under which it was made, or zero.
func (e Effects) BySignature() iter.Seq2[uint64, Effects] {
	return func(yield func(uint64, Effects) bool) {
		var done uint32
		for _, event := range e.Events {
			if event.Topic != signedTopic {
				continue
			}
			var r signedRange
			_, _ = binary.Decode(event.Data, binary.BigEndian, &r) // Sign wrote it
			if !yield(0, Effects{Touched: e.Touched[done:r.From]}) || !yield(r.Signature, Effects{Touched: e.Touched[r.From:r.To]}) {
				return
			}
			done = r.To
		}
		yield(0, Effects{Touched: e.Touched[done:]})
	}
}
