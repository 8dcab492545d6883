package subprocess

import (
	"os"
	"os/signal"
)

// Signals are those that have reached this process and are meant for its command.
type Signals chan os.Signal

// Catch keeps signals from ending this process until Stop, so that it can clean up after its command.
func Catch() Signals {
	signals := make(Signals, len(forwarded))
	for _, s := range forwarded {
		if !signal.Ignored(s) { // as under nohup, which the command should inherit
			signal.Notify(signals, s)
		}
	}
	return signals
}

// Stop undoes Catch.
func (s Signals) Stop() { signal.Stop(s) }

func (c Command) forwardSignals() (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case s := <-c.Signals:
				c.forward(s)
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
