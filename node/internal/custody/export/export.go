// Package export writes a cluster's data in an open format, and reads it back. It knows
// no feature: labels find the records, and each table's table.Exporter knows how they travel.
package export

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the steps of export and import. HTTP streams them, so no door lists them.
var Feature = op.Feature{
	Rows:      []*op.Row{takeOp, noteOp, beginOp, checkOp, applyOp},
	Observers: []func(*op.Member) op.Observer{erasureCounts.Observer},
}

// maxDownloads bounds the states that slow clients can pin, whose pages the store cannot reuse meanwhile.
const maxDownloads = 2

// Path is the way into a member that can also pin a state for a long read.
type Path interface {
	op.Path
	Pinned(ctx context.Context, look func(*op.Tx)) error
}

// Service is one member's side of export and import.
type Service struct {
	path      Path
	downloads chan struct{}
}

// NewService makes a member's service.
func NewService(path Path) *Service { return &Service{path, make(chan struct{}, maxDownloads)} }

// Request asks for an export. With no selector, it is of everything.
type Request struct {
	selector.Selector
	Protection
	Shared bool        `json:"shared,omitempty" help:"with subject, include the records that are about others too"`
	Wait   op.Patience `json:"wait,omitempty" help:"how long to wait for an erasure to finish removing"`
}

type taken struct {
	ID       string            `json:"id"`
	By       string            `json:"by"`
	Selector selector.Selector `json:"selector"`
	Shared   bool              `json:"shared"`
	Protection
}

// takeOp allows an export. The trail hears of a refusal here, and of an export from its witness.
var takeOp = op.Write(op.Spec{Name: "export.take", Tier: tiers.Steward, Human: true, Resource: "export", Unlisted: true}, take)

func take(tx *op.Tx, in Request) (taken, error) {
	_, err := in.target(tx)
	switch err = cmp.Or(err, in.check(tx)); {
	case err != nil:
		return taken{}, err
	case in.Shared && in.Subject == "":
		return taken{}, op.Invalid("shared goes only with subject, since no other export withholds anything")
	case table.Erasing(tx) != nil: // a document in mid-erasure has text that no label marks
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{op.ErasedTopic}})
		return taken{}, op.Conflict("an erasure is still removing records; export when erase.list shows it past that stage")
	}
	tx.Trace.Resources = []string{}
	return taken{strings.ToLower(rand.Text()[:12]), tx.Caller.Name, in.Selector, in.Shared, in.Protection}, nil
}

// target takes only a missing selector for everything. An empty one, as from an unset variable, is a mistake.
func (in Request) target(tx *op.Tx) (selector.Target, error) {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(bytes.TrimPrefix(tx.Call.Args[0], []byte("\ufeff")), &given) // the row has read it already
	for _, option := range []string{"wait", "shared", "recipients", "plaintext"} {
		delete(given, option)
	}
	if len(given) == 0 && in.Selector == (selector.Selector{}) {
		return selector.Target{Kind: lines.Everything}, nil
	}
	return in.Resolve(tx)
}

// Download writes an export for a caller. It writes nothing if it is refused.
func (s *Service) Download(ctx context.Context, who op.Principal, input []byte, w io.Writer) error {
	result, err := op.DoOne(ctx, s.path, who, op.Call{Row: takeOp, Args: [][]byte{input}})
	if err != nil {
		return err
	}
	var t taken
	if err := json.Unmarshal(result, &t); err != nil {
		return err
	}
	select {
	case s.downloads <- struct{}{}:
		defer func() { <-s.downloads }()
	default:
		return op.Unavailable("this member is already sending %d exports; wait for one to end, or use another member", maxDownloads)
	}
	if err := s.path.Pinned(ctx, func(*op.Tx) {}); err != nil { // so that no earlier erasure is seen as a new one
		return err
	}
	protected, end, err := t.writer(erasureCounts.Of(s.path.Member()).guard(w))
	if err != nil {
		return err
	}
	out := s.witness(ctx, who, t, protected)
	if failure := s.path.Pinned(ctx, func(tx *op.Tx) { err = write(tx, t, out) }); failure != nil {
		return failure
	}
	if err != nil {
		return err
	}
	return end()
}

func write(tx *op.Tx, t taken, w *witness) error {
	if len(table.Restricted(tx).Erasing) > 0 {
		return table.ErrErasing
	}
	h := lines.Header{ID: t.ID, TakenAt: tx.Time(), By: t.By, Folkmoot: tx.Member().Version, Scope: lines.Scope{Kind: lines.Everything}}
	h.Counters, h.LastErasure = map[table.Counter]uint64{}, erase.Latest(tx)
	for _, counter := range counters() {
		if n := counter.Last(tx); n > 0 {
			h.Counters[counter] = n
		}
	}
	m := newManifest(tx)
	m.witness = w
	refs := m.everything()
	if t.Selector != (selector.Selector{}) {
		target, err := t.Selector.Resolve(tx)
		if err != nil {
			return err
		}
		h.Scope = lines.Scope{Kind: target.Kind, Name: target.Name}
		refs, h.Withheld = m.choose(target, t.Shared)
	}
	out, err := lines.NewWriter(w, h)
	if err != nil {
		return err
	}
	for ref := range refs {
		if err := m.write(out, ref, table.Ref{}); err != nil {
			return err
		}
	}
	return out.End()
}

func counters() (all []table.Counter) {
	for _, c := range table.Exporters() {
		all = slices.Concat(all, c.Counters)
	}
	return all
}

var erasureCounts op.PerMember[erasures]

// erasures follows the log, so that an export stops sending what an erasure has made unreadable since it began.
type erasures struct{ steps atomic.Uint64 }

// Rebuild implements op.Observer. A snapshot may hide an erasure.
func (e *erasures) Rebuild(*op.Tx) { e.steps.Add(1) }

// Applied implements op.Observer.
func (e *erasures) Applied(_ *op.Tx, effects op.Effects) {
	for _, event := range effects.Events {
		if event.Topic == op.ErasedTopic {
			e.steps.Add(1)
		}
	}
}

// guard returns a writer that fails from the next erasure on.
func (e *erasures) guard(w io.Writer) io.Writer { return guarded{w, e, e.steps.Load()} }

type guarded struct {
	w        io.Writer
	erasures *erasures
	steps    uint64
}

func (g guarded) Write(p []byte) (int, error) {
	if g.erasures.steps.Load() != g.steps {
		return 0, table.ErrErasing
	}
	return g.w.Write(p)
}
