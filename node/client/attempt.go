package client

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

	"folkmoot/node/internal/retry"
)

const (
	// askFirstBytes is the size past which a node may refuse an input before it is sent.
	askFirstBytes = 1 << 20
	// maxAnswerBytes is above any page or value that a node sends.
	maxAnswerBytes = 2<<30 - 1

	firstProbeAfter = time.Second
	probeEvery      = 5 * time.Second
	probeTimeout    = 3 * time.Second
)

// ending is how an attempt ended.
type ending int

const (
	decided  ending = iota // with a result or a refusal
	unsent                 // there was no connection
	declined               // the member did not apply it
	lost                   // the member may have applied it
	hopeless               // it was not sent, and the configuration is at fault
)

var errNotReady = errors.New("the member is hung, or cut off from its cluster")

// attempt sends the request to one member, once.
func (c *Client) attempt(ctx context.Context, member string, r *request, body []byte) ([]byte, ending, *Error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	// A wait is given up even if it cannot be repeated, so that its caller can ask another member.
	if (r.repeatable() || r.wait > 0) && len(c.config.URLs) > 1 {
		defer time.AfterFunc(firstProbeAfter, func() { c.watch(ctx, member, abandon) }).Stop()
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// net/http takes a second connection only if it wrote nothing to the first.
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true); c.reached.Store(true) },
	})
	post, err := http.NewRequestWithContext(traced, http.MethodPost, member+"/v1/"+url.PathEscape(r.operation), bytes.NewReader(body))
	if err != nil {
		return nil, decided, newError(invalid, err, "%v", err)
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", c.config.UserAgent)
	if len(body) > askFirstBytes {
		post.Header.Set("Expect", "100-continue")
	}
	if c.config.Token != "" {
		post.Header.Set("Authorization", "Bearer "+c.config.Token)
	}

	response, answer, err := c.exchange(post) //nolint:bodyclose // exchange has closed it
	switch {
	case err == nil:
		return decode(member, response, bytes.TrimSpace(answer))
	case !connected.Load():
		ended, failure := c.unreached(member, err)
		return nil, ended, failure
	}
	return nil, lost, newError(unknown, err, "the connection to %s broke before an answer came (%v)", member, cmp.Or(context.Cause(ctx), err))
}

func (c *Client) exchange(r *http.Request) (*http.Response, []byte, error) {
	response, err := c.transport.RoundTrip(r)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response, body, err
}

// watch abandons an attempt once its member is not ready. No timeout could tell a hung member from a long wait.
func (c *Client) watch(ctx context.Context, member string, abandon context.CancelCauseFunc) {
	for c.isReady(ctx, member) {
		if !retry.Sleep(ctx, probeEvery) {
			return
		}
	}
	abandon(errNotReady)
}

func (c *Client) isReady(ctx context.Context, member string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, member+"/readyz", nil)
	if err != nil {
		return false
	}
	response, _, err := c.exchange(probe) //nolint:bodyclose // exchange has closed it
	return err == nil && response.StatusCode < http.StatusInternalServerError
}

func decode(member string, response *http.Response, body []byte) ([]byte, ending, *Error) {
	var refusal struct{ Error Error }
	switch status := response.StatusCode; {
	case status == http.StatusOK && bytes.HasPrefix(body, []byte("{")) && json.Valid(body):
		return body, decided, nil
	case json.Unmarshal(body, &refusal) == nil && refusal.Error.Kind != "":
		return nil, map[string]ending{unavailable: declined, unknown: lost}[refusal.Error.Kind], &refusal.Error
	case bytes.Contains(body, []byte("HTTP request to an HTTPS server")):
		return nil, decided, newError(invalid, nil, "%s speaks TLS; start its URL with https://", member)
	case status >= http.StatusInternalServerError: // a proxy's, which may have passed the call on
		return nil, lost, newError(unknown, errors.New(response.Status), "%s answered %q", member, response.Status)
	}
	return nil, decided, newError(invalid, nil, "%s answered %q, but not as a Folkmoot node does; check the URL", member, response.Status)
}

func (c *Client) unreached(member string, err error) (ending, *Error) {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return hopeless, newError(unavailable, err, "the certificate of %s is from an unknown authority", member)
	}
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return hopeless, newError(unavailable, err, "the certificate of %s was refused (%v)", member, err)
	}
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(header.RecordHeader[:]) == "HTTP/" {
		return hopeless, newError(unavailable, http.ErrSchemeMismatch, "%s does not speak TLS; start its URL with http://", member)
	}
	reason := err
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		reason = dial.Err // without the address
	}
	return unsent, newError(unavailable, err, "no node answers at %s (%v)", strings.Join(c.config.URLs, ", "), reason)
}
