package op

import "strings"

// Timer runs a function on the leader, as an ordinary write, when a record of
// its space expires. It survives restarts and failovers because the record does.
// List it in the Feature.
type Timer struct {
	space Space
	fire  func(tx *Tx, r Record)
}

// NewTimer declares a timer with a space of its own, to be used with Set.
func NewTimer(name string, fire func(tx *Tx, key string)) *Timer {
	return OnExpiry(NewSpace(name), func(tx *Tx, r Record) { fire(tx, r.Name) })
}

// NewStepper declares a timer for long work: it fires again in each batch, for as long as step reports more.
func NewStepper(name string, step func(tx *Tx, key string) (more bool)) *Timer {
	var t *Timer
	t = NewTimer(name, func(tx *Tx, key string) {
		if step(tx, key) {
			t.Set(tx, key, tx.Now())
		}
	})
	return t
}

// OnExpiry declares a function to run for each record of a space that expires,
// just after its removal. A record that is overwritten first does not fire.
func OnExpiry(space Space, fire func(tx *Tx, r Record)) *Timer { return &Timer{space, fire} }

// Set makes the timer fire once for key, at the given instant and no longer at any other.
func (t *Timer) Set(tx *Tx, key string, at Instant) { t.space.Put(tx, key, nil, 0, at) }

// Cancel undoes Set.
func (t *Timer) Cancel(tx *Tx, key string) { t.space.Delete(tx, key) }

// TimerFor returns what to run for an expired record of the store, or nil.
func (c *Catalog) TimerFor(r Record) func(*Tx) {
	t := c.timers[r.Name[:strings.IndexByte(r.Name, 0)+1]]
	if t == nil {
		return nil
	}
	r, _ = t.space.within(r, true)
	return func(tx *Tx) { t.fire(tx, r) }
}
