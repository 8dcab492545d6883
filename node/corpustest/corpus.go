// Package corpustest makes random text and embeddings for tests and benchmarks of search.
package corpustest

import (
	"math/rand/v2"
	"slices"
)

// Corpus draws words by Zipf's law, and embeddings that gather around topics and lean one way, as those of real models do.
type Corpus struct {
	*rand.Rand
	words  *rand.Zipf
	topics [][]float64
}

// New returns a corpus whose embeddings have that many numbers. It makes the same draws each time.
func New(embeddingSize int) *Corpus {
	const vocabulary, topics = 50_000, 200
	c := &Corpus{Rand: rand.New(rand.NewPCG(1, 2))}
	c.words = rand.NewZipf(c.Rand, 1.1, 2, vocabulary)
	lean := c.Near(make([]float64, embeddingSize), 1)
	for range topics {
		c.topics = append(c.topics, c.Near(lean, 0.7))
	}
	return c
}

// Near adds normal noise, with that standard deviation, to each number of a copy of centre.
func (c *Corpus) Near(centre []float64, spread float64) []float64 {
	v := slices.Clone(centre)
	for i := range v {
		v[i] += spread * c.NormFloat64()
	}
	return v
}

// Embedding returns a vector near one of the topics.
func (c *Corpus) Embedding() []float64 { return c.Near(c.topics[c.IntN(len(c.topics))], 1) }

// Text returns that many words, each followed by a space.
func (c *Corpus) Text(words int) string {
	var text []byte
	for range words {
		for n := c.words.Uint64() + 26; n > 0; n /= 26 {
			text = append(text, byte('a'+n%26))
		}
		text = append(text, ' ')
	}
	return string(text)
}
