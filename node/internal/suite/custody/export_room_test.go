package custody_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

// withLongList returns a cluster whose export takes several steps, most of them for one key.
func withLongList(t *testing.T) site {
	s := startSite(t)
	s.redis("admin").Check(`EVAL "for i=1,6000 do redis.call('RPUSH','list',i..string.rep('x',100)) end" 0`, "(nil)")
	return s
}

func TestAnImportsCheckKnowsTheRoomThatItNeeds(t *testing.T) {
	t.Parallel()
	for name, from := range map[string]site{"every feature": furnished(t), "a long list": withLongList(t)} {
		file, to := from.export(""), from.beside()
		var needed, used float64
		check := func(body []byte) ([]byte, error) {
			answer, err := to.step(body)
			var found struct {
				Room struct{ Needed, Used float64 }
			}
			_ = json.Unmarshal(answer, &found) // a refusal is in err
			needed, used = needed+found.Room.Needed, found.Room.Used
			return answer, err
		}
		before := records(to.export(""))
		_, err := send(file, check, export.Options{DryRun: true})
		nodetest.Must(t, err)
		estimate, empty := needed, used
		wantSame(t, before, records(to.export("")))

		// A step may begin at any record, without those that it depends on.
		for _, line := range records(file) {
			if _, err := to.step(fmt.Appendf(nil, `{"do":"check","file":%q}`+"\n%s", strings.Repeat("0", 64), line)); err != nil {
				t.Errorf("%.100s: %v", line, err)
			}
		}

		to.load(file, export.Options{})
		_, err = send(file, check, export.Options{DryRun: true, Again: true, SkipExisting: true})
		nodetest.Must(t, err)
		if taken := used - empty; estimate < 0.95*taken || estimate > 1.05*taken {
			t.Errorf("%s: the check expected %v bytes, and the import took %v", name, estimate, taken)
		}
	}
}

func TestAnImportThatStoppedInsideAKeyIsFinishedDaysLater(t *testing.T) {
	t.Parallel()
	from, to := withLongList(t), startSite(t)
	file, applied := from.export(""), 0
	_, err := send(file, func(body []byte) ([]byte, error) {
		if applied += bytes.Count(body[:14], []byte("apply")); applied > 1 {
			return nil, op.Unknown("lost")
		}
		return to.step(body)
	}, export.Options{})
	wantError(t, err, op.KindUnknown, "and perhaps up to")
	to.Clock.Advance(6 * 24 * time.Hour)
	if result := to.load(file, export.Options{}); result.Earlier == 0 {
		t.Errorf("it began again: %+v", result)
	}
	to.redis("admin").Check("LLEN list", "6000")
}

func TestAnImportLeavesTheDisksFloorFree(t *testing.T) {
	t.Parallel()
	from, full := startSite(t), at(t, nodetest.Start(t, func(c *node.Config) { c.MinFree = 1 << 50 }))
	from.Do(from.Admin, "memory.stash", `{"key":"k","value":1}`)
	file := from.export("")
	full.refuses(file, export.Options{DryRun: true}, op.KindFull, "nothing was imported", "--min-free")

	// The disk fills after the check, which is told that it has this much above its floor.
	for spare, words := range map[int]string{10: "the records need about", 10_000: "the cluster is full"} {
		_, err := send(file, func(body []byte) ([]byte, error) {
			answer, err := full.step(body)
			return diskInAnswer.ReplaceAll(answer, fmt.Appendf(nil, `"disk":{"Bytes":%d,"Floor":1000}`, 1000+spare)), err
		}, export.Options{})
		wantError(t, err, op.KindFull, words, "--min-free")
	}
	full.WantError(full.Admin, "memory.retrieve", `{"key":"k"}`, "not_found", "")
}

var diskInAnswer = regexp.MustCompile(`"disk":{[^}]*}`)
