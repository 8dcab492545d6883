package doors_test

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"9fans.net/go/plan9"
	"9fans.net/go/plan9/client"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node"
	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/redistest"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

const (
	markedSubject = "MRN-7734"
	markedScript  = "testdata/marked.txt"
)

// markedKeys are the commands that plant a marker in each type of key.
var markedKeys = []string{
	"SET chart:MRN-7734:string XYZZY-string", "RPUSH chart:MRN-7734:list XYZZY-list", "SADD chart:MRN-7734:set XYZZY-set",
	"HSET chart:MRN-7734:hash f XYZZY-hash", "ZADD chart:MRN-7734:zset 1 XYZZY-zset", "XADD chart:MRN-7734:stream 1-1 f XYZZY-stream",
	`JSON.SET chart:MRN-7734:json $ '{"f":"XYZZY-json"}'`,
}

// markedIndexes are over those keys. The last is the subject's own.
var markedIndexes = []string{
	"FT.CREATE hashes PREFIX 1 chart: SCHEMA f TEXT", "FT.CREATE documents ON JSON SCHEMA $.f AS f TAG",
	"FT.CREATE PLUGH-index PREFIX 1 chart:MRN-7734: SCHEMA XYZZY-index TEXT", "FT.ALIASADD own PLUGH-index",
}

// neverTagged are the tables and spaces that the script plants nothing in, by the reason.
var neverTagged = map[string]string{
	"the cluster's own state": `audit.base audit.forwarded audit.forwarder audit.head audit.receipt backup.begun backup.failure backup.good backup.ledger.failure cluster.invite
		cluster.lacking cluster.redis cluster.reissue cluster.removed cluster.token signing.handover
		counter db erasure erasure.job erasure.keyrules erasure.ledger erasure.marks erasure.removal erasure.resealing erasure.work
		hold hold.cursor hold.resume import import.left redis.setting reseal restriction restriction.expiry restriction.suspending signing`,
	"configuration": `agent.offer contract contract.version identity identity.link identity.number identity.signin interest.matcher keyrule library library-code
		policy presence pubsub.name pubsub.subscriber script script-turn script-usage`,
	"work in hand, which no operation shows":     "doc.mending element.drop element.gap element.run element.trim element.unpack format ft.drop key.alarm key.arrival key.drop key.fields pattern.pair.stale table.bundling table.orphans table.retention task.untold",
	"numbers and ids":                            "pattern.record pattern.record.tagged pattern.version run.finished run.open run.writes",
	"read only through a record that is planted": "doc.trace doc.version.trace element table.bundle task.context proposal.body run.change run.key empathy.mirror empathy.source",
	"in no subject's export":                     "access.changed access.grant pattern.pair request interest.usage",
	"read only through a planted document":       "doc.earlier doc.earlier.trace doc.prints doc.tail",
	"the embedder's, which no operation shows": `embedder vector vector.model vector.pruning vector.queue vector.refused vector.requeued
		vector.requeueing vector.retrying`,
	"who is there":            "identity.seen lock.waiter task.standby",
	"shown only in an export": "hold.earlier",
}

// locators are the values to try for the fields of a read's input. Every required field needs one.
var locators = map[string][]any{
	"id":      {"task_1", "task_2", "lock_1", "rec_1", "con_1", "PLUGH-pattern", "common", "mail_1", "flag_1", "esc_1", "prop_1", "run_1", "mem_1", "mem_2"},
	"session": {"rounds", "PLUGH-session"}, "agent": {"ann", "bob", "scribe"}, "key": {"PLUGH-memory", "PLUGH-value"},
	"team": {"ward"}, "holder": {"ann"}, "actor": {"ann"}, "name": {"ann"}, "query": {"dose", "xyzzy"}, "role": {"writer"}, "run": {"run_1"},
	"path": {"notes/board.md", "notes/PLUGH-chart.md", "notes", "PLUGH-lock/a"}, "section": {"Bed 4"}, "version": {1, 2}, "from": {1}, "to": {2},
	"resource": {"notes/board.md"}, "action": {"read"}, "roles": {[]string{"writer"}}, "subject": {markedSubject}, "fence": {1},
}

