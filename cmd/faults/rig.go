package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"folkmoot/cmd/internal/process"
)

// The rig is compiled into the engine through an overlay, so the product's source has no trace of it.
// It moves a member's wall clock, reports its checksum, and can break it on purpose.
//
//go:embed rig/engine.go.txt
var rigSource []byte

// The ways to break a member, which show that the checks can fail.
const (
	staleReads   = "stale-reads"
	earlyReplies = "early-replies"
	blindRetries = "blind-retries"
	staleGrants  = "stale-grants"
	staleIndexes = "stale-indexes"
	staleCaches  = "stale-caches"
)

var sabotages = []string{staleReads, earlyReplies, blindRetries, staleGrants, staleIndexes, staleCaches}

// grafts are statements that go at the start of the engine's functions.
var grafts = []struct{ file, function, statement string }{
	{"engine.go", "func Open(", "rigUp(&cfg)"},
	{"read.go", "func needsConfirming(", `if sabotaged("` + staleReads + `") { return false }`},
	{"commit.go", "func (b *batch) commit(", `if sabotaged("` + earlyReplies + `") { b.replyEarly() }`},
	{"tickets.go", "func (t *tickets) markApplied(", `if sabotaged("` + blindRetries + `") { return }`},
	{"machine.go", "func (e *Engine) observe(", "tell = deafen(tell)"},
}

// buildRigged compiles folkmoot with the rig into dir.
func buildRigged(dir string) (program string, err error) {
	listed, err := exec.Command("go", "list", "-f", "{{.Dir}}", "folkmoot/node/internal/engine").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find Folkmoot's source; run this in its repository: %w", err)
	}
	engine := strings.TrimSpace(string(listed))
	files := map[string][]byte{"rig.go": rigSource}
	for _, g := range grafts {
		source, err := os.ReadFile(filepath.Join(engine, g.file))
		if err != nil {
			return "", err
		}
		before, after, found := bytes.Cut(source, []byte("\n"+g.function))
		signature, body, _ := bytes.Cut(after, []byte(" {"))
		if !found {
			return "", fmt.Errorf("the engine's %s no longer has %q; update the grafts in cmd/faults/rig.go", g.file, g.function)
		}
		files[g.file] = fmt.Appendf(nil, "%s\n%s%s { %s; %s", before, g.function, signature, g.statement, body)
	}
	replace := map[string]string{}
	for name, source := range files {
		replace[filepath.Join(engine, name)] = filepath.Join(dir, name+".rigged")
		if err := os.WriteFile(filepath.Join(dir, name+".rigged"), source, 0o600); err != nil {
			return "", err
		}
	}
	overlay := filepath.Join(dir, "overlay.json")
	if err := writeJSON(overlay, map[string]any{"Replace": replace}); err != nil {
		return "", err
	}
	return process.Build(dir, "-overlay", overlay)
}

// rigSettings reach a member within 50 ms, and outlast its restarts.
type rigSettings struct {
	Skew     time.Duration
	Sabotage string
	Report   bool
}

func (m *member) setRig(change func(*rigSettings)) error {
	change(&m.rig)
	return writeJSON(m.DataDir()+".rig", m.rig)
}

// state is a member's last entry and the checksum of its records there, once Report is set.
func (m *member) state() (seq uint64, checksum string, err error) {
	text, err := os.ReadFile(m.DataDir() + ".state")
	if err == nil {
		_, err = fmt.Sscan(string(text), &seq, &checksum)
	}
	return seq, checksum, err
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
