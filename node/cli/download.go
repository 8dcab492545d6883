package cli

import (
	"bytes"
	"context"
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

// download posts input to /v1/name, and returns the body of a result that is too large for a call.
func (t *target) download(ctx context.Context, name string, input any) (io.ReadCloser, error) {
	// This finds a member that has its majority, and explains whatever stands in the way.
	if _, err := t.callUntil(ctx, "whoami", nil); err != nil {
		return nil, err
	}
	there := *t
	there.url = t.answering()
	secure, err := there.tlsConfig()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stream := &watchedBody{ctx: ctx, cancel: cancel}
	stream.stalled = time.AfterFunc(stalledAfter, func() { cancel(fmt.Errorf("%s has sent nothing for %v; try again", there.url, stalledAfter)) })
	if stream.body, err = there.post(ctx, &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true, DisableCompression: true}, name, body); err != nil {
		stream.stalled.Stop()
		cancel(nil)
		return nil, err
	}
	return stream, nil
}

// post takes a bare transport, which uses no proxy and follows no redirect.
func (t *target) post(ctx context.Context, transport *http.Transport, name string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url+"/v1/"+name, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "folkmoot-cli/"+node.Version())
	if t.token != "" {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, op.Unavailable("the connection to %s failed (%v); try again", t.url, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct{ Error client.Error }
	if json.NewDecoder(io.LimitReader(response.Body, maxSmallFileBytes)).Decode(&refusal) != nil || refusal.Error.Kind == "" {
		return nil, op.Unavailable("%s answered %q, but not as a Folkmoot node does; check any proxy before it", t.url, response.Status)
	}
	return nil, &op.Error{Kind: op.Kind(refusal.Error.Kind), Message: refusal.Error.Message + t.advice(&refusal.Error)}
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
