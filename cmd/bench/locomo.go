package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"folkmoot/cmd/internal/process"
)

// conversation is a file of LoCoMo, from "Evaluating Very Long-Term Conversational Memory of LLM Agents" (Maharana et al., ACL 2024),
// github.com/snap-research/locomo. Its authors' annotators labelled the questions with their evidence. The files are not in this project.
type conversation struct {
	turns     []spokenTurn
	questions []struct {
		Question string
		Evidence []string // the ids of turns
	}
}

type spokenTurn struct {
	ID            string `json:"dia_id"`
	Speaker, Text string
	Caption       string `json:"blip_caption"` // of a picture that it shares

	session string
	at      time.Time
}

func readConversation(file string) (c conversation, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return c, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return c, err
	}
	for n := 1; fields[fmt.Sprint("session_", n)] != nil; n++ {
		session := fmt.Sprint("session_", n)
		at, err := time.Parse(`"3:04 pm on 2 January, 2006"`, string(fields[session+"_date_time"]))
		if err != nil {
			return c, err
		}
		var turns []spokenTurn
		if err := json.Unmarshal(fields[session], &turns); err != nil {
			return c, err
		}
		for _, t := range turns {
			t.session, t.at = session, at
			c.turns = append(c.turns, t)
		}
	}
	return c, json.Unmarshal(fields["qa"], &c.questions)
}

// recallEvidence gives the mean, over all questions, of the share of a question's evidence that recall finds with no embedder.
func recallEvidence(ctx context.Context, s settings) (result, error) {
	const target, aim = 0.86, 0.88
	if s.locomo == "" {
		return result{folkmoot: "not measured: give --locomo"}, nil
	}
	files, _ := filepath.Glob(filepath.Join(s.locomo, "*.json"))
	var all evidenceFound
	var each []string
	for _, file := range files {
		found, err := askAbout(ctx, s, file)
		if err != nil {
			return result{}, fmt.Errorf("%s: %w", file, err)
		}
		all.shares, all.times = all.shares+found.shares, append(all.times, found.times...)
		each = append(each, fmt.Sprintf("%.3f", found.mean()))
	}
	if len(all.times) == 0 {
		return result{}, fmt.Errorf("%s has no JSON file with a question that has evidence", s.locomo)
	}
	return result{
		folkmoot: fmt.Sprintf("%.3f of %d questions (%s); median %s",
			all.mean(), len(all.times), strings.Join(each, ", "), milliseconds(median(all.times))),
		target: fmt.Sprint("at least ", target), met: all.mean() >= target, aim: fmt.Sprint(aim), reached: all.mean() >= aim,
	}, nil
}

// evidenceFound is the sum of some questions' shares, and the time of each.
type evidenceFound struct {
	shares float64
	times  []time.Duration
}

func (f evidenceFound) mean() float64 { return f.shares / float64(len(f.times)) }

// askAbout gives a conversation to a member of its own, and asks its questions as they stand.
func askAbout(ctx context.Context, s settings, file string) (found evidenceFound, _ error) {
	c, err := readConversation(file)
	if err != nil {
		return found, err
	}
	if s.dir, err = os.MkdirTemp(s.dir, "conversation-"); err != nil {
		return found, err
	}
	cluster, err := process.StartCluster(ctx, s.program, s.dir, 1)
	if err != nil {
		return found, err
	}
	defer cluster.Kill()
	memoryOf := map[string]string{}
	for _, t := range c.turns {
		input := map[string]any{"text": strings.TrimSpace(t.Text + " " + t.Caption), "speaker": t.Speaker, "thread": t.session, "at": t.at}
		var remembered struct{ ID string }
		if err := cluster[0].Call(ctx, "memory.remember", input, &remembered); err != nil {
			return found, err
		}
		memoryOf[t.ID] = remembered.ID
	}
	client := cluster[0].Redis()
	defer client.Close()
	for _, q := range c.questions {
		evidence := slices.DeleteFunc(q.Evidence, func(turn string) bool { return memoryOf[turn] == "" })
		if len(evidence) == 0 {
			continue
		}
		ids, took, err := timeRecall(ctx, client, q.Question, 20)
		if err != nil {
			return found, err
		}
		for _, turn := range evidence {
			if slices.Contains(ids, memoryOf[turn]) {
				found.shares += 1 / float64(len(evidence))
			}
		}
		found.times = append(found.times, took)
	}
	return found, nil
}
