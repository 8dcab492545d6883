package op

import "slices"

// Broker is an [Observer] that passes events on to subscribers, who must all see one order and miss none unawares.
type Broker interface {
	// Carries reports whether it passes on the events of a topic.
	Carries(topic string) bool
	// Relayed takes the events of rows that are Spec.Relayed, which have come between two entries of the log.
	// It may run during an Applied that has none of the topics that the broker carries.
	Relayed(tx *Tx, events []Event)
	// CutOff closes every subscriber, because the member may have missed events.
	CutOff()
}

// Address says that a member must get the events that this call emits. A row that is Spec.Relayed names each such member.
func (tx *Tx) Address(memberID string) {
	if !slices.Contains(tx.scope.Addressees, memberID) {
		tx.scope.Addressees = append(tx.scope.Addressees, memberID)
	}
}
