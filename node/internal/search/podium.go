package search

import (
	"cmp"
	"math"
	"slices"

	"folkmoot/node/internal/table"
)

// Place orders results: by score and then tiebreak, the greatest first, and then by record and part.
type Place struct {
	Score float64
	// Tiebreak is the document's time if the query has Context, and otherwise its confidence.
	Tiebreak float64
	Ref      table.Ref
	Part     string
}

func (p *Place) compare(o *Place) int {
	if order := cmp.Or(cmp.Compare(o.Score, p.Score), cmp.Compare(o.Tiebreak, p.Tiebreak)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(p.Ref.Table, o.Ref.Table), cmp.Compare(p.Ref.Key, o.Ref.Key), cmp.Compare(p.Part, o.Part))
}

// placed is a document on a podium.
type placed struct {
	score, tiebreak float64
	slot            uint32
}

// podium keeps the best documents that follow a place. It sorts only when it holds twice too many.
type podium struct {
	*ranking
	size  int
	after *Place
	kept  []placed
	worst placed // of those kept at the latest sort
}

func (r *ranking) newPodium(size int, after *Place) *podium {
	return &podium{ranking: r, size: size, after: after, worst: placed{score: math.Inf(-1)}}
}

func (r *ranking) placeOf(p placed) Place {
	return Place{p.score, p.tiebreak, r.documents[p.slot].ref, r.documents[p.slot].part}
}

func (r *ranking) comparePlaced(a, b placed) int {
	if order := cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.tiebreak, a.tiebreak)); order != 0 {
		return order // without a look at the documents
	}
	first, second := r.placeOf(a), r.placeOf(b)
	return first.compare(&second)
}

// floor returns the least score that may still be kept.
func (p *podium) floor() float64 { return p.worst.score }

func (p *podium) offer(slot uint32, score float64) {
	if score < p.worst.score {
		return
	}
	offered := placed{score, p.tiebreak(slot), slot}
	if p.comparePlaced(offered, p.worst) > 0 || p.judge != nil && !p.judge.mayRead(slot, p.groupOf[slot]) {
		return
	}
	if p.after != nil {
		if place := p.placeOf(offered); place.compare(p.after) <= 0 {
			return
		}
	}
	if p.kept = append(p.kept, offered); len(p.kept) == 2*p.size {
		p.ranked()
	}
}

// ranked returns what is kept, the best first.
func (p *podium) ranked() []placed {
	slices.SortFunc(p.kept, p.comparePlaced)
	if len(p.kept) >= p.size {
		p.kept = p.kept[:p.size]
		p.worst = last(p.kept)
	}
	return p.kept
}
