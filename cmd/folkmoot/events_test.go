package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"folkmoot/cmd/internal/process"
)

func openStream(ctx context.Context, t *testing.T, m *process.Member, lastID string) *bufio.Scanner {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.URL()+"/v1/events?kinds=signal", nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+m.Token)
	request.Header.Set("Last-Event-ID", lastID)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return bufio.NewScanner(response.Body)
}

func expectSignal(t *testing.T, stream *bufio.Scanner, number int) (id string) {
	t.Helper()
	var event struct{ ID, Name string }
	for event.Name == "" && stream.Scan() {
		if data, ok := strings.CutPrefix(stream.Text(), "data: "); ok {
			check(t, json.Unmarshal([]byte(data), &event))
		}
	}
	if event.Name != strconv.Itoa(number) {
		t.Fatalf("got %+v (%v), want signal %d", event, stream.Err(), number)
	}
	return event.ID
}

func TestAStreamResumesElsewhereAfterTheLeaderIsKilled(t *testing.T) {
	_, leader, followers := startCluster(t, 3)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	send := func(m *process.Member) {
		input := map[string]any{"type": "step", "request_id": rand.Text()} // so that it can be repeated through an election
		check(t, m.Until(ctx, func(ctx context.Context) error { return m.Call(ctx, "signal.send", input, nil) }))
	}
	stream := openStream(ctx, t, leader, "")
	send(leader)
	last := expectSignal(t, stream, 1)
	send(leader)
	leader.Kill()

	_, rest, err := followers.Settle(ctx)
	check(t, err)
	send(rest[0])
	stream = openStream(ctx, t, rest[0], last)
	expectSignal(t, stream, 2)
	expectSignal(t, stream, 3)
	send(rest[0])
	expectSignal(t, stream, 4)
}
