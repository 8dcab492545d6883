package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
	"folkmoot/node/corpustest"
)

const (
	wordsInAMemory, wordsInAQuery, memoriesInAThread = 20, 5, 20
	recallsInATrial                                  = 30
	memoriesAtOnce                                   = 250
)

func timeRecall(ctx context.Context, client *redis.Client, query string, limit int) (ids []string, took time.Duration, _ error) {
	input, _ := json.Marshal(map[string]any{"query": query, "limit": limit})
	began := time.Now()
	answer, err := client.Do(ctx, "MEMORY.RECALL", input).Text()
	if took = time.Since(began); err != nil {
		return nil, took, err
	}
	var found struct{ Items []struct{ ID string } }
	err = json.Unmarshal([]byte(answer), &found)
	for _, item := range found.Items {
		ids = append(ids, item.ID)
	}
	return ids, took, err
}

// recallAtScale asks the same questions of one member as it grows to --elements memories, and then restarts it.
func recallAtScale(ctx context.Context, s settings) ([]result, error) {
	const mostRatio = 4
	cluster, err := process.StartCluster(ctx, s.program, s.dir, 1)
	if err != nil {
		return nil, err
	}
	defer cluster.Kill()
	m, w := cluster[0], corpustest.New(0)
	queries := make([]string, s.trials*recallsInATrial)
	for i := range queries {
		queries[i] = w.Text(wordsInAQuery)
	}
	var medians [2]time.Duration
	held := 0
	for i, size := range []int{s.elements / 10, s.elements} {
		if err := fillMemories(ctx, m, w, held, size); err != nil {
			return nil, err
		}
		if medians[i], err = medianRecall(ctx, m, queries); err != nil {
			return nil, err
		}
		held = size
	}
	ratio := medians[1].Seconds() / medians[0].Seconds()
	restart, err := restartWithMemories(ctx, m, held, queries[0])
	return []result{{
		folkmoot: fmt.Sprintf("%d memories: %s", held, milliseconds(medians[1])),
		against:  fmt.Sprintf("%d: %s", held/10, milliseconds(medians[0])), ratio: fmt.Sprintf("%.2f", ratio),
		target: fmt.Sprintf("at most %v and %d", searchTarget, mostRatio), met: medians[1] <= searchTarget && ratio <= mostRatio,
	}, restart}, err
}

func medianRecall(ctx context.Context, m *process.Member, queries []string) (time.Duration, error) {
	client := m.Redis()
	defer client.Close()
	times := make([]time.Duration, len(queries))
	for i, query := range queries {
		ids, took, err := timeRecall(ctx, client, query, 10)
		if err == nil && len(ids) == 0 {
			err = fmt.Errorf("a recall of %q found nothing", query)
		}
		if times[i] = took; err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

func fillMemories(ctx context.Context, m *process.Member, w *corpustest.Corpus, from, to int) error {
	client := m.Redis()
	defer client.Close()
	return rememberAll(ctx, client, to-from, func(n int) []byte {
		return fmt.Appendf(nil, `{"text":%q,"thread":"t%d"}`, w.Text(wordsInAMemory), (from+n)/memoriesInAThread)
	})
}

// rememberAll is a bulk load, in pipelines.
func rememberAll(ctx context.Context, client *redis.Client, count int, input func(n int) []byte) error {
	pipeline := client.Pipeline()
	for n := range count {
		if pipeline.Do(ctx, "MEMORY.REMEMBER", input(n)); pipeline.Len() == memoriesAtOnce || n == count-1 {
			if _, err := pipeline.Exec(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// restartWithMemories also reports the memory for each record, which is least blurred by garbage and caches just after a start.
func restartWithMemories(ctx context.Context, m *process.Member, held int, query string) (result, error) {
	if err := m.Stop(); err != nil {
		return result{}, err
	}
	began := time.Now()
	if err := m.Serve(ctx); err != nil {
		return result{}, err
	}
	ready := time.Since(began)
	client := m.Redis()
	defer client.Close()
	_, built, err := timeRecall(ctx, client.WithTimeout(5*time.Minute), query, 10)
	kiB, _ := strconv.Atoi(procField(fmt.Sprint(m.Pid(), "/status"), `RssAnon:\s*(\d+) kB`))
	return result{
		about: fmt.Sprintf("a restart with %d memories", held),
		folkmoot: fmt.Sprintf("ready in %s, then a first recall in %s; %d resident bytes for each",
			milliseconds(ready), milliseconds(built), kiB<<10/held),
	}, err
}
