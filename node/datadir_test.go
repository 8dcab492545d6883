package node_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/embedder/embeddertest"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
	"folkmoot/node/internal/table"
)

var saveDataDirs = flag.Bool("save-data-dirs", false, "write the current format's fixtures in testdata, in the place of any that it has")

const fixtureModel = "small"

var embeddedCounts = regexp.MustCompile(`(\d+) of (\d+) records are embedded`)

// player runs the lines of a script: "WHO OPERATION JSON", or "redis COMMAND".
type player struct {
	*nodetest.Member
	t      *testing.T
	tokens map[string]string
	redis  *redistest.Conn
}

func newPlayer(t *testing.T, m *nodetest.Member, tokens map[string]string) *player {
	p := &player{m, t, tokens, redistest.Dial(t, m.RedisAddr())}
	p.redis.Check("AUTH "+tokens["admin"], "OK")
	return p
}

// play returns the answer, which must be no error.
func (p *player) play(line string) string {
	p.t.Helper()
	who, call, _ := strings.Cut(line, " ")
	if who == "redis" {
		if name, signsIn := strings.CutPrefix(call, "AUTH $"); signsIn {
			call = "AUTH " + p.tokens[name]
		}
		answer := p.redis.Do(call)
		if strings.HasPrefix(answer, "(error)") {
			p.t.Fatalf("%s: %s", call, answer)
		}
		return answer
	}
	operation, input, _ := strings.Cut(call, " ")
	result := p.Do(p.tokens[who], operation, input)
	if operation == "identity.add" {
		p.tokens[result["name"].(string)] = result["token"].(string)
	}
	answer, _ := json.Marshal(result)
	return string(answer)
}

func linesOf(t *testing.T, path string) (lines []string) {
	text, err := os.ReadFile(path)
	succeed(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// Each was written by the first version that had its format. Never replace one whose format has been released, as testdata/README.md says.
func TestOldDataDirectoriesStillOpen(t *testing.T) {
	t.Parallel()
	current, err := os.ReadFile(filepath.Join(nodetest.Start(t).Config.DataDir, "format"))
	succeed(t, err)
	name := fmt.Sprintf("testdata/format%s", bytes.TrimSpace(current))
	if *saveDataDirs {
		writeDataDir(t, name)
		writeDataDir(t, name+"-wal")
	}
	if _, err := os.Stat(name + ".tar.gz"); err != nil {
		t.Errorf("the current format has no fixture (%v); see testdata/README.md", err)
	}
	archives, _ := filepath.Glob("testdata/*.tar.gz")
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { readDataDir(t, strings.TrimSuffix(archive, ".tar.gz")) })
	}
}

func readDataDir(t *testing.T, name string) {
	m := nodetest.Start(t, func(c *node.Config) {
		if unpack(t, name+".tar.gz", c.DataDir); !strings.Contains(name, "format1") {
			embeddertest.New(t).Flags(fixtureModel)(c)
		}
	})
	succeed(t, m.WaitReady(t.Context()))
	var tokens map[string]string
	answers := linesOf(t, name+".answers")
	succeed(t, json.Unmarshal([]byte(answers[0]), &tokens))
	if strings.Contains(name, "format1") {
		upgrade(m)
	}
	readBack := func(m *nodetest.Member) {
		p := newPlayer(t, m, tokens)
		nodetest.Eventually(t, "any embedder has answered", func() bool {
			return !strings.Contains(p.play(`admin memory.recall {"query":"lift"}`), "by words alone")
		})
		for i := 1; i < len(answers); i += 2 {
			who, call, _ := strings.Cut(answers[i], " ")
			if operation, input, _ := strings.Cut(call, " "); who == "redis" {
				p.redis.Check(call, answers[i+1])
			} else {
				m.Want(tokens[who], operation, input, answers[i+1]) // a later version may add fields
			}
		}
		m.Want(m.Admin, "audit.verify", "", `{"ok":true}`)
	}
	readBack(m)

	// This opens every record and block, whether or not a read shows it, and writes it as this version does.
	m.Want(m.Admin, "store.compact", "", `{"state":"done"}`)
	m.Restart()
	readBack(m)

	// Counters, holds and timers go on from where they were.
	m.Want(tokens["ann"], "task.add", `{"team":"ward","type":"new"}`, `{"id":"task_4"}`)
	m.WantError(tokens["ann"], "memory.forget", `{"key":"chart"}`, "denied", "legal hold")
	m.Clock.Advance(2 * time.Hour)
	newPlayer(t, m, tokens).redis.Check("EXISTS expiring", "0")
	m.Want(tokens["ann"], "task.claim", `{"team":"ward","type":"review"}`, `{"task":{"id":"task_2"}}`)
}

