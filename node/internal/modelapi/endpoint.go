// Package modelapi makes requests to a server with the OpenAI API, for the runner's backends and for the embedder.
package modelapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"folkmoot/node/internal/codec"
)

const connectTimeout = 10 * time.Second

// Endpoint is a server that an operator has named.
type Endpoint struct {
	base    *url.URL
	keyFile string
	flag    string // that named it, such as --backend, for errors
	// A bare transport uses no proxy and follows no redirect, so key and data go only where the operator said.
	transport *http.Transport
}

// ErrNotURL refuses an address that is not an HTTP or HTTPS URL.
var ErrNotURL = errors.New("write it as http://HOST/v1 or https://HOST/v1")

// New checks the address that a flag gave, and the file of its key, if any. It opens no connection.
// The address may end in path, which is what most requests will ask for.
func New(flag, address, path, keyFile string) (*Endpoint, error) {
	base, err := url.Parse(address)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, ErrNotURL
	case base.User != nil:
		return nil, fmt.Errorf("its URL cannot carry a key; use %s-key-file", flag)
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/"+path)
	e := &Endpoint{base: base, keyFile: keyFile, flag: flag, transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
		DisableKeepAlives: true, // a connection costs little beside an answer, and a stale one would cost an attempt
	}}
	if _, err := e.key(); err != nil {
		return nil, err
	}
	return e, nil
}

// Exposed reports whether requests to an address would leave this machine without TLS.
func Exposed(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "http" && !strings.EqualFold(u.Hostname(), "localhost") && !net.ParseIP(u.Hostname()).IsLoopback()
}

// key is read for each request, so that it can be replaced with no restart.
func (e *Endpoint) key() (string, error) {
	if e.keyFile == "" {
		return "", nil
	}
	key, err := codec.ReadSecret(e.keyFile, "an API key")
	if err != nil {
		return "", fmt.Errorf("its %s-key-file %w", e.flag, err)
	}
	return key, nil
}

// Exchange makes one request, and gives read the body and media type of a good response. If ctx ends, the error is its cause.
func (e *Endpoint) Exchange(ctx context.Context, method, path string, body []byte, read func(io.Reader, string) error) error {
	key, err := e.key()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, e.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "folkmoot")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := e.transport.RoundTrip(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), error(Broken("it cannot be reached", err)))
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		err = refusal(response)
	} else {
		err = read(response.Body, response.Header.Get("Content-Type"))
	}
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*Fault](err); ok {
		if f.flag = e.flag; key != "" {
			f.Message = strings.ReplaceAll(f.Message, key, "[key]") // some endpoints repeat a key that they refuse
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}
