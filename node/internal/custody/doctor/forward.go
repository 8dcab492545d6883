package doctor

import (
	"fmt"
	"strings"
	"time"

	"folkmoot/node/internal/core/audit/forward"
	"folkmoot/node/internal/op"
)

const (
	// warnAtLag is well above the ten seconds that it takes to confirm a record.
	warnAtLag      = time.Minute
	receiverAdvice = "see that the receiver runs, and that each side trusts the other's certificate; the records are kept, and sent once it answers"
)

// forwarding has no finding for a cluster that does not forward its trail.
func forwarding(tx *op.Tx) []Finding {
	s := forward.StatusOf(tx)
	if !s.On() {
		return nil
	}
	var faults []Finding
	warn := func(detail, advice string) { faults = append(faults, Finding{checkForward, Warn, detail, advice}) }
	to := strings.Join(s.Receivers, " and ")
	if len(s.Receivers) > 1 {
		warn("members name different receivers, so each gets only a part of the trail: "+to, "give every member the same --audit-forward")
	}
	if s.Trouble != "" {
		warn(fmt.Sprintf("the trail is not reaching %s: %s", to, s.Trouble), receiverAdvice)
	}
	switch lag := s.Lag(tx).Round(time.Second); {
	case s.Sender == "":
		warn("no member with --audit-forward is in reach", "start one, and give every member the same --audit-forward")
	case lag > warnAtLag:
		warn(fmt.Sprintf("%d records wait for %s, the oldest for %v", s.Waiting, to, lag), "run this on "+s.Sender+", which sends them, to learn why")
	}
	return orElse(faults, fine(checkForward, "%s sends the trail to %s; it is confirmed up to record %d, and %d wait", s.Sender, to, s.Confirmed, s.Waiting))
}
