package table

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Spec says what a table's records are. Every field is optional.
// A record that embeds op.About is labelled with its subjects, whether or not its table has a Spec.
type Spec[T any] struct {
	// Kind is what people call the records, such as "patterns". Leave it empty for
	// records that only serve others: they are erased, but not counted or held.
	Kind string
	// Transient records, such as locks, still expire and can be given up under a legal hold.
	Transient bool

	// IDs says that the keys are serial ids. They then sort by number, and an import reserves them.
	IDs IDs
	// Key returns the key that a record belongs under, which an import checks. IDs needs it.
	Key func(T) string

	// Parent is the table of what each record is part of, and ParentKey returns its key there, or "" for none.
	// Removing a parent removes its parts. An export brings the parent along, and an import needs it.
	Parent    Source
	ParentKey func(key string, value T) string

	// Author returns the identity that wrote the record.
	Author func(T) string
	// Audience returns whom the record is addressed to: identities, a RoleAudience, or a Ref.Audience.
	// Like its author, they need no grant to read it.
	Audience func(T) []string
	// SharesAudience adds the author and the audience of the record's parent to its own.
	SharesAudience bool
	// IsAudience says that the audience of a searched record may point to these. They must not expire, nor point to others.
	IsAudience bool
	// Resource returns what a contract calls the record, or the whole that it belongs to, such as team:ward.
	Resource func(T) string
	// SelfJudged says that the feature judges the subjects itself, as for each section of a document, so no guard does.
	SelfJudged bool
	// Labels returns whatever else the record concerns, such as its session or its other authors.
	Labels func(T) []op.Label
	// Recall offers the records to memory.recall.
	Recall Recall[T]
	// Text returns the fields that people wrote, in a table without Recall. An erasure asks before it destroys untagged text.
	Text func(T) []string

	// Lifetime returns how long Put keeps the record. Zero is for good.
	Lifetime func(T) time.Duration
	// Ended returns when the record stopped being open work, or the zero time if it still is. Retention counts from then.
	Ended func(T) time.Time
	// Bundled says that the records pile up and seldom change, so that those which have ended should cost no memory.
	Bundled bool

	// Overwrites reports whether replacing a record loses something that people wrote in it. Under a legal hold, the
	// earlier value is then kept for exports. A table that has it also keeps what is deleted, or gains a subject.
	Overwrites func(was, now T) bool

	// Lease returns the lease under which the record is held now, or the zero Lease. Its end is a deadline.
	Lease func(T) Lease
	// Deadline returns when the record lapses, or op.Never.
	Deadline func(T) op.Instant
	// Lapse changes a record whose deadline has passed into what it then is, which must have no such deadline.
	// The leader stores the result. Until it has, each read applies Lapse, so it must not write.
	Lapse func(tx *op.Tx, value *T)
	// Timeout replaces Lapse where a deadline needs writes. The leader runs it once, and it stores the record itself.
	Timeout func(tx *op.Tx, value *T)

	// Decision puts the records that wait for somebody's decision in queue.list.
	Decision Decision[T]

	// Changed runs after each write, import, removal and expiry of a record, to wake waiters and keep
	// totals. was is nil for a new record, and now for one that has gone. It must modify neither.
	Changed func(tx *op.Tx, was, now *T)
	// IgnoresReplaced gives Changed a nil was for every write, which spares decoding the value that the write replaces.
	IgnoresReplaced bool
	// Remove replaces Delete when an erasure, or the removal of its parent, takes the record.
	// It may do a part of the work: it is called again for as long as the record is there.
	Remove func(tx *op.Tx, key string, value T)
	// Mend takes what is erased out of a record that is mostly someone else's, and with it the label.
	// If it reports false, the record is removed. Like Remove, it may do a part.
	Mend func(tx *op.Tx, key string, value T, erased Erasure) bool
	// Shared lists what erasing the record would destroy of another's, or untagged, short of the whole record: a
	// document's lines, or the tasks that wait for it. It changes nothing. If Erasure.Keep is set, Mend must spare them.
	// A record that is another's as a whole needs no function: see Survey.SharedWhole and Ref.Keep.
	Shared func(tx *op.Tx, key string, value T, erased Erasure) []Share
	// RemovedWith returns the key of the record of this table whose Remove takes this one too, or "". If this one is kept, so is that.
	RemovedWith func(T) string
	// Divisible says that Mend can part one subject's text from another's, so only Shared says what is shared.
	// Its Shared and AlsoErases also answer for its parts, once, however many of them an erasure reaches.
	Divisible bool
	// AlsoErases returns the labels of what cannot outlive the record's erasure. It changes nothing.
	AlsoErases func(tx *op.Tx, key string, value T, erased Erasure) []op.Label

	// Export says how the records travel. By default each leaves as its JSON. See ExportAs for another form.
	Export Export
	// Import may change or refuse a record that an import is about to store.
	Import func(tx *op.Tx, value *T) error
}

