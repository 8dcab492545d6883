package agent

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	offerTTL  = 2 * time.Minute
	maxOffers = 1000
)

// offer is a runner's word that it has these backends. It lapses unless repeated.
type offer struct {
	Runner   string   `json:"runner"`
	Identity string   `json:"identity"`
	Backends []string `json:"backends"`
}

// offers are by rank, identity and name: a member's own runner comes first, and so gives the default.
var offers = table.New[offer]("agent.offer")

func checkRunner(tx *op.Tx) error {
	if tx.Caller.Runner || tx.Caller.Door == op.DoorServer {
		return nil
	}
	return op.Denied("%s is not a runner; a human steward can make it one with: folkmoot identity update %[1]s --runner", tx.Caller.Name)
}

type backendNames struct {
	Backends []op.Name `json:"backends" items:"64" help:"the names of the runner's backends, its default first"`
}

type offerInput struct {
	Runner string `json:"runner" max:"256" help:"a name for this runner, such as its machine's"`
	backendNames
}

var offerOp = op.Write(op.Spec{
	Name: "runner.offer",
	Help: "As a runner, say which backends you have for the next two minutes. An empty list withdraws them.",
	Tier: tiers.Observer, Resource: "runner:runner",
}, func(tx *op.Tx, in offerInput) (op.None, error) {
	if err := checkRunner(tx); err != nil {
		return op.None{}, err
	}
	o, rank := offer{Runner: in.Runner, Identity: tx.Caller.Name}, "1/"
	for _, name := range in.Backends {
		o.Backends = append(o.Backends, string(name))
	}
	if tx.Caller.Door == op.DoorServer {
		rank = "0/"
	}
	key := rank + o.Identity + "/" + o.Runner
	if standing, _ := offers.Get(tx, key); slices.Equal(standing.Backends, o.Backends) {
		tx.Routine()
	}
	switch offers.Delete(tx, key); {
	case offers.Count(tx, table.All) >= maxOffers:
		return op.None{}, op.TooLarge("there are %d runners, which is the limit; stop one first", maxOffers)
	case len(o.Backends) > 0:
		offers.PutUntil(tx, key, o, tx.Now().Add(offerTTL))
	}
	return op.None{}, nil
})

var backendsOp = op.Read(op.Spec{
	Name: "runner.list",
	Help: "List the runners and their backends. The first backend of the first is the default.",
	Tier: tiers.Observer, Resource: "runner",
}, func(tx *op.Tx, page op.Page) (op.List[offer], error) {
	return op.Collect(tx, page, offers.Scan(tx, table.All.After(page.After)), nil), nil
})

// chooseBackend returns the one asked for, or the default, if a runner offers it.
func chooseBackend(tx *op.Tx, asked string) (string, error) {
	var others []string
	for _, o := range offers.Scan(tx, table.All) {
		if asked == "" {
			return o.Backends[0], nil
		}
		if slices.Contains(o.Backends, asked) {
			return asked, nil
		}
		others = append(others, o.Backends...)
	}
	const how = "folkmoot serve (or folkmoot runner) with --backend NAME=http://HOST/v1 or --backend NAME=exec:COMMAND"
	if others == nil {
		return "", op.Precondition("there is no model backend; add one by starting %s", how)
	}
	slices.Sort(others)
	choices := strings.Join(slices.Compact(others), ", ")
	return "", op.Precondition("there is no backend %s; choose one of %.500s, or add it by starting %s", asked, choices, how)
}
