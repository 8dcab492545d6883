package bridge

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"folkmoot/node/internal/op"
)

const (
	sessionHeader   = "Mcp-Session-Id"
	bridgeHeader    = "Folkmoot-Bridge" // tells the node to leave the leases to the bridge
	maxRefusalBytes = 1 << 20
	connectWithin   = 3 * time.Second
	reachWithin     = 15 * time.Second
)

var (
	errSessionEnded = op.Unavailable("the node ended the session; try again")
	errNoMethod     = op.Invalid("the node has no such method")
)

// Reach returns why the node is not there, or refuses the token or the choice of tools. It opens no session.
func (b *Bridge) Reach(ctx context.Context) error {
	b.leaveIfUnready(ctx)
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	return b.request(ctx, http.MethodOptions, link{}, message{}, func(response *http.Response) error {
		if response.StatusCode == http.StatusMethodNotAllowed { // which is said only after those checks
			return nil
		}
		return b.read(response, ignore)
	})
}

func ignore(message) {}

// post sends a message, and hands what comes back to receive.
func (b *Bridge) post(ctx context.Context, l link, m message, receive func(message)) error {
	return b.request(ctx, http.MethodPost, l, m, func(response *http.Response) error { return b.read(response, receive) })
}

// request hands the response to read. It goes on to the next member only if nothing was sent.
func (b *Bridge) request(ctx context.Context, method string, l link, m message, read func(*http.Response) error) (err error) {
	for range b.Endpoints {
		at := b.here()
		var unsent bool
		if unsent, err = b.requestAt(ctx, at, method, l, m, read); !unsent || ctx.Err() != nil {
			break
		}
		b.move(at, (at.member+1)%len(b.Endpoints))
	}
	return err
}

// transport uses no proxy and follows no redirect, so a token goes only where it was sent.
func (b *Bridge) transport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectWithin}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: b.RootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: connectWithin,
		// A write on a kept connection that the node has just closed could only be called unknown.
		DisableKeepAlives: true,
	}
}

// requestAt is cut off if the bridge leaves that member.
func (b *Bridge) requestAt(ctx context.Context, at *stay, method string, l link, m message,
	read func(*http.Response) error,
) (unsent bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(at.ctx, cancel)()
	endpoint := b.Endpoints[at.member]
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, endpoint, bytes.NewReader(m.raw))
	if err != nil {
		return true, err
	}
	for name, value := range map[string]string{
		"Content-Type": "application/json", "Accept": "application/json, text/event-stream",
		sessionHeader: l.id, bridgeHeader: b.id,
		"Mcp-Protocol-Version": l.version, "Mcp-Method": m.Method, "Mcp-Name": m.Params.Name + m.Params.URI,
	} {
		if value != "" && !strings.ContainsFunc(value, unicode.IsControl) {
			request.Header.Set(name, value)
		}
	}
	if b.Token != "" {
		request.Header.Set("Authorization", "Bearer "+b.Token)
	}
	response, err := b.transport().RoundTrip(request)
	switch {
	case err != nil && !connected.Load():
		return true, op.Unavailable("no Folkmoot node could be reached at %s (%v); start one with `folkmoot serve`, or check --url and --ca-file", endpoint, err)
	case err != nil:
		return false, broken()
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound && l.id != "" {
		return false, errSessionEnded
	}
	return false, read(response)
}

// read returns nil once a request has had its answer, or a notification was accepted.
func (b *Bridge) read(response *http.Response, receive func(message)) error {
	if response.StatusCode == http.StatusAccepted {
		return nil
	}
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return b.readRefusal(response, receive)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxMessageBytes)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: ")) // the node puts each message on one line
		if m, ok := parse(data); isData && ok {
			if receive(m); m.Method == "" {
				return nil
			}
		}
	}
	return broken()
}

func (b *Bridge) readRefusal(response *http.Response, receive func(message)) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes)) // the status says enough without it
	body = bytes.TrimSpace(body)
	var refusal struct{ Error op.Error }
	m, isJSON := parse(body)
	switch {
	case isJSON && m.ID != nil:
		receive(m)
		return nil
	case json.Unmarshal(body, &refusal) == nil && refusal.Error.Kind != "":
		if refusal.Error.Kind == op.KindUnauthenticated && b.Token == "" {
			refusal.Error.Message += ". No token was sent: `folkmoot mcp config NAME` makes one, for FOLKMOOT_TOKEN"
		}
		return &refusal.Error
	case response.StatusCode >= http.StatusInternalServerError: // a proxy's, which may have passed the call on
		return broken()
	case bytes.Contains(body, []byte("JSON RPC not handled")): // the SDK's words, sent as plain text
		return errNoMethod
	}
	return op.Invalid("%s answered %s: %.200q", b.Endpoints[b.here().member], response.Status, body)
}

func broken() error {
	return op.Unknown("the connection to the node broke before an answer came, so the call may have been applied; check before you retry, or retry with the same request_id")
}
