package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// caller is one identity's open connections to a member. It speaks each protocol itself, so that no SDK's time is counted.
type caller struct {
	redis      *redis.Client
	http       *http.Client
	url, token string
	session    string // of MCP
}

// door is a way to send an operation. The time that it gives leaves out the parsing of the answer.
type door struct {
	name string
	send func(c *caller, ctx context.Context, operation, input string) (result string, took time.Duration, _ error)
}

var doors = []door{
	{"Redis", (*caller).overRedis}, {"HTTP", (*caller).overHTTP},
	{"MCP", (*caller).overMCP}, {"sessionless MCP", (*caller).overSessionlessMCP},
}

const mcpWithSessions, mcpSessionless = "2025-11-25", "2026-07-28"

func connect(ctx context.Context, s settings, m *process.Member, token string) (*caller, error) {
	c := &caller{
		redis: process.RedisClient(m.RedisAddr, token), url: m.URL(), token: token,
		http: &http.Client{Timeout: process.Patience, Transport: &http.Transport{}},
	}
	s.atEnd(func() {
		_ = c.redis.Close()
		c.http.CloseIdleConnections()
	})
	params := fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`, mcpWithSessions)
	_, header, _, err := c.post(ctx, "/mcp", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":`+params+`}`)
	if err != nil {
		return nil, err
	}
	c.session = header.Get("Mcp-Session-Id")
	_, _, _, err = c.post(ctx, "/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, "Mcp-Session-Id", c.session)
	return c, err
}

func (c *caller) overRedis(ctx context.Context, operation, input string) (string, time.Duration, error) {
	began := time.Now()
	result, err := c.redis.Do(ctx, operation, input).Text()
	return result, time.Since(began), err
}

func (c *caller) overHTTP(ctx context.Context, operation, input string) (string, time.Duration, error) {
	result, _, took, err := c.post(ctx, "/v1/"+operation, input)
	return string(result), took, err
}

func (c *caller) overMCP(ctx context.Context, operation, input string) (string, time.Duration, error) {
	return c.callTool(ctx, operation, input, "{}", "Mcp-Protocol-Version", mcpWithSessions, "Mcp-Session-Id", c.session)
}

func (c *caller) overSessionlessMCP(ctx context.Context, operation, input string) (string, time.Duration, error) {
	const meta = `{"io.modelcontextprotocol/protocolVersion":"` + mcpSessionless + `","io.modelcontextprotocol/clientCapabilities":{}}`
	return c.callTool(ctx, operation, input, meta, "Mcp-Protocol-Version", mcpSessionless)
}

func (c *caller) callTool(ctx context.Context, operation, input, meta string, headers ...string) (string, time.Duration, error) {
	tool := strings.ReplaceAll(operation, ".", "_")
	request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":%s}}`, tool, input, meta)
	body, _, took, err := c.post(ctx, "/mcp", request, append(headers, "Mcp-Method", "tools/call", "Mcp-Name", tool)...)
	if err != nil {
		return "", 0, err
	}
	var answer struct {
		Result struct {
			StructuredContent json.RawMessage
			IsError           bool
		}
	}
	message := body[max(bytes.IndexByte(body, '{'), 0):] // it may be the data of an event
	if json.Unmarshal(message, &answer) != nil || answer.Result.IsError || answer.Result.StructuredContent == nil {
		return "", 0, fmt.Errorf("the tool answered %.300s", body)
	}
	return string(answer.Result.StructuredContent), took, nil
}

// post takes headers as names and values in turn.
func (c *caller) post(ctx context.Context, path, body string, headers ...string) ([]byte, http.Header, time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, nil, 0, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	began := time.Now()
	response, err := c.http.Do(request)
	if err != nil {
		return nil, nil, 0, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %.300s", response.Status, answer)
	}
	return answer, response.Header, time.Since(began), err
}

// pipeline sends commands together. An empty reply is no error.
func (c *caller) pipeline(ctx context.Context, commands [][]any) (time.Duration, error) {
	pipeline := c.redis.Pipeline()
	for _, command := range commands {
		pipeline.Do(ctx, command...)
	}
	began := time.Now()
	replies, _ := pipeline.Exec(ctx) // each reply has its own error
	took := time.Since(began)
	for _, reply := range replies {
		if err := reply.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return 0, err
		}
	}
	return took, nil
}
