package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"time"

	"folkmoot/node/internal/core/cluster"
)

const (
	defaultPort = "6514"
	// patience bounds a dial, a write, and the wait for the receiver to close.
	patience = 30 * time.Second
)

// Config is the flags that start with --audit-forward.
type Config struct{ URL, CAFile, CertFile, KeyFile string }

// Receiver is a syslog server.
type Receiver struct {
	address, caFile string
	certificate     *cluster.Certificate // nil if the member shows none
}

// NewReceiver checks the flags and their files, and connects to nothing. It returns nil if there is no URL.
func NewReceiver(c Config) (*Receiver, error) {
	switch {
	case c == Config{}:
		return nil, nil
	case c.URL == "":
		return nil, errors.New("--audit-forward-ca-file, --audit-forward-cert and --audit-forward-key need a receiver; name it with --audit-forward")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return nil, errors.New("--audit-forward-cert and --audit-forward-key go together; give both")
	}
	address, ok := addressOf(c.URL)
	if !ok {
		return nil, errors.New("--audit-forward takes only syslog over TLS; write it as tls://HOST or tls://HOST:PORT")
	}
	r := &Receiver{address: address, caFile: c.CAFile}
	var err error
	if c.CertFile != "" {
		if r.certificate, err = cluster.CertificateFromFiles(c.CertFile, c.KeyFile, slog.New(slog.DiscardHandler)); err != nil {
			return nil, fmt.Errorf("--audit-forward-cert and --audit-forward-key cannot be used: %w; give a certificate and its key as PEM files", err)
		}
	}
	_, err = r.tlsConfig()
	return r, err
}

func addressOf(text string) (address string, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "tls" && u.Scheme != "syslog+tls" {
		return "", false
	}
	port := cmp.Or(u.Port(), defaultPort)
	number, err := strconv.ParseUint(port, 10, 16)
	bare := u.User == nil && (u.Path == "" || u.Path == "/") && u.RawQuery+u.Fragment == ""
	return net.JoinHostPort(u.Hostname(), port), err == nil && number != 0 && u.Hostname() != "" && bare
}

// url returns "" for no receiver.
func (r *Receiver) url() string {
	if r == nil {
		return ""
	}
	return "tls://" + r.address
}

// tlsConfig reads the files each time, so that they can be renewed with no restart.
func (r *Receiver) tlsConfig() (_ *tls.Config, err error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if r.caFile != "" {
		if config.RootCAs, err = cluster.AuthoritiesFromFile(r.caFile); err != nil {
			return nil, fmt.Errorf("--audit-forward-ca-file cannot be used: %w; give the receiver's authority as a PEM file", err)
		}
	}
	if r.certificate != nil {
		current, _ := r.certificate.Current()
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return current, nil }
	}
	return config, nil
}

// connection is one to the receiver, which never sends data. So reading from it only tells how it ended.
type connection struct {
	tls   *tls.Conn
	close func()
	ended chan struct{}
	cause error // set before ended is closed; nil if the receiver closed in good order
}

// dial returns a connection that also ends with ctx.
func (r *Receiver) dial(ctx context.Context) (*connection, error) {
	config, err := r.tlsConfig()
	if err != nil {
		return nil, err
	}
	conn, err := (&tls.Dialer{NetDialer: &net.Dialer{Timeout: patience}, Config: config}).DialContext(ctx, "tcp", r.address)
	if err != nil {
		return nil, err
	}
	c := &connection{tls: conn.(*tls.Conn), ended: make(chan struct{})}
	drop := func() { _ = c.tls.NetConn().Close() }
	stop := context.AfterFunc(ctx, drop)
	c.close = func() { stop(); drop() }
	go func() {
		_, c.cause = io.Copy(io.Discard, conn)
		close(c.ended)
	}()
	return c, nil
}

// check fails if the connection has ended.
func (c *connection) check() error {
	select {
	case <-c.ended:
		return cmp.Or(c.cause, errors.New("it closed the connection"))
	default:
		return nil
	}
}

func (c *connection) write(frames []byte) error {
	_ = c.tls.SetWriteDeadline(time.Now().Add(patience)) // if the connection is closed, the write says so
	if _, err := c.tls.Write(frames); err != nil {
		return cmp.Or(c.check(), err) // the receiver's alert says more than a broken pipe
	}
	return nil
}

// finish sends TLS's close_notify, and waits for the receiver to close in turn, as section 4.4 of RFC 5425 requires of it.
func (c *connection) finish() error {
	defer c.close()
	if err := c.check(); err != nil {
		return err
	}
	if err := c.tls.CloseWrite(); err != nil {
		return err
	}
	_ = c.tls.NetConn().(*net.TCPConn).CloseWrite() // for a receiver that heeds only this; another may have closed already
	select {
	case <-c.ended:
		return c.cause
	case <-time.After(patience):
		return errors.New("it has stopped reading")
	}
}
