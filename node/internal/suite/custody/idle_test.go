package custody_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/nodetest"
)

// idleTeam is ten agents that poll all day, and each do one piece of work.
type idleTeam struct {
	site
	agents []string
	days   int
}

func newIdleTeam(t *testing.T) *idleTeam {
	smallCache := func(c *node.Config) { c.CacheSize = 64 << 10 } // so that it does not count as growth
	w := &idleTeam{site: at(t, nodetest.Start(t, smallCache))}
	for i := range 10 {
		w.agents = append(w.agents, w.Agent(fmt.Sprint("agent", i), "contributor"))
	}
	w.Do(w.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	return w
}

// wait polls once in each hour. More polls would only make the counts larger.
func (w *idleTeam) wait(hours int) {
	for range hours {
		w.Clock.Advance(time.Hour)
		for _, agent := range w.agents {
			poll(w.Member, agent)
		}
	}
}

// work has each agent finish a task, send a letter, acknowledge one and add to its log. Then it takes a backup.
func (w *idleTeam) work() {
	w.days++
	for i, agent := range w.agents {
		note := fmt.Sprintf("On day %d the patient in bed %d was seen, and the dose was left as it is.", w.days, i)
		next := (i + 1) % len(w.agents)
		w.Do(agent, "task.add", nodetest.Object("team", "ward", "type", "round", "description", note))
		claimed := w.Do(agent, "task.claim", `{"team":"ward"}`)
		w.Do(agent, "task.complete", nodetest.Object("id", claimed["task"].(map[string]any)["id"], "fence", claimed["fence"]))
		sent := w.Do(agent, "mail.send", nodetest.Object("to", fmt.Sprint("agent", next), "subject", "Handover", "body", note, "subjects", []string{fmt.Sprint("MRN-", i)}))
		w.Do(w.agents[next], "mail.ack", nodetest.Object("id", sent["id"]))
		w.Do(agent, "doc.write", nodetest.Object("path", fmt.Sprintf("status/%d.md", i), "content", note))
	}
	key, err := archive.Passphrase("a passphrase for the test").NewKey()
	nodetest.Must(w.t, err)
	backup, err := w.open(w.Admin, "backup", []byte(text(key)))
	nodetest.Must(w.t, err)
	_, err = io.Copy(io.Discard, backup)
	nodetest.Must(w.t, err)
	nodetest.Must(w.t, backup.Close())
}

func TestIdleAgentsAddOnlyTheirWorkAndTheirCounts(t *testing.T) {
	t.Parallel()
	w := newIdleTeam(t)
	w.Do(w.Admin, "policy.set", `{"retention":{"tasks":"1h"}}`)
	shortDay := func() nodetest.Figures {
		w.work()
		w.wait(3)
		return w.Settled()
	}
	first := shortDay()
	shortDay()
	third := shortDay()
	if third.Records > first.Records+2 || third.Bytes-first.Bytes > 40*1024 {
		t.Errorf("two days with 20 letters and 20 versions took the member from %+v to %+v", first, third)
	}
	const hours = 4
	w.wait(hours)
	if idle := w.Settled(); idle.Records > third.Records || idle.Trail-third.Trail > uint64((hours+1)*len(w.agents)*len(emptyPolls)) {
		t.Errorf("%d idle hours took the member from %+v to %+v", hours, third, idle)
	}
}
