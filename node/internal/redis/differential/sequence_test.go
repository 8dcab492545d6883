//go:build real

package differential

import (
	"slices"
	"strconv"
	"strings"
)

// call is a command as it is sent, and how to judge its reply.
type call struct {
	sent   words
	runs   words   // what a script passes on to redis.call; otherwise the same as sent
	queued []words // for EXEC, what each of its replies answers
}

func plain(w ...string) call { return call{sent: w, runs: w} }

// step is calls that only make sense together.
type step []call

// sequence dwells on one family, so that its keys reach deep states, and lets the others interfere.
func (g *grammar) sequence(d *dice, length int) (steps []step) {
	for _, start := range g.starts {
		if !d.oneIn(4) {
			steps = append(steps, step{plain(start(d)...)})
		}
	}
	focus := pick(d, g.families)
	draw := func() (step, bool) {
		if d.oneIn(5) {
			return g.step(d, pick(d, pick(d, g.families)))
		}
		return g.step(d, pick(d, focus))
	}
	for range length {
		s, mayBlock := draw()
		if d.oneIn(15) {
			for range d.IntN(4) {
				more, _ := draw()
				s = append(s, more...)
			}
			s = g.transaction(d, s)
		} else if mayBlock {
			s = g.transaction(d, s)
		}
		steps = append(steps, s)
	}
	return steps
}

// step draws from a template, and may spoil its last command or hand that to a script.
// A spoiled timeout could be any length, so such a step must run where nothing blocks.
func (g *grammar) step(d *dice, template pattern) (s step, mayBlock bool) {
	commands := template.commands(d)
	last := commands[len(commands)-1]
	if d.oneIn(4) {
		last = g.mutate(d, last, template)
		if d.oneIn(3) {
			last = g.mutate(d, last, template)
		}
		mayBlock = slices.Contains(blocking, last.name())
	}
	if neverSent(last) {
		return g.step(d, template)
	}
	for _, command := range commands[:len(commands)-1] {
		s = append(s, plain(command...))
	}
	c := plain(last...)
	if script := g.definitions["<relay>"](d)[0]; d.oneIn(12) && relays(script, last) {
		c.sent = append(words{"EVAL", script, "0"}, last...)
	}
	s = append(s, c)
	if last.name() == "spop" && len(last) > 1 { // each server is left with other members
		s = append(s, plain("SCARD", last[1]), plain("DEL", last[1]))
	}
	return s, mayBlock
}

var blocking = strings.Fields("blpop brpop brpoplpush blmove blmpop bzpopmin bzpopmax bzmpop xread xreadgroup")

func (g *grammar) transaction(d *dice, body step) (s step) {
	if d.oneIn(6) {
		s = append(s, plain(append(words{"WATCH"}, g.definitions["<key>"](d)...)...))
	}
	s = append(s, plain("MULTI"))
	end := plain("EXEC")
	for _, c := range body {
		s, end.queued = append(s, plain(c.sent...)), append(end.queued, c.runs)
	}
	if d.oneIn(20) {
		end = plain("DISCARD")
	}
	return append(s, end)
}

// mutate makes one mistake, anywhere but in the command's name.
func (g *grammar) mutate(d *dice, command words, template pattern) words {
	w := slices.Clone(command)
	if len(w) == 1 {
		return append(w, "BOGUS")
	}
	at := 1 + d.IntN(len(w)-1)
	switch d.IntN(10) {
	case 0:
		return slices.Delete(w, at, at+1)
	case 1:
		return w[:at]
	case 2:
		return slices.Insert(w, at+1, "BOGUS")
	case 3: // an option again
		return append(w, w[at:min(len(w), at+1+d.IntN(2))]...)
	case 4: // options that may not go together
		others := template.commands(d)
		other := others[len(others)-1]
		return append(w, other[max(1, len(other)-1-d.IntN(3)):]...)
	case 5:
		w[at] = strings.ToLower(w[at])
	case 6:
		w[at] = g.definitions["<key>"](d)[0]
	default:
		for range 3 { // numbers are the likeliest to be spoiled
			if _, err := strconv.ParseFloat(w[at], 64); err != nil {
				at = 1 + d.IntN(len(w)-1)
			}
		}
		w[at] = g.definitions["<odd>"](d)[0]
	}
	return w
}
