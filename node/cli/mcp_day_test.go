package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/cli/internal/bridge"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

const (
	dayTasks = 200
	// round is how far the clock moves at a time. A lease of five minutes lapses unless it is renewed within three of them.
	round = 2 * time.Minute
	// testSuite is a long silence.
	testSuite = 40 * time.Minute
	allFiles  = "src/**"
)

type object = map[string]any

// chore is a task's context.
type chore struct {
	Path    string
	Takes   time.Duration
	Reports bool // by mail, to the next agent
}

// day is what the test knows of who holds what, apart from the server.
type day struct {
	t      *testing.T
	admin  *nodetest.Member // one that is never stopped
	coders []*coder

	mu      sync.Mutex
	editing map[string]*coder // by path
	done    map[string]int    // by task
}

// coder is a model behind a host. It uses only its listed tools, and never renews anything.
type coder struct {
	*day
	name, next string
	host       *sdk.ClientSession
	listed     []string
	kill       func()

	// The day's lock guards these.
	dead    bool
	task    string
	fence   uint64
	chore   chore
	lock    string // empty while it waits for one
	freeAt  time.Time
	calls   int
	waited  time.Duration // the longest for allFiles
	hasMail bool
}

func TestADayOfFiveAgents(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader, d := cluster.Members[0], &day{t: t, admin: cluster.Members[1], editing: map[string]*coder{}, done: map[string]int{}}
	leader.Lead()
	d.hire("ada", "2025-11-25", d.overBridge(cluster.Members...))
	d.hire("bob", "2026-07-28", d.overBridge(cluster.Members...))
	d.hire("cyd", "2025-11-25", d.overBridge(cluster.Members...))
	d.hire("dan", "2025-11-25", overHTTP(cluster.Members[1], true))
	d.hire("eve", "2025-11-25", overHTTP(cluster.Members[2], false))
	for i, c := range d.coders {
		c.next = d.coders[(i+1)%2].name
	}
	d.plan()

	var locking sync.WaitGroup
	defer locking.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var orphan string
	for leads := true; len(d.done) < dayTasks; d.admin.Clock.Advance(round) {
		for _, c := range d.coders {
			if c.work(ctx) {
				locking.Go(func() { c.lockPath(ctx) })
			}
		}
		nodetest.Eventually(t, "the living agents' leases have been renewed", d.isRenewed)
		if d.admin.Clock.Elapsed() > 24*time.Hour || t.Failed() {
			t.Fatalf("after %v, %d tasks are done", d.admin.Clock.Elapsed(), len(d.done))
		}
		// Both losses come while every agent is in the middle of a task.
		switch busy := d.areAllEditing(); {
		case busy && orphan == "" && len(d.done) > dayTasks/4:
			orphan = d.coders[2].die()
		case busy && leads && len(d.done) > dayTasks/2:
			leader.Kill()
			d.admin.Lead()
			leads = false
		}
	}
	if _, err := leader.Try(leader.Admin, "whoami", ""); orphan == "" || err == nil {
		t.Fatal("the day ended before the agent and the leader were killed")
	}
	d.review(orphan)
}

type connector func(ctx context.Context, token string) sdk.Transport