// Declare gives a table its Spec, and returns it.
func Declare[T any](t Table[T], spec Spec[T]) Table[T] {
	t.base.declare(&spec, options{
		kind: spec.Kind, transient: spec.Transient, selfJudged: spec.SelfJudged, ids: spec.IDs, parent: spec.Parent, queue: spec.Decision.Kind, export: spec.Export,
		timed: spec.Lease != nil || spec.Deadline != nil, lapses: spec.Lapse != nil, watched: spec.Changed != nil,
		sharesAudience: spec.SharesAudience, preserved: spec.Overwrites != nil, ignoresReplaced: spec.IgnoresReplaced,
		mends: spec.Mend != nil, ownRemoval: spec.Remove != nil, erasesMore: spec.AlsoErases != nil,
		isAudience: spec.IsAudience, shares: spec.Shared != nil, divisible: spec.Divisible, deciderTier: spec.Decision.Tier,
		ends: spec.Ended != nil, bundled: spec.Bundled,
		recall: offer{spec.Recall.Kind, spec.Recall.Show, spec.Recall.Input, spec.Recall.Uses, spec.Recall.KeyOf},
	})
	return t
}

// options are the part of a Spec that does not depend on its records' type.
type options struct {
	kind       string
	transient  bool
	selfJudged bool
	divisible  bool
	ids        IDs
	parent     Source
	queue      string
	export     Export
	recall     offer

	deciderTier tiers.Tier

	sharesAudience, isAudience, preserved, ignoresReplaced, bundled bool

	// These say which functions the Spec has, so that no record is decoded in vain.
	timed, lapses, watched, mends, ownRemoval, erasesMore, shares, ends bool
}

func (t *base) declare(spec hooks, o options) {
	t.spec, t.options, t.declared = spec, o, true
	if o.parent != nil {
		parent := o.parent.source().table
		parent.parts = append(parent.parts, t)
	}
	if o.isAudience {
		audienceTables = append(audienceTables, t)
	}
	if o.queue != "" {
		t.joinQueue()
	}
	if o.recall.kind != "" {
		t.joinRecall()
	}
}

// facts are what a Spec says of one record.
type facts struct {
	parentKey, author, resource string
	audience                    []string
	labels                      []op.Label
	lease                       Lease
	deadline                    op.Instant
	undecided                   bool
}

// hooks is a Spec without its type parameter, which keeps the rest of the package
// from being compiled again for each table. Each value is a pointer to a record.
type hooks interface {
	facts(key string, value any) facts
	key(value any) (key string, declared bool)
	passages(tx *op.Tx, key string, value any) []Passage
	hasText(value any) bool
	lifetime(value any) time.Duration
	ended(value any) time.Time
	overwrites(was, now any) bool
	lapse(tx *op.Tx, value any)
	timeout(tx *op.Tx, value any) (declared bool)
	item(tx *op.Tx, value any) (QueueItem, bool)
	changed(tx *op.Tx, was, now any)
	remove(tx *op.Tx, key string, value any)
	mend(tx *op.Tx, key string, value any, erased Erasure) bool
	alsoErases(tx *op.Tx, key string, value any, erased Erasure) []op.Label
	shared(tx *op.Tx, key string, value any, erased Erasure) []Share
	removedWith(value any) string
	imported(tx *op.Tx, value any) error
}