// markedInputs returns inputs for a read: each choice of its required fields, alone and with each optional locator.
func markedInputs(t *testing.T, row *op.Row) (inputs []string) {
	with := func(bases []map[string]any, name string, values []any) (all []map[string]any) {
		for _, base := range bases {
			for _, value := range values {
				all = append(all, maps.Clone(base))
				all[len(all)-1][name] = value
			}
		}
		return all
	}
	required := []map[string]any{{}}
	for _, f := range row.Native.Input {
		if f.Required && locators[f.Name] == nil {
			t.Errorf("%s needs %s; give it a locator", row.Name, f.Name)
		} else if f.Required {
			required = with(required, f.Name, locators[f.Name])
		}
	}
	all := required
	for _, f := range row.Native.Input {
		values := slices.Clone(locators[f.Name])
		for _, choice := range f.Choices {
			values = append(values, choice)
		}
		if !f.Required {
			all = slices.Concat(all, with(required, f.Name, values))
		}
	}
	for _, input := range all {
		inputs = append(inputs, string(op.Encode(input)))
	}
	return inputs
}

// sighting is one answer, and the request that it was for.
type sighting struct{ asked, answer string }

// seeker looks at everything that one token can reach.
type seeker struct {
	t     *testing.T
	m     *nodetest.Member
	token string
	seen  []sighting
}

func (s *seeker) note(asked string, answer ...any) {
	s.seen = append(s.seen, sighting{asked, fmt.Sprint(answer...)})
}

func (s *seeker) redis() *redistest.Conn {
	conn := redistest.Dial(s.t, s.m.RedisAddr())
	conn.Check("AUTH "+s.token, "OK")
	return conn
}

// callEverything sends every native read through the Go, HTTP, Redis and MCP doors, and tries every Redis read on every key.
func (s *seeker) callEverything() {
	redis, mcp := s.redis(), connect(s.t, s.m.URL()+"/mcp", s.token, versions[0])
	for _, row := range catalog.New().Rows {
		if row.Writes || row.Native == nil {
			continue
		}
		for _, input := range markedInputs(s.t, row) {
			asked := row.Name + " " + input
			output, err := s.m.Try(s.token, row.Name, input)
			s.note("Go "+asked, output, err)
			if op.KindOf(err) == op.KindNotFound && strings.Contains(input, `"id"`) { // most ids are another feature's
				continue
			}
			body, err := s.m.Post(s.token, row.Name, input)
			s.note("HTTP "+asked, string(body), err)
			redis.Send(redistest.Frame(row.Name, input))
			s.note("Redis "+asked, redis.Reply())
			s.note("MCP "+asked, mcp.use("invoke", fmt.Sprintf(`{"operation":%q,"input":%s}`, row.Name, input)))
		}
	}
	for _, command := range markedCommands() {
		s.note(command, redis.Do(command))
	}
	for resource, err := range mcp.Resources(s.t.Context(), nil) {
		check(s.t, err)
		contents, err := mcp.ReadResource(s.t.Context(), &sdk.ReadResourceParams{URI: resource.URI})
		s.note("MCP resources", string(op.Encode(resource)), string(op.Encode(contents)), err)
	}
}

// markedCommands has each Redis read that takes a key, with every plausible run of arguments after it, and those that find keys by themselves.
func markedCommands() []string {
	commands := []string{"KEYS *", "SCAN 0 COUNT 1000", "RANDOMKEY", "FT._LIST"}
	for _, index := range []string{"hashes", "documents", "own"} {
		commands = append(commands, "FT.INFO "+index, "FT.SEARCH "+index+" *", "FT.SEARCH "+index+" * NOCONTENT SORTBY f WITHSORTKEYS",
			"FT.AGGREGATE "+index+" * LOAD * LOAD 1 @__key", "FT.AGGREGATE "+index+" * GROUPBY 1 @f")
	}
	for _, plant := range markedKeys {
		key := strings.Fields(plant)[1]
		commands = append(commands, "XREAD STREAMS "+key+" 0", "ZUNION 1 "+key, "SORT_RO "+key+" ALPHA", "SORT_RO none BY nosort GET "+key,
			`EVAL_RO "return redis.call('DUMP', KEYS[1])" 1 `+key)
		for _, row := range catalog.New().Rows {
			syntax, isRedis := row.Syntax.(*redisproto.Syntax)
			if !isRedis || row.Writes || !syntax.HasFlag("readonly") || syntax.FirstKey == 0 {
				continue
			}
			for _, rest := range []string{"", " f", " 0", " 0 -1", " - +", " -inf +inf", " " + key} {
				commands = append(commands, strings.ReplaceAll(row.Name, "|", " ")+" "+key+rest)
			}
		}
	}
	return commands
}

var pageLink = regexp.MustCompile(`href="(/[^"#]*)`)