// overBridge connects as `folkmoot mcp` does. The end of ctx kills it.
func (d *day) overBridge(members ...*nodetest.Member) connector {
	return func(ctx context.Context, token string) sdk.Transport {
		ours, theirs := net.Pipe()
		b := &bridge.Bridge{Token: token, Out: theirs, Warn: func(error) {}, Clock: d.admin.Clock, Dir: d.t.TempDir()}
		for _, m := range members {
			b.Endpoints = append(b.Endpoints, m.URL()+"/mcp")
		}
		go func() { _ = b.Run(ctx, theirs) }()
		return &sdk.IOTransport{Reader: ours, Writer: ours}
	}
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func overHTTP(m *nodetest.Member, stream bool) connector {
	return func(_ context.Context, token string) sdk.Transport {
		client := &http.Client{Transport: bearer(token)}
		return &sdk.StreamableClientTransport{Endpoint: m.URL() + "/mcp", HTTPClient: client, DisableStandaloneSSE: !stream}
	}
}

func (d *day) hire(name, version string, connect connector) {
	ctx, kill := context.WithCancel(d.t.Context())
	c := &coder{day: d, name: name, kill: kill}
	var err error
	transport := connect(ctx, d.admin.Agent(name, "contributor"))
	client := sdk.NewClient(&sdk.Implementation{Name: name}, nil)
	c.host, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	nodetest.Must(d.t, err)
	d.t.Cleanup(func() { _ = c.host.Close() })
	for tool, err := range c.host.Tools(ctx, nil) {
		nodetest.Must(d.t, err)
		c.listed = append(c.listed, tool.Name)
	}
	d.coders = append(d.coders, c)
}

// plan has the first agent add the day's tasks.
func (d *day) plan() {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range dayTasks {
		job := chore{Path: fmt.Sprintf("src/file%d.go", random.IntN(20)), Takes: round, Reports: i%20 == 0}
		if i%16 == 0 {
			job.Takes = testSuite
		} else if i%50 == 25 {
			job.Path = allFiles
		}
		d.coders[0].use(d.t.Context(), "task_add", object{"team": "app", "type": "edit", "context": job}, nil)
	}
}

// use calls a listed tool, and again only if it is told that it may.
func (c *coder) use(ctx context.Context, tool string, arguments object, out any) {
	if !slices.Contains(c.listed, tool) {
		c.t.Errorf("%s is not among the listed tools", tool)
	}
	for ctx.Err() == nil {
		c.mu.Lock()
		c.calls++
		c.mu.Unlock()
		result, err := c.host.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			c.t.Errorf("%s: %s: %v", c.name, tool, err)
			return
		}
		text := result.Content[0].(*sdk.TextContent).Text
		switch {
		case !result.IsError:
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.hasMail = strings.Contains(text, `"unread_mail"`); out != nil {
				_ = json.Unmarshal([]byte(text), out)
			}
			return
		case !strings.HasPrefix(text, string(op.KindUnavailable)):
			c.t.Errorf("%s: %s %v: %s", c.name, tool, arguments, text)
			return
		}
	}
}

