package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"folkmoot/cmd/internal/process"
	"folkmoot/node/corpustest"
)

const (
	embeddingSize    = 384
	searchTarget     = 20 * time.Millisecond
	searchesInATrial = 15 // of each kind
	patternsAtOnce   = 100
)

// librarySearch times pattern.search over HTTP, in a library of a tenth as many patterns as --elements.
type librarySearch struct{}

func (librarySearch) measure(ctx context.Context, s settings) (result, error) {
	cluster, err := process.StartCluster(ctx, s.program, s.dir, 1)
	if err != nil {
		return result{}, err
	}
	defer cluster.Kill()
	m, w, size := cluster[0], corpustest.New(embeddingSize), s.elements/10
	if err := fillLibrary(ctx, m, w, size); err != nil {
		return result{}, err
	}

	var figures []string
	var slowest time.Duration
	for _, kind := range []string{"text", "embedding", "both"} {
		times := make([]time.Duration, s.trials*searchesInATrial)
		for i := range times {
			if times[i], err = timeSearch(ctx, m, searchInput(w, kind)); err != nil {
				return result{}, err
			}
		}
		slowest, figures = max(slowest, median(times)), append(figures, kind+" "+milliseconds(median(times)))
	}

	m.Kill()
	began := time.Now()
	if err := m.Serve(ctx); err != nil {
		return result{}, err
	}
	restart := time.Since(began)
	built, err := timeSearch(ctx, m, searchInput(w, "text"))
	if err != nil {
		return result{}, err
	}
	return result{
		folkmoot: fmt.Sprintf("%d patterns: %s; restart %s, then a first search %s",
			size, strings.Join(figures, ", "), milliseconds(restart), milliseconds(built)),
		target: "medians under " + searchTarget.String(), met: slowest < searchTarget,
	}, nil
}

func timeSearch(ctx context.Context, m *process.Member, input map[string]any) (time.Duration, error) {
	var found struct{ Items []struct{} }
	began := time.Now()
	err := m.Call(ctx, "pattern.search", input, &found)
	if err == nil && len(found.Items) == 0 {
		err = fmt.Errorf("a search for %q found nothing", input["query"])
	}
	return time.Since(began), err
}

func fillLibrary(ctx context.Context, m *process.Member, w *corpustest.Corpus, size int) error {
	client := m.Redis()
	defer client.Close()
	pipeline := client.Pipeline()
	for i := 1; i <= size; i++ {
		id := fmt.Sprint("p", i)
		staging, err := json.Marshal(map[string]any{
			"id": id, "type": "fix", "name": w.Text(5), "description": w.Text(25), "reasoning": w.Text(30),
			"confidence": 0.8, "tags": strings.Fields(w.Text(2)), "embedding": embedding(w),
		})
		if err != nil {
			return err
		}
		pipeline.Do(ctx, "PATTERN.STAGE", staging)
		pipeline.Do(ctx, "PATTERN.PROMOTE", fmt.Sprintf(`{"id":%q,"override":true}`, id))
		if i%patternsAtOnce == 0 || i == size {
			if _, err := pipeline.Exec(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// embedding has the precision that models give, which halves its JSON.
func embedding(w *corpustest.Corpus) (v []float32) {
	for _, x := range w.Embedding() {
		v = append(v, float32(x))
	}
	return v
}

func searchInput(w *corpustest.Corpus, kind string) map[string]any {
	input := map[string]any{}
	if kind != "embedding" {
		input["query"] = w.Text(6)
	}
	if kind != "text" {
		input["embedding"] = embedding(w)
	}
	return input
}
