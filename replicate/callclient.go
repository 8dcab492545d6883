package replicate

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

var errTooLarge = errors.New("the message is larger than 1 GiB")

// Ask runs Serve on the member with this id, and returns its answer. It never
// retries. The error is ErrNotApplied if Serve surely did not run, and
// otherwise ErrUnknown.
func (n *Node) Ask(ctx context.Context, id string, request []byte) ([]byte, error) {
	switch {
	case len(request) > maxBodyBytes:
		return nil, notApplied(errTooLarge)
	case ctx.Err() != nil:
		return nil, notApplied(context.Cause(ctx))
	case n.ended.Load():
		return nil, notApplied(errClosed)
	case !n.admits(id):
		return nil, notApplied(noSuchMember(id))
	case id != n.ID():
		return n.peer(id).asks.post(ctx, askPath, request)
	case n.cfg.Serve == nil:
		return nil, notApplied(errors.New("this member serves nothing"))
	case !n.tasks.enter():
		return nil, notApplied(errClosed)
	}
	defer n.tasks.leave()
	ctx, cancel := n.bound(ctx)
	defer cancel()
	return n.cfg.Serve(ctx, request), nil
}

// call makes one of this package's own calls.
func call[Out any](ctx context.Context, p *peer, path string, in any) (out Out, err error) {
	body, err := cbor.Marshal(in)
	if err != nil {
		return out, err
	}
	if body, err = p.control.post(ctx, path, body); err == nil {
		err = cbor.Unmarshal(body, &out)
	}
	return out, err
}

// callConn is one HTTP/2 connection to a member, dialled when needed. It is not an
// http.Client, which would send some requests again by itself.
type callConn struct {
	node *Node
	id   string

	mu     sync.Mutex
	latest *dialing
}

// dialing is one attempt to connect, shared by all who wait for it.
type dialing struct {
	done chan struct{}
	conn *http.ClientConn
	err  error
}

func (d *dialing) dead() bool {
	select {
	case <-d.done:
		return d.err != nil || d.conn.Err() != nil
	default:
		return false
	}
}

func (c *callConn) connect(ctx context.Context) (*http.ClientConn, error) {
	c.mu.Lock()
	if c.latest == nil || c.latest.dead() {
		fresh := &dialing{done: make(chan struct{})}
		if !c.node.tasks.Go(func() { c.dial(fresh) }) {
			c.mu.Unlock()
			return nil, errClosed
		}
		c.latest = fresh
	}
	attempt := c.latest
	c.mu.Unlock()
	select {
	case <-attempt.done:
		return attempt.conn, attempt.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *callConn) dial(attempt *dialing) {
	defer close(attempt.done)
	if c.node.raft.Load() == nil {
		attempt.err = errNotStarted
		return
	}
	transport := &http.Transport{
		DisableCompression: true,
		DialContext:        func(context.Context, string, string) (net.Conn, error) { return c.node.dial(c.id, callProtocol) },
	}
	transport.Protocols, transport.HTTP2 = callProtocols()
	attempt.conn, attempt.err = transport.NewClientConn(c.node.life, "http", "member:80")
}

func (c *callConn) post(ctx context.Context, path string, message []byte) ([]byte, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, notApplied(err)
	}
	body := &outgoing{rest: message}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://member"+path, body)
	if err != nil {
		return nil, notApplied(err)
	}
	request.ContentLength = int64(len(message)) // 0 means unknown, so even an empty body is read.
	response, err := conn.RoundTrip(request)
	if err != nil {
		if body.withdraw() {
			return nil, notApplied(err)
		}
		return nil, unknown(err)
	}
	defer body.withdraw()
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	switch {
	case response.StatusCode == http.StatusConflict && err == nil:
		return nil, refusal(strings.TrimSpace(string(answer)))
	case response.StatusCode != http.StatusOK:
		return nil, notApplied(errors.New(strings.TrimSpace(string(answer))))
	case err != nil:
		return nil, unknown(err)
	case len(answer) > maxBodyBytes:
		return nil, unknown(errTooLarge)
	}
	return answer, nil
}

// outgoing is a request body that knows whether all of it has left.
type outgoing struct {
	mu        sync.Mutex
	rest      []byte
	sent      bool
	withdrawn bool
}

func (o *outgoing) Read(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.withdrawn {
		return 0, context.Canceled
	}
	count := copy(p, o.rest)
	if o.rest = o.rest[count:]; len(o.rest) > 0 {
		return count, nil
	}
	o.sent = true
	return count, io.EOF
}

// withdraw stops the sending, and reports whether it was in time.
func (o *outgoing) withdraw() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.withdrawn = true
	return !o.sent
}
