package memory

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/embedder"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const (
	defaultResults = 10
	// maxResultLabels ends an answer early, since its audit record inherits them.
	maxResultLabels = 5000
)

var recallOp = op.Read(op.Spec{
	Name: "memory.recall",
	Help: "Search what the team knows: memories, stashes, documents, mail, tasks and patterns.",
	Tier: tiers.Observer, Resource: "memory", Here: true,
}, recall)

type recallInput struct {
	Query     string       `json:"query,omitempty" max:"16384" help:"a question (default the newest)"`
	Embedding []float32    `json:"embedding,omitempty" items:"16384" help:"a vector to compare with those that writers gave"`
	Kinds     []string     `json:"kinds,omitempty" items:"20" help:"any of memory, stash, doc, mail, task and pattern"`
	Agent     op.Name      `json:"agent,omitempty" help:"only what this identity wrote"`
	Session   string       `json:"session,omitempty" max:"256" help:"only this session's memories"`
	Thread    string       `json:"thread,omitempty" max:"256" help:"only this thread's memories"`
	Tags      []string     `json:"tags,omitempty" items:"100" help:"only what has all of these"`
	Subjects  []op.Subject `json:"subjects,omitempty" items:"100" help:"only what is about any of these"`
	Since     time.Time    `json:"since,omitzero" help:"only from this time on"`
	Until     time.Time    `json:"until,omitzero" day:"end" help:"only up to this time"`
	Limit     int          `json:"limit,omitempty" range:"1,1000" help:"the most items to return (default 10)"`
	MaxBytes  int          `json:"max_bytes,omitempty" range:"64,8388608" help:"cut the answer to fit this size"`
}

type recalled struct {
	Items   []result `json:"items" help:"the best first"`
	Omitted int      `json:"omitted,omitempty" help:"how many further items did not fit max_bytes"`
	Notice  string   `json:"notice,omitempty"`
}

type result struct {
	Kind       string    `json:"kind"`
	ID         string    `json:"id"`
	Text       string    `json:"text"`
	Cut        bool      `json:"cut,omitempty" help:"it was shortened to fit max_bytes"`
	Agent      string    `json:"agent" help:"who wrote it"`
	At         time.Time `json:"at,omitzero"`
	Score      float64   `json:"score"`
	Why        string    `json:"why,omitempty" help:"why it ranks here"`
	Status     string    `json:"status,omitempty" help:"of a pattern or a task; nobody has validated a staged pattern"`
	Supersedes string    `json:"supersedes,omitempty" help:"the memory that it replaced"`
	Speaker    string    `json:"speaker,omitempty"`
	Thread     string    `json:"thread,omitempty"`
	Tags       []string  `json:"tags,omitempty"`
	op.About
	More call `json:"more,omitzero" help:"the operation, with its input, that shows all of it"`

	passage table.Passage
	// replaced is the older memory that the query matched, if any. Why tells of its words.
	replaced table.Passage
	matched  []string // the words of the query that it has, the rarest first
	focus    int      // the place in Text that a cut keeps
}

type call struct {
	Operation string            `json:"operation"`
	Input     map[string]string `json:"input"`
}

func recall(tx *op.Tx, in recallInput) (recalled, error) {
	q, err := in.query(tx)
	if err != nil {
		return recalled{}, err
	}
	out, labels := recalled{Items: []result{}}, 0
	if q.Vector == nil {
		q.Vector, out.Notice = embedder.Query(tx, q.Text)
	}
	for r := range results(tx, q) {
		out.Items, labels = append(out.Items, r), labels+len(r.passage.Labels)+len(r.replaced.Labels)
		if len(out.Items) == q.Limit || labels > maxResultLabels {
			break
		}
	}
	if len(in.Embedding) > 0 && (q.Text != "" || len(out.Items) == 0) { // otherwise the results show that it is of the right size
		if err := checkSize(tx, len(in.Embedding)); err != nil {
			return recalled{}, err
		}
	}
	out = out.fitted(cmp.Or(in.MaxBytes, maxAnswerBytes))
	for _, r := range out.Items {
		r.passage.Disclose(tx)
		r.replaced.Disclose(tx)
		if r.Supersedes != "" {
			tx.Show(memories.Ref(r.Supersedes).Labels(tx)...)
		}
	}
	return out, nil
}

// finder turns the hits of one recall into results. The store has the last word on each.
type finder struct {
	tx       *op.Tx
	query    search.Query
	history  history
	outlines map[table.Ref]*table.Outline // so that a document is parsed once
	shown    map[table.Ref]bool
}

func results(tx *op.Tx, q search.Query) iter.Seq[result] {
	f := finder{tx, q, newHistory(tx), map[table.Ref]*table.Outline{}, map[table.Ref]bool{}}
	return func(yield func(result) bool) {
		for hit := range index.Search(tx, q) {
			if r, ok := f.resultOf(hit); ok && !yield(r) {
				return
			}
		}
	}
}

func (f finder) resultOf(hit search.Hit) (result, bool) {
	ref, part, why := hit.Ref, hit.Part, hit.Why()
	// The index has every committed change, but none of a batch's own.
	if kept, ok := hit.Whole.(*table.Outline); ok && !f.tx.InBatch() {
		f.outlines[ref] = kept
	}
	if ref == memories.Ref(ref.Key) {
		if isListing(f.query) && !isCurrent(f.tx, ref.Key) {
			return result{}, false
		}
		switch current := f.history.currentOf(ref.Key); current {
		case ref.Key:
		case "":
			return result{}, false
		default:
			ref, part, why = memories.Ref(current), "", append(why, "by way of a memory that it replaced")
		}
	}
	if f.shown[ref] {
		return result{}, false
	}
	p, found := f.passageAt(ref, part)
	if !found || !passes(f.query, p) {
		return result{}, false
	}
	f.shown[ref] = !p.Separate

	r := result{
		Kind: p.Kind, ID: p.ID, Text: p.Shown(), Agent: p.Agent, At: p.At, Score: hit.ShownScore(),
		Why:    cmp.Or(strings.Join(why, "; "), "newest first"),
		Status: p.Status, Speaker: p.Speaker, Thread: p.Thread, Tags: p.Tags, About: p.About, passage: p, matched: hit.Words(),
	}
	r.More.Operation, r.More.Input = f.outlines[ref].More(f.tx, p)
	if ref != hit.Ref {
		r.replaced, _ = f.passageAt(hit.Ref, hit.Part)
	}
	if p.Kind == memoryKind {
		m, _ := readable(f.tx, p.ID)
		if _, ok := readable(f.tx, m.Supersedes); ok {
			r.Supersedes = m.Supersedes
		}
	}
	return r, true
}

// passageAt returns a passage that the caller may read, with the subjects that the caller may know of.
func (f finder) passageAt(ref table.Ref, part string) (table.Passage, bool) {
	if f.outlines[ref] == nil {
		f.outlines[ref] = ref.Outline(f.tx)
	}
	p, found := f.outlines[ref].Passage(f.tx, part)
	known := slices.DeleteFunc(slices.Clone(p.Carried.Subjects), func(s op.Subject) bool { return !access.Knows(f.tx, s) })
	p.About, p.Carried = p.And(op.About{Subjects: known}), op.About{}
	return p, found
}
