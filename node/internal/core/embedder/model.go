package embedder

import (
	"context"
	"slices"
	"time"

	"folkmoot/node/internal/search/vector"
)

// model is what a member's embedder turns out to be. A name alone does not
// say, since llama.cpp answers to any name with the file that it has loaded.
type model struct {
	Name string `json:"name"`
	// Sample is the embedding of sampleText.
	Sample []float32 `json:"sample"`
}

const (
	// sampleText must never change, or every cluster would take its model for a new one.
	sampleText = "What did the team learn on Monday?"
	// sameCosine allows for the last digits, in which a model's answers differ from one processor to another.
	sameCosine = 0.98
)

// identify shows whether the embedder works, and which model it has. It sends no record, so its error repeats none.
func (c *Client) identify(ctx context.Context, limit time.Duration) (model, error) {
	ctx, cancel := within(ctx, limit)
	defer cancel()
	embeddings, err := c.embed(ctx, sampleText)
	if err != nil {
		return model{}, err
	}
	return model{c.model, embeddings[0]}, nil
}

func (m model) size() int { return len(m.Sample) }

// sameAs reports whether the vectors of two models can be compared.
func (m model) sameAs(other model) bool {
	if m.Name != other.Name {
		return false
	}
	if slices.Equal(m.Sample, other.Sample) {
		return true
	}
	a, b := vector.New("", m.Sample), vector.New("", other.Sample)
	if a == nil || b == nil {
		return false
	}
	cosine, _ := a.Cosine(b)
	return cosine >= sameCosine
}
