package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"folkmoot/node"
	"folkmoot/node/client"
	"folkmoot/node/internal/op"
)

// stalledAfter is how long a member may send nothing before a download is given up.
const stalledAfter = 2 * time.Minute

// member is one member of a target, for the requests that are not calls: downloads, uploads and 9P.
type member struct {
	node *target
	url  string
	// A bare transport uses no proxy and follows no redirect.
	transport *http.Transport
}

// member finds one that has its majority, or explains what stands in the way.
func (t *target) member(ctx context.Context) (*member, error) {
	if err := t.Call(ctx, "whoami", nil, nil); err != nil {
		return nil, err
	}
	roots, err := t.authorities()
	if err != nil {
		return nil, err
	}
	secure := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return &member{t, t.answering(), &http.Transport{TLSClientConfig: secure, DisableCompression: true}}, nil
}

func (m *member) post(ctx context.Context, name string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url+"/v1/"+name, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "folkmoot-cli/"+node.Version())
	if m.node.token != "" {
		request.Header.Set("Authorization", "Bearer "+m.node.token)
	}
	response, err := m.transport.RoundTrip(request)
	if err != nil {
		return nil, op.Unavailable("the connection to %s failed (%v); try again", m.url, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct{ Error client.Error }
	if json.NewDecoder(io.LimitReader(response.Body, maxSmallFileBytes)).Decode(&refusal) != nil || refusal.Error.Kind == "" {
		return nil, op.Unavailable("%s answered %q, but not as a Folkmoot node does; check any proxy before it", m.url, response.Status)
	}
	return nil, m.node.refusal(&refusal.Error)
}

// download posts input to /v1/name, and returns the body of a result that is too large for a call.
func (t *target) download(ctx context.Context, name string, input any) (io.ReadCloser, error) {
	m, err := t.member(ctx)
	if err != nil {
		return nil, err
	}
	m.transport.DisableKeepAlives = true
	body, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stream := &watchedBody{ctx: ctx, cancel: cancel}
	stream.stalled = time.AfterFunc(stalledAfter, func() { cancel(fmt.Errorf("%s has sent nothing for %v; try again", m.url, stalledAfter)) })
	if stream.body, err = m.post(ctx, name, body); err != nil {
		stream.stalled.Stop()
		cancel(nil)
		return nil, err
	}
	return stream, nil
}

type watchedBody struct {
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stalled *time.Timer
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.stalled.Reset(stalledAfter)
	defer w.stalled.Stop()
	n, err := w.body.Read(p)
	if err != nil && w.ctx.Err() != nil {
		err = context.Cause(w.ctx)
	}
	return n, err
}

func (w *watchedBody) Close() error {
	w.stalled.Stop()
	w.cancel(nil)
	return w.body.Close()
}
