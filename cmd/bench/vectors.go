package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"folkmoot/node/corpustest"
)

const (
	neighbours    = 10
	vectorQueries = 50
)

// nearestVectors times an exact search through the Redis door, one query at a time, among a tenth as many vectors as --elements.
// Redis scans its default 8-bit vectors in one line of the report, and full ones, which are as exact, in the other.
func nearestVectors(ctx context.Context, s settings) ([]result, error) {
	corpus := corpustest.New(embeddingSize)
	stored, queries := make([][]float32, s.elements/10), make([][]float32, vectorQueries)
	for _, vectors := range [][][]float32{stored, queries} {
		for i := range vectors {
			vectors[i] = embedding(corpus)
		}
	}
	ours, err := recallingVectors(ctx, s, stored, queries)
	if err != nil {
		return nil, err
	}
	sv, err := memoryRedis.empty(ctx, s)
	if err != nil {
		return nil, err
	}
	var theirs [2]*contender
	for i, form := range []string{"Q8", "NOQUANT"} {
		if theirs[i], err = scanningVectorSet(ctx, sv.client, form, stored, queries); err != nil {
			return nil, err
		}
	}
	if err := takeTurns(ctx, s, ours, theirs[0], theirs[1]); err != nil {
		return nil, err
	}
	return []result{ours.against(theirs[0], goal{floor: 3}), ours.against(theirs[1], goal{floor: 3})}, nil
}

// recallingVectors stores each vector with a memory whose text is its number. A search that finds the wrong ten is an error.
func recallingVectors(ctx context.Context, s settings, stored, queries [][]float32) (*contender, error) {
	sv, err := bolt.empty(ctx, s)
	if err != nil {
		return nil, err
	}
	err = rememberAll(ctx, sv.client, len(stored), func(n int) []byte {
		return withEmbedding(map[string]any{"text": strconv.Itoa(n)}, stored[n])
	})
	if err != nil {
		return nil, err
	}
	inputs, nearest := make([][]byte, len(queries)), make([][]string, len(queries))
	for i, query := range queries {
		inputs[i], nearest[i] = withEmbedding(map[string]any{"limit": neighbours}, query), plainNearest(stored, query)
	}
	return askingInTurn("memory.recall", func(ctx context.Context, query int) error {
		answer, err := sv.client.Do(ctx, "MEMORY.RECALL", inputs[query]).Text()
		if err != nil {
			return err
		}
		var found struct{ Items []struct{ Text string } }
		err = json.Unmarshal([]byte(answer), &found)
		var texts []string
		for _, item := range found.Items {
			texts = append(texts, item.Text)
		}
		if slices.Sort(texts); err == nil && !slices.Equal(texts, nearest[query]) {
			err = fmt.Errorf("it found %v, and the nearest are %v", texts, nearest[query])
		}
		return err
	}), nil
}

func withEmbedding(input map[string]any, embedding []float32) []byte {
	input["embedding"] = embedding
	encoded, _ := json.Marshal(input) // the numbers are finite
	return encoded
}

// plainNearest returns the numbers of the vectors with the greatest cosines, as sorted texts.
func plainNearest(stored [][]float32, query []float32) (nearest []string) {
	order, closeness := make([]int, len(stored)), make([]float64, len(stored))
	for n, v := range stored {
		var product, squares float64
		for i, x := range v {
			product, squares = product+float64(x)*float64(query[i]), squares+float64(x)*float64(x)
		}
		order[n], closeness[n] = n, product/math.Sqrt(squares)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(closeness[b], closeness[a]) })
	for _, n := range order[:neighbours] {
		nearest = append(nearest, strconv.Itoa(n))
	}
	slices.Sort(nearest)
	return nearest
}

// scanningVectorSet fills a vector set. Its graph is the sparsest, which is quick to build, and which TRUTH does not use.
func scanningVectorSet(ctx context.Context, client *redis.Client, form string, stored, queries [][]float32) (*contender, error) {
	blob := func(v []float32) []byte {
		encoded, _ := binary.Append(nil, binary.LittleEndian, v) // a slice of numbers always has a size
		return encoded
	}
	err := inBulk(ctx, client, 0, len(stored), func(n int) []any {
		return []any{"VADD", form, "FP32", blob(stored[n]), n, form, "EF", 4, "M", 4}
	})
	return askingInTurn("VSIM TRUTH, "+form, func(ctx context.Context, query int) error {
		found, err := client.Do(ctx, "VSIM", form, "FP32", blob(queries[query]), "COUNT", neighbours, "TRUTH").Slice()
		return wantCount("neighbours", int64(len(found)), neighbours, err)
	}), err
}

// askingInTurn is one client, which goes through the queries again and again.
func askingInTurn(name string, ask func(ctx context.Context, query int) error) *contender {
	return &contender{name: name, leastRequests: vectorQueries, send: func(ctx context.Context, requests int) (sample, error) {
		return drive(ctx, 1, requests, func(ctx context.Context, n int) error { return ask(ctx, n%vectorQueries) })
	}}
}
