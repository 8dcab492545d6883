package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"

	"folkmoot/cmd/internal/process"
	"folkmoot/node/corpustest"
)

const pageTarget = 200 * time.Millisecond

// Verifying the trail is left out, since its job is to read every record.
var timedPages = []string{
	"/", "/conflicts", "/proposals", "/runs", "/library", "/library?status=staged", "/library/p1", "/trust", "/trust/admin",
	"/sessions", "/sessions/review", "/work", "/work/review", "/documents", "/documents/plan.md", "/contract", "/identities",
	"/audit", "/audit?op=pattern.promote", "/audit?actor=nobody", "/members",
}

// consolePages times a steward's pages, with as many audit records as --elements and a tenth as many patterns.
type consolePages struct{}

func (consolePages) measure(ctx context.Context, s settings) (result, error) {
	cluster, err := process.StartCluster(ctx, s.program, s.dir, 1)
	if err != nil {
		return result{}, err
	}
	defer cluster.Kill()
	m, w, patterns := cluster[0], corpustest.New(0), s.elements/10
	if err := fillLibrary(ctx, m, w, patterns); err != nil {
		return result{}, err
	}
	if err := fillPages(ctx, m, w, patterns, s.elements-2*patterns); err != nil { // a pattern has left two records
		return result{}, err
	}

	var link struct{ Path string }
	if err := m.Call(ctx, "console.link", nil, &link); err != nil {
		return result{}, err
	}
	jar, _ := cookiejar.New(nil) // it never fails
	browser := &http.Client{Jar: jar, Timeout: process.Patience}
	if _, err := timePage(ctx, browser, m.URL()+link.Path); err != nil {
		return result{}, err
	}

	var medians []time.Duration
	slowest := 0
	pages := append([]string{"/library?query=" + url.QueryEscape(w.Text(6))}, timedPages...)
	for i, page := range pages {
		times := make([]time.Duration, s.trials)
		for trial := range times {
			if times[trial], err = timePage(ctx, browser, m.URL()+page); err != nil {
				return result{}, err
			}
		}
		if medians = append(medians, median(times)); medians[i] > medians[slowest] {
			slowest = i
		}
		fmt.Fprintf(s.progress, "  %s: %s\n", page, milliseconds(medians[i]))
	}
	worst := medians[slowest]
	return result{
		folkmoot: fmt.Sprintf("%d patterns, %d records: median %s, slowest %s (%s)", patterns, s.elements, milliseconds(median(medians)), milliseconds(worst), pages[slowest]),
		target:   "every page under " + pageTarget.String(), met: worst < pageTarget,
	}, nil
}

// fillPages has an agent leave that many audit records: outcomes, patterns and tasks that wait, signals, and the rest in its memory.
func fillPages(ctx context.Context, m *process.Member, w *corpustest.Corpus, patterns, records int) error {
	var agent struct{ Token string }
	if err := m.Call(ctx, "identity.add", map[string]any{"name": "reviewer", "tier": "contributor"}, &agent); err != nil {
		return err
	}
	client := process.RedisClient(m.RedisAddr, agent.Token)
	defer client.Close()
	pipeline := client.Pipeline()
	pipeline.Do(ctx, "SESSION.CREATE", `{"name":"review"}`)
	pipeline.Do(ctx, "DOC.WRITE", `{"path":"plan.md","content":"# Plan"}`)
	for i := 1; i <= records; i++ {
		switch i % 1000 {
		case 1:
			pipeline.Do(ctx, "PATTERN.STAGE", fmt.Sprintf(`{"type":"fix","name":%q,"reasoning":%q,"confidence":0.8}`, w.Text(5), w.Text(30)))
		case 2:
			pipeline.Do(ctx, "SIGNAL.SEND", `{"session":"review","type":"progress","ttl":"1h"}`)
		case 3, 4, 5, 6, 7:
			pipeline.Do(ctx, "TASK.ADD", `{"team":"review","type":"scan"}`)
		case 8, 9, 10, 11, 12:
			pipeline.Do(ctx, "PATTERN.OUTCOME", fmt.Sprintf(`{"ids":["p%d"],"success":%t}`, 1+w.IntN(patterns), i%5 > 0))
		default:
			pipeline.Do(ctx, "MEMORY.STASH", fmt.Sprintf(`{"key":"note%d","value":%d}`, i%100, i))
		}
		if i%1000 == 0 || i == records {
			if _, err := pipeline.Exec(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func timePage(ctx context.Context, browser *http.Client, address string) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	response, err := browser.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", request.URL.Path, response.Status)
	}
	return time.Since(began), err
}
