//go:build real

package main

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"folkmoot/cmd/internal/process"
)

// keepFrameworksHome turns off what frameworks report to their makers, and gives them a model on
// loopback. A program in Node.js that connects anywhere else then fails before it does so.
func keepFrameworksHome(t *testing.T) {
	guard, err := filepath.Abs("testdata/clients/loopback.js")
	check(t, err)
	model := httptest.NewServer(http.HandlerFunc(serveModel))
	t.Cleanup(model.Close)
	for name, value := range map[string]string{
		"MEM0_TELEMETRY": "false", "MEM0_DIR": t.TempDir(), "LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false",
		"MODEL_URL": model.URL, "NODE_OPTIONS": `--require "` + guard + `"`,
	} {
		t.Setenv(name, value)
	}
}

// serveModel answers as the OpenAI API does. Its embeddings count words, and its model finds one
// fact in a conversation: the last thing that the user said.
func serveModel(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input    json.RawMessage
		Messages []struct{ Content string }
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	w.Header().Set("Content-Type", "application/json")
	type object = map[string]any
	if len(request.Messages) > 0 {
		var fact string
		for _, said := range regexp.MustCompile(`(?m)^user: (.*)`).FindAllStringSubmatch(request.Messages[len(request.Messages)-1].Content, -1) {
			fact = said[1]
		}
		content, _ := json.Marshal(object{"memory": []object{{"id": "0", "text": fact}}})
		_ = json.NewEncoder(w).Encode(object{"choices": []object{{"message": object{"role": "assistant", "content": string(content)}}}})
		return
	}
	var texts []string
	if json.Unmarshal(request.Input, &texts) != nil {
		texts = []string{string(request.Input)}
	}
	var data []object
	for i, text := range texts {
		vector := make([]float64, 768)
		for _, word := range regexp.MustCompile(`\w+`).FindAllString(strings.ToLower(text), -1) {
			vector[crc32.ChecksumIEEE([]byte(word))%uint32(len(vector))]++
		}
		data = append(data, object{"index": i, "embedding": vector})
	}
	_ = json.NewEncoder(w).Encode(object{"data": data})
}

func TestRealFrameworksWorkOnThreeMembers(t *testing.T) {
	keepFrameworksHome(t)
	_, leader, followers := startCluster(t, 3)
	members, token := append(followers, leader), addAgent(t, leader, "app", "contributor")
	for _, script := range [][]string{
		{"node", "langgraph_store.js"}, {"node", "langchain.js"}, {"node", "mem0.js"}, {"python3", "redis_vl.py"},
	} {
		t.Run(script[1], func(t *testing.T) { useScript(script...)(t, members, token) })
	}
	t.Run("langgraph.js", func(t *testing.T) {
		same(t, "output", runClient(t, members, token, "node", "langgraph.js"), "kill "+leader.RedisAddr+"\nok\n")
	})
}

var saverPrefixes = []string{"checkpoint:", "checkpoint_blob:", "checkpoint_write:", "write_keys_zset:"}

// Each example ends the line that prints with a comment, which is what it prints.
func TestRealFrameworksRunTheirGuide(t *testing.T) {
	keepFrameworksHome(t)
	page, err := os.ReadFile("../../docs/frameworks.md")
	check(t, err)
	blocks := regexp.MustCompile("(?s)```\\w+\r?\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) != 7 {
		t.Fatalf("the page has %d examples", len(blocks))
	}
	signIn, langGraph, rules, erasure, others := blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1], blocks[4:]

	members, leader, _ := startCluster(t, 3)
	dir := t.TempDir()
	check(t, os.Symlink(os.Getenv("NODE_PATH"), filepath.Join(dir, "node_modules"))) // import ignores NODE_PATH
	t.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("FOLKMOOT_URL", leader.URL())
	t.Setenv("FOLKMOOT_TOKEN", leader.Token)
	shell := func(code string) string { return runClient(t, members, "", "sh", "-ec", code) }
	token := strings.TrimSpace(shell(signIn + "echo $TOKEN"))
	expect := func(code, printed string) {
		t.Helper()
		want := regexp.MustCompile(`(?m)^(?:console\.log|print|folkmoot).* (?://|#) (.*)`).FindStringSubmatch(code)[1]
		if !strings.HasSuffix("\n"+printed, "\n"+strings.TrimSpace(want)+"\n") {
			t.Errorf("this printed %q:\n%s", printed, code)
		}
	}
	run := func(code string) {
		t.Helper()
		interpreter, path := "node", filepath.Join(dir, "example.mjs")
		if strings.HasPrefix(code, "import os") {
			interpreter, path = "python3", filepath.Join(dir, "example.py")
		}
		check(t, os.WriteFile(path, []byte(code), 0o600))
		expect(code, runClient(t, members, token, interpreter, path))
	}

	run(langGraph)
	shell(rules)
	run(strings.ReplaceAll(langGraph, "MRN-1", "MRN-2"))
	stranger := addAgent(t, leader, "stranger", "contributor")
	for _, m := range members {
		expectThreads(t, m, token, "MRN-1", "MRN-2")
		expectThreads(t, m, stranger)
	}
	expect(erasure, shell(erasure))
	for _, m := range members {
		expectThreads(t, m, m.Token, "MRN-2")
	}
	for _, block := range others {
		run(block[1])
	}
}

// expectThreads checks whose threads the caller finds under each of the saver's prefixes and in
// each of its indexes, and that the saver has no other prefix.
func expectThreads(t *testing.T, m *process.Member, token string, patients ...string) {
	t.Helper()
	client := process.RedisClient(m.RedisAddr, token)
	defer client.Close()
	patientsIn := func(found any) string {
		names := regexp.MustCompile(`MRN-\d`).FindAllString(fmt.Sprint(found), -1)
		slices.Sort(names)
		return strings.Join(slices.Compact(names), " ")
	}
	others, err := client.DBSize(t.Context()).Result()
	check(t, err)
	for _, prefix := range saverPrefixes {
		keys, err := client.Keys(t.Context(), prefix+"*").Result()
		check(t, err)
		same(t, "patients under "+prefix, patientsIn(keys), strings.Join(patients, " "))
		others -= int64(len(keys))
	}
	same(t, "keys under other prefixes", others, 0)
	for _, index := range []string{"checkpoints", "checkpoint_blobs", "checkpoint_writes"} {
		found, err := client.Do(t.Context(), "FT.SEARCH", index, "*", "LIMIT", 0, 1000).Result()
		check(t, err)
		same(t, "patients in "+index, patientsIn(found), strings.Join(patients, " "))
	}
}
