package custody_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/audit/auditfile"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestBulkALongTrailIsExportedAndPrunedInBatches(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	lengthen(t, m, 5200, 0)   // so that checkpoints end inside a block, by count
	lengthen(t, m, 2200, 490) // and by size
	all := pages(t, m, 0)
	if len(all) != 3 || len(all[0].Items) != 5000 {
		t.Fatalf("%d pages, the first of %d records", len(all), len(all[0].Items))
	}
	wantProblem(t, "no first page", writeTrail(t, auditfile.CSV, all[1:]...), "gap")
	wantProblem(t, "no middle page", writeTrail(t, auditfile.CSV, all[0], all[2]), "gap")
	wantProblem(t, "no last page", writeTrail(t, auditfile.CSV, all[:2]...), "cut off")
	wantProblem(t, "two exports", writeTrail(t, auditfile.CSV, all[0], pages(t, m, 7300)[0]), "another export")

	m.Do(m.Admin, "memory.stash", `{"key":"chart","value":1,"subjects":["patient-7"]}`)
	_, batches := exportTrail(t, m, 0)
	m.Want(m.Admin, "audit.actors", `{"subject":"patient-7"}`, `{"next":"","pruned":null,"gaps":null}`)
	m.WantError(m.Admin, "audit.prune", text(batches[1]), "precondition", "records 1 to 5000 come before")
	m.Want(m.Admin, "audit.prune", text(batches[0]), `{"removed":5000,"pruned":5000}`)
	m.Want(m.Admin, "audit.prune", text(batches[0]), `{"removed":0,"pruned":5000}`)
	m.Want(m.Admin, "audit.actors", `{"subject":"patient-7"}`, `{"next":"","pruned":true}`)
	m.WantError(m.Admin, "audit.verify", `{"records":10}`, "not_found", "pruned")
	m.Want(m.Admin, "audit.list", `{"op":"audit.prune","resource":"1-5000"}`, `{"items":[{"actor":"admin","outcome":"ok"}]}`)
	m.Want(m.Admin, "audit.list", `{"limit":1,"since":"2029-01-01T00:00:00Z"}`, `{"items":[{"seq":5001}]}`)
	m.Want(m.Admin, "audit.list", `{"newest":true,"after":"5002"}`, `{"items":[{"seq":5001}],"next":""}`)

	// An erasure reseals and cuts the log, so a joiner gets the pruned trail as a snapshot.
	eraseAndWait(m, `"subject":"patient-7"`)
	m.Restart()
	joiner := m.Join("m2")
	joiner.Want(m.Admin, "audit.verify", "", `{"ok":true,"pruned":5000}`)
	joiner.Want(m.Admin, "audit.list", `{"op":"memory.stash"}`, `{"items":[{"resource":"[erased]"}]}`)
	for _, batch := range batches[1:] { // they are from before the erasure
		joiner.Do(m.Admin, "audit.prune", text(batch))
	}
	if v, _ := exportTrail(t, joiner, 0); v.First < 7400 {
		t.Errorf("%+v", v)
	}
	m.Want(m.Admin, "audit.verify", "", `{"ok":true}`)
	m.Do(m.Admin, "cluster.remove", `{"name":"m2"}`) // or m1 waits for its majority as it stops
}

func TestAPruneNeedsAHumanAndThisTrailsOwnExport(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	robot := m.Agent("robot", "steward")
	m.Stop()
	twin := filepath.Join(t.TempDir(), "twin") // as a restore makes: the same key, and a trail that goes its own way
	must(t, os.CopyFS(twin, os.DirFS(m.Config.DataDir)))
	m.Restart()
	m.Do(robot, "memory.stash", `{"key":"k","value":1}`)
	_, batches := exportTrail(t, m, 0)
	good := batches[0]
	m.WantError(robot, "audit.prune", text(good), "denied", "human")

	var c audit.Checkpoint
	must(t, json.Unmarshal([]byte(good.Checkpoint.Statement), &c))
	m.WantError(m.Admin, "audit.prune", text(audit.PruneInput{Checkpoint: good.Checkpoint, Proof: c.Contents}), "precondition", "proof")
	altered := good
	altered.Checkpoint.Statement = strings.Replace(good.Checkpoint.Statement, `"through":`, `"through":1`, 1)
	m.WantError(m.Admin, "audit.prune", text(altered), "invalid", "changed after it was signed")
	other := nodetest.Start(t)
	other.WantError(other.Admin, "audit.prune", text(good), "invalid", "another cluster")

	m.Stop()
	m.Config.DataDir = twin
	m.Restart()
	for range c.Through + 1 {
		m.WantError(m.Admin, "audit.prune", text(good), "conflict", "make a new export")
	}
	m.Want(m.Admin, "audit.list", `{"limit":1}`, `{"items":[{"seq":1}]}`)
}

func TestAPruneStopsAtAHoldOrATime(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	m.Do(m.Admin, "policy.set", `{"audit":"all"}`)
	m.Do(m.Admin, "memory.stash", `{"key":"chart","value":1,"subjects":["patient-7"]}`)
	m.Do(ann, "memory.stash", `{"key":"note","value":1}`)
	m.Do(m.Admin, "session.create", `{"name":"ward"}`)
	conn := redistest.Dial(t, m.RedisAddr())
	conn.Check("AUTH "+m.Admin, "OK")
	conn.Check("SET bed:4 x", "OK")
	m.Clock.Advance(time.Hour)
	m.Do(m.Admin, "memory.stash", `{"key":"late","value":1}`)
	_, batches := exportTrail(t, m, 0)
	in := batches[0]
	for _, step := range [][2]string{
		{`{"subject":"patient-7"}`, `{"resource":"memory:admin/chart"}`}, {`{"agent":"ann"}`, `{"actor":"ann"}`},
		{`{"session":"ward"}`, `{"op":"session.create"}`}, {`{"prefix":"bed:"}`, `{"resource":"key:bed:4"}`},
	} {
		m.Do(m.Admin, "hold.place", step[0])
		pruned := m.Want(m.Admin, "audit.prune", text(in), `{"held":true}`)["pruned"].(float64)
		m.WantError(m.Admin, "audit.prune", text(in), "denied", fmt.Sprint("legal hold covers record ", pruned+1))
		m.Want(m.Admin, "audit.list", `{"limit":1}`, `{"items":[`+step[1]+`]}`)
		m.Do(m.Admin, "hold.release", step[0])
	}
	in.Before = m.Clock.Now()
	m.Want(m.Admin, "audit.prune", text(in), `{"held":null}`)
	m.Want(m.Admin, "audit.list", `{"op":"set"}`, `{"items":[]}`)
	m.Want(m.Admin, "audit.list", `{"op":"memory.stash"}`, `{"items":[{"resource":"memory:admin/late"}]}`)
	m.Want(m.Admin, "audit.verify", "", `{"ok":true}`)
}
