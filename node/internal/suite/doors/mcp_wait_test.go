package doors_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// waiter is a task_claim on a connection of its own.
type waiter struct {
	conn   *net.TCPConn
	answer chan string
}

func claim(t *testing.T, m *nodetest.Member, w mcpWire, version string) waiter {
	conn, err := net.Dial("tcp", strings.TrimPrefix(m.URL(), "http://"))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	meta := "{}"
	if version != versions[0] {
		meta = `{"io.modelcontextprotocol/protocolVersion":"` + version + `","io.modelcontextprotocol/clientCapabilities":{}}`
	}
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"task_claim","arguments":{"team":"t","wait":"1h"},"_meta":` + meta + `}}`
	m.Blocks(func() {
		_, err = fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer %s\r\n"+
			"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\nMcp-Session-Id: %s\r\nMcp-Protocol-Version: %s\r\n"+
			"Mcp-Method: tools/call\r\nMcp-Name: task_claim\r\nContent-Length: %d\r\n\r\n%s", w.token, w.session, version, len(body), body)
		check(t, err)
	})
	answer := make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(conn)
		answer <- string(text)
	}()
	m.Want(m.Admin, "task.claim", `{"team":"t","wait":"10ms"}`, `{"task":null}`)
	return waiter{conn.(*net.TCPConn), answer}
}

func wantNothingTaken(m *nodetest.Member) {
	m.Do(m.Admin, "task.add", `{"team":"t","type":"left"}`)
	m.Want(m.Admin, "task.claim", `{"team":"t"}`, `{"task":{"type":"left","attempts":1}}`)
}

func TestAWaitBlocksUntilItIsServedOrItsConnectionCloses(t *testing.T) {
	t.Parallel()
	inEachVersion(t, func(t *testing.T, m *nodetest.Member, version string) {
		w := open(t, m, m.Agent("worker", "contributor"))
		served := claim(t, m, w, version)
		m.Do(m.Admin, "task.add", `{"team":"t","type":"first"}`)
		contains(t, <-served.answer, `"type":"first"`)

		gone := claim(t, m, w, version)
		check(t, gone.conn.CloseWrite())
		<-gone.answer
		nodetest.Eventually(t, "the request's id is free", func() bool { return strings.HasPrefix(w.ask("ping", "{}"), "200") })
		wantNothingTaken(m)
	})
}

func TestACancelledWaitTakesNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	w := open(t, m, m.Admin)
	cancelled := claim(t, m, w, versions[0])
	nodetest.Eventually(t, "the claim ends", func() bool {
		w.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		return len(cancelled.answer) > 0
	})
	wantNothingTaken(m)
}

func TestAStoppingMemberAnswersThoseWhoWait(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	waiting := claim(t, m, open(t, m, m.Admin), versions[0])
	m.Stop()
	contains(t, <-waiting.answer, `"isError":true`)
}
