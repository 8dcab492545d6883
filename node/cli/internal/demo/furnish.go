package demo

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/core/access/contracts"
)

// A demo that is kept has more than its story, so that every page of the console has something to show.
var (
	//go:embed furnish_past.txt
	pastScript string
	//go:embed furnish_present.txt
	presentScript string
)

// pastLength is a little more than the days that pastScript lets pass.
const pastLength = 36 * 24 * time.Hour

// operator is the person whom a kept demo's console signs in.
const operator = "operator"

// laggingClock is the system's, less a lag that only shrinks.
type laggingClock struct {
	began time.Time
	lag   atomic.Int64
}

func (c *laggingClock) Now() time.Time { return time.Now().Add(-time.Duration(c.lag.Load())) }

func (c *laggingClock) Elapsed() time.Duration { return c.Now().Sub(c.began) + pastLength }

// furnish plays a script. A line is a caller, an operation and its input, or "after N days"; an indented one goes on from the last.
// In an input, $ID is the id in the last result that had one, and $FENCE likewise.
func (c *cluster) furnish(ctx context.Context, script string) error {
	template, _ := json.Marshal(contracts.Template) // a string cannot fail
	var last struct {
		ID, Name, Token string
		Fence           json.Number
		Task            struct{ ID string }
	}
	for line := range strings.Lines(strings.ReplaceAll(script, "\n  ", " ")) {
		var days int64
		if _, err := fmt.Sscanf(line, "after %d days", &days); err == nil {
			c.clock.lag.Add(-days * int64(24*time.Hour))
			continue
		}
		words := strings.SplitN(line, " ", 3)
		if len(words) < 3 || words[0] == "#" {
			continue
		}
		input := strings.NewReplacer("$ID", cmp.Or(last.Task.ID, last.ID), "$FENCE", last.Fence.String(), "$CONTRACT", string(template)).Replace(words[2])
		last.Task.ID = ""
		if err := c.members[0].Call(ctx, cmp.Or(c.extras[words[0]], c.admin.token), words[1], json.RawMessage(input), &last); err != nil {
			return fmt.Errorf("%s called %s: %w", words[0], words[1], err)
		}
		if words[1] == "identity.add" {
			c.extras[last.Name] = last.Token
		}
	}
	return nil
}
