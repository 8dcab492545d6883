package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/remote"
	"folkmoot/node/internal/version"
)

const (
	defaultHTTPAddr = "127.0.0.1:7379"
	answerTimeout   = 2 * time.Minute // beyond any wait that was asked for
)

// globals are the flags of every command that calls a node.
type globals struct {
	url, tokenFile, caFile, field string
	insecurePlaintext, json       bool
}

func (g *globals) declare(flags *pflag.FlagSet) {
	flags.StringVar(&g.url, "url", "", "the node's `URL` (or FOLKMOOT_URL)")
	flags.StringVar(&g.tokenFile, "token-file", "", "a `FILE` that holds your token (or the token itself in FOLKMOOT_TOKEN)")
	flags.StringVar(&g.caFile, "ca-file", "", "a `FILE` with the authority of the node's certificate (or FOLKMOOT_CA_FILE)")
	flags.BoolVar(&g.insecurePlaintext, "insecure-plaintext", false, "send the token to another machine without TLS")
	flags.BoolVar(&g.json, "json", false, "print the result, or the error, as JSON")
	flags.StringVar(&g.field, "field", "", "print only the result's field of this `NAME`")
}

// target is a node, and how to call it.
type target struct {
	url, caFile       string
	token             string
	insecurePlaintext bool

	// What this user keeps for this very node, if anything.
	savedToken string
	dataDir    string
}

// locate finds the node, but no token.
func (g *globals) locate() (*target, error) {
	saved, err := loadLogin()
	if err != nil {
		return nil, err
	}
	dataDir := cmp.Or(os.Getenv("FOLKMOOT_DATA_DIR"), defaultDataDir())
	localURL := urlInDataDir(dataDir)

	t := &target{caFile: cmp.Or(g.caFile, os.Getenv("FOLKMOOT_CA_FILE")), insecurePlaintext: g.insecurePlaintext}
	named := cmp.Or(g.url, os.Getenv("FOLKMOOT_URL"))
	if named == "" && os.Getenv("FOLKMOOT_DATA_DIR") != "" {
		if named = localURL; named == "" {
			return nil, fmt.Errorf("FOLKMOOT_DATA_DIR is %s, which has no readable url file; start its node, or pass --url", dataDir)
		}
	}
	if t.url, err = canonicalURL(cmp.Or(named, saved.URL, localURL, defaultHTTPAddr)); err != nil {
		return nil, err
	}
	if t.url == saved.URL {
		t.savedToken, t.caFile = saved.Token, cmp.Or(t.caFile, saved.CAFile)
	}
	if t.url == localURL {
		t.dataDir = dataDir
	}
	return t, nil
}

// urlInDataDir returns "" unless a node of this user's has run there.
func urlInDataDir(dataDir string) string {
	text, err := readText(filepath.Join(dataDir, "url"), maxSmallFileBytes)
	if dataDir == "" || err != nil {
		return ""
	}
	address, _ := canonicalURL(text)
	return address
}

// target finds the node and the token.
func (g *globals) target() (*target, error) {
	t, err := g.locate()
	if err != nil {
		return nil, err
	}
	fromEnvironment, isSet := os.LookupEnv("FOLKMOOT_TOKEN")
	switch {
	case g.tokenFile != "":
		t.token, err = readToken(g.tokenFile)
	case fromEnvironment != "":
		t.token, err = cleanToken(fromEnvironment, "FOLKMOOT_TOKEN")
	case isSet || !isTerminal(os.Stdin) || !isTerminal(os.Stderr):
		// An agent that runs a command, or a variable left empty by mistake, must not borrow a person's rights.
	case t.savedToken != "":
		t.token = t.savedToken
	case t.dataDir != "":
		if t.token, err = readToken(filepath.Join(t.dataDir, "admin.token")); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return t, err
}

// canonicalURL writes a node's URL in the one way by which two are compared.
// Its errors do not repeat the text, which may hold a password.
func canonicalURL(text string) (string, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "":
		return "", usagef("the node's URL must be that of its HTTP door, such as http://%s; check --url and FOLKMOOT_URL", defaultHTTPAddr)
	case u.User != nil:
		return "", usagef("the node's URL cannot carry a token; use --token-file or FOLKMOOT_TOKEN")
	}
	u.Host = strings.ToLower(u.Host)
	return strings.TrimRight(u.String(), "/"), nil
}

func (t *target) isPrivate() bool {
	u, _ := url.Parse(t.url) // it is canonical
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Hostname() == "localhost" || ip.Unmap().IsLoopback()
}

// authorities returns nil for the system's own.
func (t *target) authorities() (*x509.CertPool, error) {
	pool, path := x509.NewCertPool(), t.caFile
	switch {
	case !strings.HasPrefix(t.url, "https:") || path == "" && t.dataDir == "":
		return nil, nil
	case path == "":
		// The node in the data directory may have its certificate from either.
		system, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		pool, path = system, filepath.Join(t.dataDir, "ca.pem")
	}
	text, err := readText(path, maxSmallFileBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the authority: %w", err)
	}
	if !pool.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no PEM certificate; use the node's ca.pem, which `folkmoot cluster ca` also prints", path)
	}
	return pool, nil
}

func (t *target) call(operation string, input []byte) ([]byte, error) {
	if t.token != "" && !t.isPrivate() && !t.insecurePlaintext {
		return nil, usagef("%s would carry your token in plaintext; use https, or accept that with --insecure-plaintext", t.url)
	}
	roots, err := t.authorities()
	if err != nil {
		return nil, err
	}
	var asked struct{ Wait op.Patience }
	_ = json.Unmarshal(input, &asked) // the node judges the input
	timeout := answerTimeout + time.Duration(asked.Wait)
	ctx, cancel := context.WithTimeoutCause(context.Background(), timeout, fmt.Errorf("it was silent for %v", timeout))
	defer cancel()

	client := remote.Client{URL: t.url, Token: t.token, HTTP: remote.NewHTTP(roots), UserAgent: remote.CLIAgent + version.String()}
	result, err := client.Call(ctx, operation, input)
	if e := op.AsError(err); e != nil && t.token == "" && (e.Kind == op.KindUnauthenticated || e.Kind == op.KindDenied) {
		e.Message += ". No token was sent: pass one with --token-file or FOLKMOOT_TOKEN (a saved login, or admin.token, is used only at a terminal and for its own node)"
	}
	return result, err
}