// browse follows every link of the console.
func (s *seeker) browse() {
	reader := signIn(s.t, s.m, s.token)
	paths := []string{"/"}
	for i := 0; i < len(paths) && i < 300; i++ {
		page := reader.get(paths[i]).html
		s.note("console "+paths[i], html.UnescapeString(page))
		for _, link := range pageLink.FindAllStringSubmatch(page, -1) {
			if path := html.UnescapeString(link[1]); !slices.Contains(paths, path) && !strings.HasPrefix(path, "/static/") {
				paths = append(paths, path)
			}
		}
	}
}

// walk lists every folder of the file tree, and reads every file that has an end.
func (s *seeker) walk(fsys *client.Fsys, dir string) {
	folder, err := fsys.Open(dir, plan9.OREAD)
	if err != nil {
		s.note("9P "+dir, err)
		return
	}
	entries, err := folder.Dirreadall()
	s.note("9P "+dir, err, folder.Close())
	for _, entry := range entries {
		path := dir + "/" + entry.Name
		if s.note("9P "+dir, entry.Name); entry.Mode&plan9.DMDIR != 0 {
			s.walk(fsys, path)
		} else if file, err := fsys.Open(path, plan9.OREAD); err == nil && entry.Length > 0 {
			text := make([]byte, entry.Length)
			n, _ := io.ReadFull(file, text)
			s.note("9P "+path, string(text[:n]), file.Close())
		}
	}
}

// listen subscribes to keyspace notifications and to events. What it returns notes all that came before a last, untagged write.
func (s *seeker) listen() (finish func()) {
	subscriber := s.redis()
	subscriber.Do("PSUBSCRIBE __key*")
	after := s.m.Do(s.token, "event.list", "")["next"]
	return func() {
		for message := ""; !strings.Contains(message, "last"); s.note("notifications", message) {
			message = subscriber.Reply()
		}
		events := s.m.Do(s.token, "event.list", fmt.Sprintf(`{"after":%q,"limit":1000}`, after))
		s.note("events", string(op.Encode(events["items"])))
	}
}

var (
	marker = regexp.MustCompile(`XYZZY-[a-z-]+`)
	// secret also matches what only a reader of a tagged record could know: a name in it, its subject, or its id.
	secret = regexp.MustCompile(`(?i)XYZZY-[a-z-]+|PLUGH-[a-z]+|MRN-7734|\b(task|lock|con|mem|mail|flag|esc|prop|emergency)_\d+`)
)

// startMarked plays the script's setup, and returns a function that plants the markers.
func startMarked(t *testing.T) (m *nodetest.Member, token func(name string) string, plant func()) {
	m = nodetest.Start(t, func(c *node.Config) { c.NinePAddr = "127.0.0.1:0" })
	setup, planting, _ := strings.Cut(string(must(os.ReadFile(markedScript))), "bob access.emergency")
	p := m.Player()
	play := func(text string) {
		file := t.TempDir() + "/script.txt"
		check(t, os.WriteFile(file, []byte(text), 0o600))
		p.Play(file)
	}
	play(setup)
	admin := (&seeker{t: t, m: m, token: m.Admin}).redis()
	admin.Check("CONFIG SET notify-keyspace-events KEA", "OK")
	return m, p.Token, func() {
		play("bob access.emergency" + planting)
		for _, command := range slices.Concat(markedKeys, markedIndexes, []string{"SET last 1"}) {
			if answer := admin.Do(command); strings.HasPrefix(answer, "(error)") {
				t.Fatalf("%s: %s", command, answer)
			}
		}
	}
}