// noSpec has no functions, so it serves a table of any type.
var noSpec = &Spec[struct{}]{}

func (s *Spec[T]) facts(key string, value any) (f facts) {
	v, _ := value.(*T)
	if s.ParentKey != nil {
		f.parentKey = s.ParentKey(key, *v)
	}
	if s.Author != nil {
		f.author = s.Author(*v)
	}
	if s.Audience != nil {
		f.audience = s.Audience(*v)
	}
	if s.Resource != nil {
		f.resource = s.Resource(*v)
	}
	if s.Labels != nil {
		f.labels = s.Labels(*v)
	}
	if s.Lease != nil {
		f.lease = s.Lease(*v)
	}
	if s.Deadline != nil {
		f.deadline = s.Deadline(*v)
	}
	f.undecided = s.Decision.Open != nil && s.Decision.Open(*v)
	return f
}

func (s *Spec[T]) key(value any) (string, bool) {
	if s.Key == nil {
		return "", false
	}
	return s.Key(*value.(*T)), true
}

func (s *Spec[T]) passages(tx *op.Tx, key string, value any) []Passage {
	return s.Recall.Passages(tx, key, *value.(*T))
}

func (s *Spec[T]) hasText(value any) bool {
	return s.Recall.Kind != "" || s.Text != nil && Paragraphs(s.Text(*value.(*T))...) != ""
}

func (s *Spec[T]) lifetime(value any) time.Duration {
	if s.Lifetime == nil {
		return 0
	}
	return s.Lifetime(*value.(*T))
}

func (s *Spec[T]) ended(value any) time.Time { return s.Ended(*value.(*T)) }

func (s *Spec[T]) overwrites(was, now any) bool { return s.Overwrites(*was.(*T), *now.(*T)) }

func (s *Spec[T]) lapse(tx *op.Tx, value any) { s.Lapse(tx, value.(*T)) }

func (s *Spec[T]) timeout(tx *op.Tx, value any) bool {
	if s.Timeout != nil {
		s.Timeout(tx, value.(*T))
	}
	return s.Timeout != nil
}

func (s *Spec[T]) item(tx *op.Tx, value any) (QueueItem, bool) {
	return s.Decision.Item(tx, *value.(*T))
}

func (s *Spec[T]) changed(tx *op.Tx, was, now any) {
	before, _ := was.(*T)
	after, _ := now.(*T)
	s.Changed(tx, before, after)
}

func (s *Spec[T]) remove(tx *op.Tx, key string, value any) { s.Remove(tx, key, *value.(*T)) }

func (s *Spec[T]) mend(tx *op.Tx, key string, value any, erased Erasure) bool {
	return s.Mend(tx, key, *value.(*T), erased)
}

func (s *Spec[T]) alsoErases(tx *op.Tx, key string, value any, erased Erasure) []op.Label {
	return s.AlsoErases(tx, key, *value.(*T), erased)
}

func (s *Spec[T]) shared(tx *op.Tx, key string, value any, erased Erasure) []Share {
	return s.Shared(tx, key, *value.(*T), erased)
}

func (s *Spec[T]) removedWith(value any) string {
	if s.RemovedWith == nil {
		return ""
	}
	return s.RemovedWith(*value.(*T))
}

func (s *Spec[T]) imported(tx *op.Tx, value any) error {
	if s.Import == nil {
		return nil
	}
	return s.Import(tx, value.(*T))
}
