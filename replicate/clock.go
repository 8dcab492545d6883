package replicate

import "time"

// readingLife is how long another member's clock is trusted to run like ours.
const readingLife = 5 * time.Second

// clockReading is a time that a peer's wall clock had reached when this
// member's monotonic clock showed at.
type clockReading struct {
	wall time.Time
	at   time.Duration
}

// clockReadings is an immutable view of the voters' clocks.
type clockReadings struct {
	majority int
	ownVote  bool
	peers    []clockReading
}

// AgreedWall is the latest time that the wall clocks of a majority of voters
// have reached, so a minority of wrong clocks cannot move it past a right one.
// It is false without recent readings from a majority. It takes no lock and
// allocates nothing.
func (n *Node) AgreedWall() (time.Time, bool) {
	readings := n.readings.Load()
	var space [maxMembers]time.Time
	latestFirst := space[:0]
	if readings.ownVote {
		latestFirst = append(latestFirst, n.cfg.Clock.Now().Round(0))
	}
	if len(readings.peers) > 0 {
		now := n.cfg.Clock.Elapsed()
		for _, reading := range readings.peers {
			age := now - reading.at
			if age > readingLife {
				continue
			}
			latestFirst = append(latestFirst, reading.wall.Add(age))
			for i := len(latestFirst) - 1; i > 0 && latestFirst[i].After(latestFirst[i-1]); i-- {
				latestFirst[i], latestFirst[i-1] = latestFirst[i-1], latestFirst[i]
			}
		}
	}
	if len(latestFirst) < readings.majority {
		return time.Time{}, false
	}
	return latestFirst[readings.majority-1], true
}

func (n *Node) publishReadings() {
	n.readingsMu.Lock()
	defer n.readingsMu.Unlock()
	voters := n.roster.get().voters()
	readings := &clockReadings{majority: majorityOf(len(voters))}
	for _, voter := range voters {
		if voter.ID == n.ID() {
			readings.ownVote = true
		} else if reading := n.peer(voter.ID).lastSeen().clock; !reading.wall.IsZero() {
			readings.peers = append(readings.peers, reading)
		}
	}
	n.readings.Store(readings)
}
