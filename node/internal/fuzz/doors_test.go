package fuzz_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"9fans.net/go/plan9"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/redistest"
)

func unquote(text string) string { return must(strconv.Unquote(text)) }

func object(pairs ...string) string {
	fields := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		fields[pair[0]] = pair[1]
	}
	return string(must(json.Marshal(fields)))
}

var samples = map[op.FieldType]string{
	op.TypeString: `"a"`, op.TypeInteger: `1`, op.TypeNumber: `0.5`, op.TypeBoolean: `true`, op.TypeDuration: `"1h"`, op.TypeTime: `"2030-01-01T00:00:00Z"`,
	op.TypeStrings: `["a","b"]`, op.TypeNumbers: `[1,0.5]`, op.TypeObjects: `[{}]`, op.TypeJSON: `{"a":[1]}`, op.TypePriority: `"high"`,
}

// Every operation's input, with its names, cursors, sizes and times.
func FuzzOperationInput(f *testing.F) {
	var rows []*op.Row
	for _, row := range catalog.New().Rows {
		if row.Native == nil || row.Human || row.Finish != nil || row.Name == "identity.rotate" { // they would lock the caller out
			continue
		}
		var all, needed []string
		for _, field := range row.Native.Input {
			sample := strconv.Quote(field.Name) + ":" + samples[field.Type]
			if field.Choices != nil {
				sample = fmt.Sprintf("%q:%q", field.Name, field.Choices[0])
			}
			if field.Required {
				needed = append(needed, sample)
			}
			if field.Name != "wait" && field.Name != "request_id" {
				all = append(all, sample)
			}
		}
		f.Add(uint8(len(rows)), "{"+strings.Join(all, ",")+"}")
		if row.Writes && len(needed) < len(all) {
			f.Add(uint8(len(rows)), "{"+strings.Join(needed, ",")+"}")
		}
		rows = append(rows, row)
	}
	m := start(f)
	m.Do(m.Admin, "session.create", `{"name":"a"}`)
	token := m.Agent("a", "steward")
	f.Fuzz(func(t *testing.T, number uint8, input string) {
		call := redistest.Frame(rows[int(number)%len(rows)].Name, input)
		_, answer, _ := strings.Cut(m.exchange(t, m.RedisAddr(), redistest.Frame("AUTH", token)+call), "\n")
		if _, result, _ := strings.Cut(answer, "\n"); !strings.HasPrefix(answer, "-") && !json.Valid([]byte(result)) {
			t.Fatalf("the result is not JSON: %.300q", answer)
		}
	})
}

// try runs an operation that may refuse, but not for a fault of the server's.
func (m *member) try(t *testing.T, operation, input string) (output map[string]any, ok bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := m.Call(ctx, m.Admin, operation, json.RawMessage(input), &output)
	m.check(t)
	return output, err == nil
}

// Sections, checklists and the differences between versions.
func FuzzDocumentEdits(f *testing.F) {
	f.Add("# Plan\n\n## Goals\n\n- [ ] one\n- [x] two\n\nNotes\n-----\n> # quoted\n```\n# code\n```\n", "Goals", "- [ ] three\n### Sub\n")
	m, documents := start(f), 0
	f.Fuzz(func(t *testing.T, text, section, more string) {
		documents++
		path := fmt.Sprint("d", documents, ".md")
		if _, ok := m.try(t, "doc.write", object("path", path, "content", text)); !ok {
			return
		}
		first, _ := m.try(t, "doc.read", object("path", path))
		m.try(t, "doc.append", object("path", path, "section", section, "content", more))
		m.try(t, "goal.add", object("path", path, "text", section))
		m.try(t, "doc.write", object("path", path, "section", section, "content", more))
		m.try(t, "doc.read", object("path", path, "section", section))
		if again, _ := m.try(t, "doc.read", `{"version":1,"path":"`+path+`"}`); again["content"] != first["content"] {
			t.Fatalf("the first version was %q, and is now %q", first["content"], again["content"])
		}
	})
}

func (m *member) furnish() {
	m.Do(m.Admin, "pattern.stage", `{"id":"p","type":"t","name":"n","reasoning":"r","confidence":0.5,"context":{"a":[1,"x",null]},"tags":["t"],"embedding":[1,2]}`)
	m.Do(m.Human("vera", "validator"), "pattern.promote", `{"id":"p"}`)
	m.Do(m.Admin, "session.create", `{"name":"s"}`)
	m.Do(m.Admin, "task.add", `{"team":"t","type":"x"}`)
	m.Do(m.Admin, "doc.write", `{"path":"a.md","content":"# A\n"}`)
}

func FuzzLibraryFile(f *testing.F) {
	m := start(f)
	m.furnish()
	for _, format := range []string{"json", "yaml"} {
		f.Add(strings.NewReplacer(`"p"`, `"q"`, "id: p", "id: q").Replace(m.Do(m.Admin, "pattern.export", object("format", format))["content"].(string)))
	}
	f.Add("- &a {id: r, type: t, name: n, reasoning: r, confidence: 1, context: {x: !!float 1e3, y: 2030-01-01}}\n- {<<: *a, id: s}\n")
	f.Fuzz(func(t *testing.T, content string) {
		m.try(t, "pattern.import", `{"dry_run":true,`+object("content", content)[1:])
	})
}

