package search

import "math"

// Scorer is a way to score the matches of a [Condition]. docs/redis-search.md gives the formulas.
type Scorer uint8

// The scorers.
const (
	Unscored Scorer = iota
	BM25
	TFIDF
	// TFIDFByLength divides a word's frequency by the length of the document, and not by the frequency of its commonest word.
	TFIDFByLength
	DisMax
	// BoostAlone gives each document its Attributes.Boost.
	BoostAlone
)

// scoring is the state of a scorer during one selection. It counts only readable documents, and only once a word needs it to.
type scoring struct {
	scorer   Scorer
	snapshot *Snapshot
	having   map[*Terms]float64
}

func (s *scoring) of(c Condition, l *layer, slot uint32) float64 {
	switch boost := l.documents[slot].attributes.boost; s.scorer {
	case Unscored:
		return 0
	case BoostAlone:
		return boost
	case DisMax:
		return c.score(s, l, slot)
	default:
		return boost * c.score(s, l, slot)
	}
}

func (s *scoring) documentsWith(c *Terms) float64 {
	n, counted := s.having[c]
	if !counted {
		for _, l := range s.snapshot.layers {
			n += float64(len(l.shown(c.list(l))))
		}
		s.having[c] = n
	}
	return n
}

func (c *Terms) score(s *scoring, l *layer, slot uint32) float64 {
	if !c.Scored {
		return 0
	}
	frequency, _ := c.frequency(l, slot)
	if s.scorer == DisMax {
		return frequency
	}
	totals := s.snapshot.Totals()
	all, having, length := float64(totals.Documents), s.documentsWith(c), float64(l.lengths[slot])
	switch s.scorer {
	case TFIDF:
		return math.Log2(1+all/having) * frequency / max(1, float64(l.documents[slot].attributes.commonest))
	case TFIDFByLength:
		return math.Log2(1+all/having) * frequency / max(1, length)
	default:
		word := term{rarity: rarity(all, having)}
		return word.worth(frequency / (1 - lengthEffect + lengthEffect*length*all/float64(max(totals.Words, 1))))
	}
}

// rarity is BM25's inverse document frequency.
func rarity(documents, having float64) float64 {
	return math.Log(1 + (documents-having+0.5)/(having+0.5))
}
