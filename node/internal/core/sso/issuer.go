package sso

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/time/rate"

	"folkmoot/node/internal/codec"
)

const (
	// patience is for all that one step of a sign-in asks of the issuer.
	patience       = 10 * time.Second
	probePatience  = 3 * time.Second
	maxAnswerBytes = 1 << 20
	// maxExchanges bounds what callers with no token can make a member ask of the issuer at once.
	maxExchanges = 32
)

// Config is what the operator has named. The files are read for each sign-in, so they can be replaced with no restart.
type Config struct {
	Issuer, ClientID, SecretFile, CAFile string

	Now func() time.Time
	Log *slog.Logger
}

// New checks the settings and their files, and opens no connection. It returns nil if there is no issuer.
func New(c Config) (*Client, error) {
	address, err := url.Parse(c.Issuer)
	switch {
	case c.Issuer+c.ClientID+c.SecretFile+c.CAFile == "":
		return nil, nil
	case c.Issuer == "" || c.ClientID == "":
		return nil, errors.New("single sign-on needs both --oidc-issuer and --oidc-client-id")
	case err != nil || !isPrivate(address) || address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return nil, errors.New("--oidc-issuer must be an https URL with no query, such as https://login.example.org/realms/staff; http is only for loopback")
	case strings.Contains(address.Path, "/.well-known/"):
		return nil, errors.New("--oidc-issuer is the issuer itself; leave out /.well-known/openid-configuration")
	}
	if _, err := c.secret(); err != nil {
		return nil, err
	}
	if _, err := c.authorities(); err != nil {
		return nil, err
	}
	return &Client{config: c, exchanges: make(chan struct{}, maxExchanges), warnings: rate.Sometimes{Interval: time.Minute}}, nil
}

// isPrivate reports whether a request to the address has TLS, or stays on this machine.
func isPrivate(u *url.URL) bool {
	host := u.Hostname()
	return u.Scheme == "https" && host != "" || u.Scheme == "http" && (host == "localhost" || net.ParseIP(host).IsLoopback())
}

// secret is empty for a public client.
func (c Config) secret() (string, error) {
	if c.SecretFile == "" {
		return "", nil
	}
	secret, err := codec.ReadSecret(c.SecretFile, "the client secret")
	if err != nil {
		return "", fmt.Errorf("--oidc-secret-file %w", err)
	}
	return secret, nil
}

// authorities returns nil for the system's.
func (c Config) authorities() (*x509.CertPool, error) {
	if c.CAFile == "" {
		return nil, nil
	}
	data, err := os.ReadFile(c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--oidc-ca-file cannot be read: %w", errors.Unwrap(err))
	}
	pool := x509.NewCertPool()
	if certificate, err := x509.ParseCertificate(data); err == nil { // DER, as Windows exports it
		pool.AddCert(certificate)
	} else if text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data); !pool.AppendCertsFromPEM(text) {
		return nil, errors.New("--oidc-ca-file holds no certificate; give it the issuer's authority, as PEM or DER")
	}
	return pool, nil
}

// issuer is what discovery has found.
type issuer struct {
	provider *oidc.Provider
	oauth    oauth2.Config
}

// withIssuer runs use with a context that the libraries take their HTTP client from. Sign-ins
// are rare, so nothing is cached, and a key that the issuer has withdrawn is never trusted.
func (c *Client) withIssuer(ctx context.Context, use func(context.Context, issuer) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case c.exchanges <- struct{}{}:
		defer func() { <-c.exchanges }()
	case <-ctx.Done():
		return unreachable(ctx.Err())
	}
	roots, err := c.config.authorities()
	if err != nil {
		return err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	defer transport.CloseIdleConnections()
	ctx = oidc.ClientContext(ctx, &http.Client{
		Transport: bounded{transport}, Timeout: patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	at, err := c.config.discover(ctx)
	if err != nil {
		return err
	}
	return use(ctx, at)
}

func (c Config) discover(ctx context.Context) (at issuer, err error) {
	at.provider, err = oidc.NewProvider(ctx, c.Issuer)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return at, fmt.Errorf("the issuer calls itself %.300q; give --oidc-issuer exactly that", mismatch.Discovered)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return at, unreachable(err)
	}
	var found struct {
		Keys    string   `json:"jwks_uri"`
		Methods []string `json:"token_endpoint_auth_methods_supported"`
	}
	if err != nil || at.provider.Claims(&found) != nil {
		return at, errors.New("the issuer does not answer with an OpenID configuration; see that it runs, and check --oidc-issuer")
	}
	at.oauth = oauth2.Config{ClientID: c.ClientID, Endpoint: at.provider.Endpoint(), Scopes: []string{oidc.ScopeOpenID}}
	for _, endpoint := range []string{at.oauth.Endpoint.AuthURL, at.oauth.Endpoint.TokenURL, found.Keys} {
		if u, err := url.Parse(endpoint); err != nil || !isPrivate(u) || u.Scheme == "http" && !strings.HasPrefix(c.Issuer, "http:") {
			return at, fmt.Errorf("the issuer names the endpoint %.300q, which has no TLS; have it name https URLs", endpoint)
		}
	}
	// Left to guess the method, the library would send a refused code twice, and report the second refusal.
	at.oauth.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	if c.SecretFile != "" && (found.Methods == nil || slices.Contains(found.Methods, "client_secret_basic")) {
		at.oauth.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	at.oauth.ClientSecret, err = c.secret()
	return at, err
}

// Probe implements op.SSO.
func (c *Client) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	return c.withIssuer(ctx, func(context.Context, issuer) error { return nil })
}

func unreachable(err error) error {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return errors.New("the issuer's certificate is from an unknown authority; give the member that authority with --oidc-ca-file")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("the issuer cannot be reached (%.300s); see that it runs, and that the member can connect to it", err.Error())
}

// bounded cuts an answer short, since the libraries read it whole.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}
