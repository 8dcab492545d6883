// Package remote calls a node's native operations over HTTP.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
)

const (
	connectTimeout = 10 * time.Second
	// askFirstBytes is the size past which a node may refuse an input before it is sent.
	askFirstBytes = 1 << 20
	// maxAnswerBytes is above any page or value that a node sends.
	maxAnswerBytes = 2<<30 - 1
)

// Client calls one node as one caller.
type Client struct {
	URL   string
	Token string       // empty for none
	HTTP  *http.Client // nil for NewHTTP(nil)
	// UserAgent decides the door that the audit trail names: see CLIAgent.
	UserAgent string
}

// CLIAgent, followed by a version, is the User-Agent of the command line.
const CLIAgent = "folkmoot-cli/"

var defaultHTTP = NewHTTP(nil)

// NewHTTP returns a client that trusts the given authorities, or the system's
// for nil. A token goes only where it was sent: to no proxy, and after no redirect.
func NewHTTP(roots *x509.CertPool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:   connectTimeout,
			ExpectContinueTimeout: time.Second,
			DisableCompression:    true,
			// A write on a kept connection that the node has just closed could only be called unknown.
			DisableKeepAlives: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Call runs an operation and returns its JSON result. Every error is an *op.Error.
func (c *Client) Call(ctx context.Context, operation string, input []byte) ([]byte, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	address := strings.TrimRight(c.URL, "/") + "/v1/" + url.PathEscape(operation)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(input))
	if err != nil {
		return nil, op.Invalid("%q is not a node's URL, such as http://127.0.0.1:7379", c.URL)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", cmp.Or(c.UserAgent, "folkmoot"))
	if len(input) > askFirstBytes {
		request.Header.Set("Expect", "100-continue")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}

	response, err := cmp.Or(c.HTTP, defaultHTTP).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the method and URL
	}
	switch {
	case err != nil && !connected.Load():
		return nil, c.unreached(err)
	case err != nil:
		return nil, c.broken(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, c.broken(err)
	}
	return c.decode(response, bytes.TrimSpace(body))
}

func (c *Client) decode(response *http.Response, body []byte) ([]byte, error) {
	var refusal struct{ Error op.Error }
	switch status := response.StatusCode; {
	case status == http.StatusOK && bytes.HasPrefix(body, []byte("{")) && json.Valid(body):
		return body, nil
	case json.Unmarshal(body, &refusal) == nil && refusal.Error.Kind != "":
		return nil, &refusal.Error
	case bytes.Contains(body, []byte("HTTP request to an HTTPS server")):
		return nil, op.Invalid("%s speaks TLS; start its URL with https://", c.URL)
	case status >= http.StatusInternalServerError: // a proxy's, which may have passed the call on
		return nil, op.Unknown("%s answered %q, so the call may have been applied; check before you retry", c.URL, response.Status)
	}
	return nil, op.Invalid("%s answered %q, but not as a Folkmoot node does; check the URL", c.URL, response.Status)
}

func (c *Client) unreached(err error) *op.Error {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return op.Unavailable("the certificate of %s is from an unknown authority; pass the node's ca.pem with --ca-file", c.URL)
	}
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return op.Unavailable("the certificate of %s was refused (%v); check the URL and --ca-file", c.URL, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return op.Unavailable("%s does not speak TLS; start its URL with http://, or start the node with --tls-name", c.URL)
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		err = dial.Err // without the address
	}
	return op.Unavailable("no node answers at %s (%v); start one with `folkmoot serve`, or name another with --url", c.URL, err)
}

func (c *Client) broken(err error) *op.Error {
	return op.Unknown("the connection to %s broke before an answer came (%v), so the call may have been applied; check before you retry, or retry with the same request_id", c.URL, err)
}