// The records of an export, as a member reads them.
func FuzzImportRecords(f *testing.F) {
	source := start(f)
	source.furnish()
	client := redistest.Dial(f, source.RedisAddr())
	for line := range strings.Lines(keys) {
		client.Do(strings.TrimSpace(line))
	}
	_, export, err := source.post("/v1/export", "{}")
	lines := slices.Collect(strings.Lines(must(export, err)))
	for _, line := range lines[1 : len(lines)-1] {
		f.Add(line)
	}
	m, files := start(f), 0
	f.Fuzz(func(t *testing.T, records string) {
		files++
		for _, do := range []string{"check", "begin", "apply"} {
			step := fmt.Sprintf(`{"do":%q,"file":"%064x","skip_existing":true,"last":true}`, do, files)
			if _, _, err := m.post("/v1/import", step+"\n"+records); err != nil {
				t.Fatal(err)
			}
		}
		m.check(t)
	})
}

// Tokens, hosts, query strings, forms, MCP's messages and its URIs.
func FuzzHTTP(f *testing.F) {
	const mcp = "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\nMcp-Protocol-Version: 2026-07-28\r\n"
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	f.Add("POST /v1/whoami", "Origin: http://localhost\r\nForwarded: for=x\r\n", "{}")
	f.Add("GET /v1/events?kinds=task,doc&after=x", "Last-Event-ID: 1.2\r\n", "")
	f.Add("POST /v1/backup", "", `{"salt":"AA==","iterations":1,"key":"AA=="}`)
	f.Add("POST /sign-out?back=/x", "Content-Type: application/x-www-form-urlencoded\r\n", "back=%2Faudit&csrf=x")
	f.Add("POST /mcp?tools=task,doc.read", mcp+"Mcp-Method: tools/call\r\nMcp-Name: call\r\n",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+meta+`,"name":"invoke","arguments":{"operation":"whoami","input":"{}"}}}`)
	f.Add("POST /mcp", mcp+"Mcp-Method: resources/read\r\nMcp-Name: folkmoot://doc/a.md\r\n",
		`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{`+meta+`,"uri":"folkmoot://doc/a.md"}}`)
	m := start(f)
	m.furnish()
	f.Fuzz(func(t *testing.T, target, headers, body string) {
		m.exchange(t, strings.TrimPrefix(m.URL(), "http://"),
			fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%s\r\n%s", target, len(body), headers, body))
	})
}

func messages(calls ...plan9.Fcall) (stream []byte) {
	for i, call := range calls {
		call.Tag = uint16(i)
		stream = append(stream, must(call.Bytes())...)
	}
	return stream
}

// The 9P loop, once a client has attached. A panic there ends the process.
func Fuzz9P(f *testing.F) {
	var stat plan9.Dir
	stat.Null()
	stat.Length = 2
	for _, path := range []string{"doc/a.md", "session/new", "session/s/env", "session/s/agent/new", "session/idx", "pattern", "doc"} {
		f.Add(path, messages(
			plan9.Fcall{Type: plan9.Tread, Fid: 1, Count: 200},
			plan9.Fcall{Type: plan9.Twrite, Fid: 1, Offset: 1, Data: []byte(`name=x cwd="/a b"`)},
			plan9.Fcall{Type: plan9.Twstat, Fid: 1, Stat: must(stat.Bytes())},
			plan9.Fcall{Type: plan9.Tread, Fid: 1, Offset: 3, Count: 1 << 20},
			plan9.Fcall{Type: plan9.Tstat, Fid: 1},
			plan9.Fcall{Type: plan9.Tflush, Oldtag: 3},
			plan9.Fcall{Type: plan9.Twalk, Newfid: 2, Wname: []string{"doc", "..", "doc"}},
			plan9.Fcall{Type: plan9.Tcreate, Fid: 2, Name: "b.tmp", Mode: plan9.ORDWR},
			plan9.Fcall{Type: plan9.Tremove, Fid: 2},
			plan9.Fcall{Type: plan9.Tclunk, Fid: 1},
		))
	}
	m := start(f)
	m.furnish()
	f.Fuzz(func(t *testing.T, path string, stream []byte) {
		if len(path) > 200 || strings.Count(path, "/") >= plan9.MAXWELEM {
			return
		}
		conn := dial(t, m.NinePAddr())
		for _, call := range []plan9.Fcall{
			{Type: plan9.Tversion, Msize: 8192, Version: plan9.VERSION9P},
			{Type: plan9.Tattach, Afid: plan9.NOFID, Aname: m.Admin},
			{Type: plan9.Twalk, Newfid: 1, Wname: strings.Split(path, "/")},
			{Type: plan9.Topen, Fid: 1, Mode: plan9.ORDWR},
			{Type: plan9.Topen, Fid: 1, Mode: plan9.OREAD},
		} {
			must(conn.Write(messages(call)))
			must(plan9.ReadFcall(conn))
		}
		_, _ = conn.Write(stream) // the door may hang up first
		_ = conn.CloseWrite()
		_, _ = io.Copy(io.Discard, conn)
		m.check(t)
	})
}