func TestWhatIsTaggedIsFoundOnlyByThoseWhoNeedToKnow(t *testing.T) {
	t.Parallel()
	m, token, plant := startMarked(t)

	seekers, finishers := map[string]*seeker{}, []func(){}
	// The stranger goes first, since it reads the trail, which would repeat the names that the others ask for.
	names := []string{"stranger", "holder", "grantee", "guest", "bob"}
	for _, name := range names {
		seekers[name] = &seeker{t: t, m: m, token: token(name)}
		finishers = append(finishers, seekers[name].listen())
	}
	plant()
	for _, finish := range finishers {
		finish()
	}
	checkEveryTableIsPlanted(t, m)

	found := map[string]string{}
	for _, name := range names {
		s := seekers[name]
		s.browse() // first, since the trail's pages would repeat the names that it asks for
		s.callEverything()
		s.walk(must(attach(t, m, s.token)), "")
		output, err := m.Try(s.token, "task.claim", `{"team":"ward","lease":"1ms"}`)
		s.note("task.claim", output, err)
		m.Clock.Advance(time.Millisecond)
		for _, sight := range s.seen {
			found[name] += strings.Join(marker.FindAllString(sight.answer, -1), " ") + " "
			for _, leak := range secret.FindAllString(sight.answer, -1) {
				if (name == "stranger" || name == "holder") && !strings.Contains(strings.ToLower(sight.asked), strings.ToLower(leak)) {
					at := strings.Index(sight.answer, leak)
					t.Errorf("%s found %s through %s: %.250q", name, leak, sight.asked, sight.answer[max(at-150, 0):])
					break
				}
			}
		}
	}
	// Unless those with a need to know find each marker, finding none would prove nothing.
	for _, planted := range marker.FindAllString(string(must(os.ReadFile(markedScript)))+strings.Join(slices.Concat(markedKeys, markedIndexes), " "), -1) {
		shown := found["grantee"] + found["guest"] // a contract opens documents to the first, and conversations to the second
		if strings.HasSuffix(planted, "-sent") {
			shown = found["bob"]
		}
		if !strings.Contains(shown, planted+" ") {
			t.Errorf("nobody with a need to know found %s", planted)
		}
	}
}

func TestAConversationIsTaggedByEveryReadThatShowsASecret(t *testing.T) {
	t.Parallel()
	m, token, plant := startMarked(t)
	m.Do(token("runner"), "runner.offer", `{"runner":"own","backends":["own"]}`)
	var agent *seeker
	var redis *redistest.Conn
	var session string
	spawned := 0
	spawn := func() {
		spawned++
		session = fmt.Sprint("reader", spawned)
		m.Do(token("grantee"), "agent.spawn", nodetest.Object("name", session, "text", "go", "backend", "own"))
		var claim map[string]any
		for !strings.Contains(fmt.Sprint(claim["turn"]), session) { // the script's own agent may come first
			claim = m.Do(token("runner"), "turn.claim", `{"backends":["own"]}`)
		}
		agent = &seeker{t: t, m: m, token: claim["token"].(string)}
		redis = agent.redis()
	}
	wantTag := func(asked string, answer ...any) {
		text := fmt.Sprint(answer...)
		if !slices.ContainsFunc(secret.FindAllString(text, -1), func(found string) bool {
			return !strings.Contains(strings.ToLower(asked), strings.ToLower(found))
		}) {
			return
		}
		if m.Do(m.Admin, "agent.show", nodetest.Object("session", session))["subjects"] == nil {
			t.Errorf("%s left no tag, and gave %.300q", asked, text)
			return
		}
		m.Do(m.Admin, "session.delete", nodetest.Object("session", session))
		spawn()
	}

	spawn()
	finish := agent.listen()
	plant()
	finish()
	for _, sight := range agent.seen {
		if sight.asked == "notifications" && secret.MatchString(sight.answer) {
			t.Errorf("a notification, which can leave no tag, gave %s", sight.answer)
		}
	}
	wantTag("events", agent.seen[len(agent.seen)-1].answer)
	for _, row := range catalog.New().Rows {
		if row.Writes || row.Native == nil {
			continue
		}
		for _, input := range markedInputs(t, row) {
			output, err := m.Try(agent.token, row.Name, input)
			wantTag(row.Name+" "+input, output, err)
		}
	}
	for _, kind := range table.FeedKinds() {
		asked := nodetest.Object("after", "0", "kinds", []string{kind}, "limit", 1000)
		wantTag(asked, m.Do(agent.token, "event.list", asked)["items"])
	}
	for _, command := range markedCommands() {
		wantTag(command, redis.Do(command))
	}
	if spawned < 50 {
		t.Errorf("only %d reads showed a secret", spawned-1)
	}
}

func checkEveryTableIsPlanted(t *testing.T, m *nodetest.Member) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, m.URL()+"/v1/export", strings.NewReader(`{"subject":"MRN-7734"}`)))
	request.Header.Set("Content-Type", "application/json")
	response, err := bearerTransport(m.Admin).RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	var accounted []string
	for lines := json.NewDecoder(response.Body); lines.More(); {
		var line struct{ Table string }
		check(t, lines.Decode(&line))
		accounted = append(accounted, line.Table)
	}
	for _, names := range neverTagged {
		accounted = append(accounted, strings.Fields(names)...)
	}
	for _, name := range table.Names() {
		if !slices.Contains(accounted, name) {
			t.Errorf("nothing is planted in %s; add it to %s, or give a reason in neverTagged", name, markedScript)
		}
	}
}