// upgrade takes the changelog's steps for a directory of format 1.
func upgrade(m *nodetest.Member) {
	m.Do(m.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	content := m.Do(m.Admin, "contract.show", "")["content"].(string)
	content = strings.Replace(content, "reads: [plan.md]", "reads: [plan.md, "+formerReads+"]", 1)
	m.Do(m.Admin, "contract.apply", jsonOf(map[string]string{"content": content}))
}

func writeDataDir(t *testing.T, name string) {
	m := nodetest.Start(t, embeddertest.New(t).Flags(fixtureModel), func(c *node.Config) {
		c.Clock.(*nodetest.Clock).Jump(-time.Hour) // The script's "hour" brings it to when a fixture is opened.
		if strings.HasSuffix(name, "-wal") {
			c.LogStore = "wal"
		}
	})
	p := newPlayer(t, m, map[string]string{"admin": m.Admin})
	storePath := filepath.Join(m.Config.DataDir, datadir.StoreFile)
	var store []byte
	var answers strings.Builder
	for _, line := range linesOf(t, "testdata/datadir.script") {
		read, words, isRead := strings.Cut(line, " => ")
		switch {
		case line == "checkpoint":
			nodetest.Eventually(t, "the erasures are done", func() bool { return !strings.Contains(p.play("admin erase.list"), "pending") })
			m.Want(m.Admin, "store.compact", "", `{"state":"done"}`) // which cuts the log
			store, _ = os.ReadFile(storePath)
		case line == "hour":
			m.Clock.Advance(time.Hour)
			m.Settled()
		case line == "embedded":
			nodetest.Eventually(t, "every record is embedded", func() bool {
				counts := embeddedCounts.FindStringSubmatch(p.play("admin doctor"))
				return counts != nil && counts[1] == counts[2]
			})
		case strings.HasPrefix(line, "times "):
			words := strings.SplitN(line, " ", 3)
			times, err := strconv.Atoi(words[1])
			succeed(t, err)
			for n := range times {
				p.play(strings.ReplaceAll(words[2], "$n", strconv.Itoa(n)))
			}
		case line == "prune":
			p.play("admin audit.prune " + pruneInput(t, []byte(p.play("admin audit.export"))))
		case isRead:
			answer := p.play(read)
			if !strings.Contains(answer, words) {
				t.Errorf("%s does not show %s: %s", read, words, answer)
			}
			fmt.Fprintf(&answers, "\n%s\n%s\n", read, answer)
		default:
			p.play(line)
		}
	}
	m.Stop()
	checkEveryTableIsUsed(t, m.Config.DataDir)
	// With the older store, what came after it is only in the log, as after a crash.
	succeed(t, errors.Join(os.WriteFile(storePath, store, 0o600), os.RemoveAll(filepath.Join(m.Config.DataDir, datadir.URLFile))))
	host, _ := os.Hostname()
	here, _ := os.Getwd()
	for _, private := range []string{host, here, os.TempDir() + string(filepath.Separator)} {
		if len(private) < 5 { // random bytes would hold it
			continue
		}
		if files := m.Remnants(private); len(files) > 0 || strings.Contains(answers.String(), private) {
			t.Errorf("%s is in the answers or in %v", private, files)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	tokens, _ := json.Marshal(p.tokens)
	succeed(t, os.WriteFile(name+".answers", fmt.Appendf(nil, "# The tokens, then each read with its answer.\n%s\n%s", tokens, &answers), 0o644))
	succeed(t, os.WriteFile(name+".tar.gz", pack(t, m.Config.DataDir), 0o644))
}

// unsaved are the tables and timers that datadir.script need not fill.
var unsaved = []string{
	// These have a record only while some work is under way.
	"agent.request", "backup.begun", "doc.mending", "element.drop", "element.gap", "element.run", "element.trim", "element.unpack",
	"erasure.job", "erasure.marks", "erasure.removal", "erasure.resealing", "erasure.work", "ft.drop", "hold.cursor", "hold.resume",
	"import", "import.left", "key.alarm", "key.arrival", "key.drop", "pattern.pair.stale", "restriction.suspending", "table.orphans",
	"task.untold", "vector.pruning", "vector.queue", "vector.requeued", "vector.requeueing", "vector.retrying",
	// These last as long as a connection, a runner or a sign-in.
	"agent.offer", "identity.signin", "lock.waiter", "pubsub.name", "pubsub.subscriber",
	// These need another member, a receiver of the trail, a backup or a failure.
	"audit.forwarded", "audit.forwarder", "backup.failure", "backup.good", "backup.ledger.failure", "cluster.removed", "vector.refused",
}

// checkEveryTableIsUsed keeps a new table from being left out of the fixtures.
func checkEveryTableIsUsed(t *testing.T, dir string) {
	s := openStore(t, dir)
	defer s.close()
	used := map[string]bool{}
	for name := range s.records() {
		space, _, _ := strings.Cut(name, "\x00")
		used[space] = true
	}
	missing := slices.DeleteFunc(table.Names(), func(name string) bool { return used[name] || slices.Contains(unsaved, name) })
	if len(missing) > 0 {
		t.Errorf("datadir.script leaves no record in %v", missing)
	}
}

// pruneInput returns the input with which audit.prune removes the records of a page of audit.export.
func pruneInput(t *testing.T, exported []byte) (input string) {
	var page audit.Page
	succeed(t, json.Unmarshal(exported, &page))
	k := audit.Checker{Proven: func(_ audit.Checkpoint, in audit.PruneInput) {
		text, _ := json.Marshal(in)
		input = string(text)
	}}
	succeed(t, k.Checkpoint(page.Checkpoint))
	for _, e := range page.Items {
		succeed(t, k.Record(e))
	}
	return input
}

// pack leaves out owners and times.
func pack(t *testing.T, dir string) []byte {
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	w := tar.NewWriter(zipped)
	files, err := os.ReadDir(dir)
	succeed(t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		succeed(t, errors.Join(err, w.WriteHeader(&tar.Header{Name: file.Name(), Mode: 0o600, Size: int64(len(data))})))
		_, err = w.Write(data)
		succeed(t, err)
	}
	succeed(t, errors.Join(w.Close(), zipped.Close()))
	return packed.Bytes()
}

func unpack(t *testing.T, archive, dir string) {
	packed, err := os.ReadFile(archive)
	succeed(t, err)
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	succeed(t, err)
	for r := tar.NewReader(zipped); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		succeed(t, err)
		data, err := io.ReadAll(r)
		succeed(t, errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(header.Name)), data, 0o600)))
	}
}
