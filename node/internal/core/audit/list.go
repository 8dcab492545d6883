package audit

import (
	"iter"
	"sort"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// maxSearched bounds the records that one page looks through, so that a filter
// that matches little still answers promptly.
const maxSearched = 500_000

// quickSearched is that bound for someone who waits at a screen.
const quickSearched = 20_000

var listOp = op.Read(op.Spec{
	Name: "audit.list",
	Help: "List the audit trail, oldest first.",
	Tier: tiers.Steward, OpenTo: op.Auditors, Resource: "audit", Here: true,
}, list)

type listInput struct {
	Actor    string     `json:"actor,omitempty" help:"only what this identity did"`
	Op       string     `json:"op,omitempty" help:"only this operation or Redis command"`
	Resource string     `json:"resource,omitempty" help:"only this resource, with or without its kind: pattern:pat_1 or pat_1"`
	Subject  op.Subject `json:"subject,omitempty" help:"only what touched data about this person"`
	Outcome  string     `json:"outcome,omitempty" help:"only ok, or this kind of error"`
	Since    time.Time  `json:"since,omitzero" help:"only from this time on"`
	Changes  bool       `json:"changes,omitempty" help:"leave out the reads that were allowed"`
	Newest   bool       `json:"newest,omitempty" help:"list the newest first"`
	Quick    bool       `json:"quick,omitempty" help:"look through 20,000 records for this page, in place of 500,000"`
	op.Page
}

type item struct {
	Seq         uint64    `json:"seq"`
	At          time.Time `json:"at"`
	Actor       string    `json:"actor"`
	Op          string    `json:"op"`
	Resource    string    `json:"resource"`
	Outcome     string    `json:"outcome"`
	Door        string    `json:"door"`
	Count       uint64    `json:"count,omitempty"`
	Detail      string    `json:"detail,omitempty" help:"what changed, and why"`
	CarriedFrom uint64    `json:"carried_from,omitempty" help:"the seq of the record that this one continues, which an erasure emptied"`
}

func (in listInput) matches(tx *op.Tx, r Record) bool {
	return (in.Actor == "" || in.Actor == r.Actor) &&
		(in.Op == "" || strings.EqualFold(in.Op, r.Op)) &&
		(in.Outcome == "" || strings.EqualFold(in.Outcome, r.Outcome)) &&
		(in.Resource == "" || in.Resource == op.Label(r.Resource).Name() || in.Resource == r.Resource) &&
		(in.Subject == "" || op.Selection{op.SubjectLabel(string(in.Subject))}.Covers(r.concerns(tx)...)) &&
		r.AtMillis >= in.Since.UnixMilli()
}

func allowedRead(tx *op.Tx, r Record) bool {
	row := tx.Member().Catalog.Row(strings.ToLower(r.Op))
	return row != nil && !row.Writes && r.Outcome == OK
}

func (r Record) item(seq uint64) item {
	carriedFrom, _ := strconv.ParseUint(r.note(carriedKind), 10, 64)
	return item{
		Seq: seq, At: time.UnixMilli(r.AtMillis).UTC(), Actor: r.Actor, Op: r.Op, Resource: r.Resource,
		Outcome: r.Outcome, Door: r.Door, Count: r.Count, Detail: r.note(detailKind), CarriedFrom: carriedFrom,
	}
}

// span returns the seqs of the first and the last record that a page may look at.
func (in listInput) span(tx *op.Tx) (first, last uint64, _ error) {
	last, _ = head(tx)
	pruned, _ := base(tx)
	first = max(pruned+1, firstSince(tx, last, in.Since))
	if in.After == "" {
		return first, last, nil
	}
	switch after, err := strconv.ParseUint(in.After, 10, 63); {
	case err != nil || after == 0:
		return 0, 0, op.Invalid("after must be the next of an earlier page, or a record's seq")
	case in.Newest:
		return first, min(last, after-1), nil
	default:
		return max(first, after+1), last, nil
	}
}

func list(tx *op.Tx, in listInput) (op.List[item], error) {
	page := op.List[item]{Items: []item{}}
	first, last, err := in.span(tx)
	if err != nil {
		return page, err
	}

	left, previous, screened := maxSearched, uint64(0), screen(tx)
	if in.Quick {
		left = quickSearched
	}
	for seq, l := range links(tx, first, last, in.Newest) {
		r := screened(l.record())
		matches := in.matches(tx, r) && (!in.Changes || !allowedRead(tx, r))
		if left--; left < 0 || matches && len(page.Items) == in.Size() {
			page.Next = strconv.FormatUint(previous, 10)
			break
		}
		if previous = seq; matches {
			page.Items = append(page.Items, r.item(seq))
		}
	}
	return page, nil
}

// firstSince skips the blocks written before since. Their records are older
// still, because cluster time never goes back and is never behind the wall clock.
func firstSince(tx *op.Tx, length uint64, since time.Time) uint64 {
	if since.IsZero() {
		return 1
	}
	const memberSkew = time.Minute // a read is timed by the member that served it
	return 1 + uint64(sort.Search(int(length), func(i int) bool {
		b, _ := blockAt(tx, uint64(i)+1)
		return int64(b.Written.Add(memberSkew)) >= since.UnixMilli()
	}))
}

func links(tx *op.Tx, first, last uint64, backward bool) iter.Seq2[uint64, link] {
	return func(yield func(uint64, link) bool) {
		var b block
		for n := first; n <= last; n++ {
			seq := n
			if backward {
				seq = last - (n - first)
			}
			if len(b.Links) == 0 || seq < b.First || seq > b.last() {
				b = holding(tx, seq)
			}
			if !yield(seq, b.Links[seq-b.First]) {
				return
			}
		}
	}
}
