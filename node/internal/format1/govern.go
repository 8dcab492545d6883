package format1

import (
	"strings"
	"time"

	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// docDelta also works out whom each line of the version is about, which format 1 did not store.
func docDelta(r record) {
	same(r)
	r.check(doc.TraceVersion(r.tx, r.key))
}

func proposal(r record) {
	var old struct{ ID, State string }
	var more fields
	if r.read(&old); old.State == "open" {
		more = fields{"until": r.firesAt("proposal.open", r.key)}
	}
	r.adopt(old.ID, more)
}

func proposalBody(r record) { r.adopt(r.serialID("prop_", r.key, 10), nil) }

func run(r record) {
	var old struct {
		ID, Runner string
		Lease      time.Duration
		Until      op.Instant
	}
	r.read(&old)
	r.adopt(old.ID, fields{"lease": table.Lease{Holder: old.Runner, Length: old.Lease, Until: old.Until}})
}

// openRun was keyed by role/runner, and is keyed by the run's id now.
func openRun(r record) {
	var old struct{ Run string }
	r.read(&old)
	role, runner, _ := strings.Cut(r.key, "/")
	r.adopt(old.Run, fields{"role": role, "runner": runner})
}

// runKey had no value. It drops those of a run that has ended, which a timer was removing.
func runKey(r record) {
	if run, name, _ := strings.Cut(r.key, "/key:"); r.has("run.open", run) {
		r.store(table.Ref{Table: r.space, Key: r.key}, op.Never, op.KeyLabel(name))
	}
}

// runChange gathers what two other spaces said of a run's change to a document.
func runChange(r record) {
	run, path, _ := strings.Cut(r.key, "/")
	var products []string
	for product := range r.under("run.product", r.key+"#") {
		products = append(products, strings.TrimPrefix(product.key, run+"/"))
	}
	r.adopt(r.key, fields{"products": products, "covered": r.coverageOf(run)[path]})
}

// coverage has, by path and then by gate, the versions that a run's requests covered.
type coverage struct {
	run      string
	versions map[string]map[string]int
}

// coverageOf remembers its last answer, since a run may have a thousand changes and they come together.
func (s *step) coverageOf(run string) map[string]map[string]int {
	if s.covered.run == run {
		return s.covered.versions
	}
	versions := map[string]map[string]int{}
	for gate := range s.under("run.covered", run+"/") {
		var byPath map[string]int
		gate.read(&byPath)
		for path, version := range byPath {
			if versions[path] == nil {
				versions[path] = map[string]int{}
			}
			versions[path][strings.TrimPrefix(gate.key, run+"/")] = version
		}
	}
	s.covered = coverage{run, versions}
	return versions
}