// work is what the agent does in one round. It reports whether it has claimed a task.
func (c *coder) work(ctx context.Context) bool {
	c.mu.Lock()
	finished := c.lock != "" && !c.admin.Clock.Now().Before(c.freeAt)
	silent := c.dead || c.task != "" && !finished
	c.mu.Unlock()
	if silent {
		return false
	} else if finished {
		c.finish(ctx)
	}
	var claim struct {
		Task struct {
			ID      string
			Context chore
		}
		Fence uint64
	}
	c.use(ctx, "task_claim", object{"team": "app"}, &claim)
	if c.hasMail {
		c.readMail(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.task, c.fence, c.chore, c.lock = claim.Task.ID, claim.Fence, claim.Task.Context, ""
	return c.task != ""
}

func (c *coder) lockPath(ctx context.Context) {
	var lock struct{ ID string }
	asked := c.admin.Clock.Now()
	request := object{"paths": c.chore.Path, "wait": "8h"}
	if c.fence%2 == 0 { // a model names its task only some of the time
		request["task"] = c.task
	}
	c.use(ctx, "lock_acquire", request, &lock)
	c.mu.Lock()
	defer c.mu.Unlock()
	for path, other := range c.editing {
		if path == c.chore.Path || path == allFiles || c.chore.Path == allFiles {
			c.t.Errorf("%s has locked %s while %s edits %s", c.name, c.chore.Path, other.name, path)
		}
	}
	c.editing[c.chore.Path], c.lock, c.freeAt = c, lock.ID, c.admin.Clock.Now().Add(c.chore.Takes)
	if c.chore.Path == allFiles {
		c.waited = max(c.waited, c.admin.Clock.Now().Sub(asked))
	}
}

func (c *coder) finish(ctx context.Context) {
	c.mu.Lock()
	delete(c.editing, c.chore.Path)
	c.done[c.task]++
	c.mu.Unlock()
	c.use(ctx, "lock_release", object{"id": c.lock}, nil)
	c.use(ctx, "task_complete", object{"id": c.task, "fence": c.fence, "result": "done"}, nil)
	if c.chore.Reports {
		c.use(ctx, "mail_send", object{"to": c.next, "subject": c.task, "body": "It is done."}, nil)
	}
}

// readMail waits until no more comes, and only then acknowledges it.
func (c *coder) readMail(ctx context.Context) {
	var read []string
	for more := true; more && !c.t.Failed(); {
		var inbox op.List[struct{ ID string }]
		c.use(ctx, "mail_inbox", object{"wait": "1ms"}, &inbox)
		for _, mail := range inbox.Items {
			if slices.Contains(read, mail.ID) {
				c.t.Errorf("%s waited for mail, and got %s again", c.name, mail.ID)
			}
			read = append(read, mail.ID)
		}
		more = len(inbox.Items) > 0
	}
	for _, id := range read {
		c.use(ctx, "mail_ack", object{"id": id}, nil)
	}
}

// die ends the agent with no word to the cluster, and returns the task that it had.
func (c *coder) die() (task string) {
	c.kill()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dead = true
	delete(c.editing, c.chore.Path)
	return c.task
}

func (d *day) areAllEditing() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !slices.ContainsFunc(d.coders, func(c *coder) bool { return !c.dead && c.lock == "" })
}

// isRenewed reports whether the clock may move: each living agent has heard of all that it holds, and none of it would lapse.
func (d *day) isRenewed() bool {
	type lease struct {
		ID, Holder string
		TaskEnds   time.Time `json:"lease_expires_at"`
		LockEnds   time.Time `json:"expires_at"`
	}
	var tasks, locks op.List[lease]
	m := d.admin
	if m.Call(d.t.Context(), m.Admin, "task.list", object{"team": "app", "state": "running"}, &tasks) != nil ||
		m.Call(d.t.Context(), m.Admin, "lock.list", object{}, &locks) != nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	next := m.Clock.Now().Add(round)
	for _, c := range d.coders {
		for _, l := range slices.Concat(tasks.Items, locks.Items) {
			lasts := l.ID == c.task && l.TaskEnds.After(next) || l.ID == c.lock && l.LockEnds.After(next)
			if l.Holder == c.name && !c.dead && !lasts {
				return false
			}
		}
		// One that waits for a lock has asked for it, if nobody is in its way.
		if c.task != "" && c.lock == "" && len(locks.Items) == 0 {
			return false
		}
	}
	return true
}

func (d *day) review(orphan string) {
	t, m := d.t, d.admin
	var results op.List[struct {
		ID       string
		Attempts int
	}]
	nodetest.Must(t, m.Call(t.Context(), m.Admin, "task.results", object{"team": "app", "limit": 1000}, &results))
	if len(results.Items) != dayTasks {
		t.Errorf("%d tasks are completed", len(results.Items))
	}
	for _, r := range results.Items {
		attempts := 1
		if r.ID == orphan {
			attempts = 2
		}
		if d.done[r.ID] != 1 || r.Attempts != attempts {
			t.Errorf("%s was done %d times, in %d attempts", r.ID, d.done[r.ID], r.Attempts)
		}
	}
	calls := 0
	for _, c := range d.coders {
		// A wide lock waits for the tasks that had begun, which may have queued for one file, and for no later one.
		t.Logf("%s waited at most %v for %s", c.name, c.waited, allFiles)
		if calls += c.calls; c.waited > 2*testSuite {
			t.Errorf("%s waited %v for %s", c.name, c.waited, allFiles)
		}
	}
	// A task takes five calls. The rest are for mail, and the claims of those who are idle at the end.
	if t.Logf("the day took %v, and %d calls of tools", m.Clock.Elapsed(), calls); calls > 6*dayTasks {
		t.Errorf("the agents made %d calls", calls)
	}
	m.Trail(`{"op":"mail.ack"}`, 1)
}
