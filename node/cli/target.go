package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"folkmoot/node"
	"folkmoot/node/client"
	"folkmoot/node/internal/op"
)

const defaultHTTPAddr = "127.0.0.1:7379"

// globals are the flags of every command that calls a node.
type globals struct {
	url, tokenFile, caFile, field string
	insecurePlaintext, json       bool
	dataDir                       string // from a command's own flag, in place of FOLKMOOT_DATA_DIR
}

func (g *globals) declare(flags *pflag.FlagSet) {
	flags.StringVar(&g.url, "url", "", "the node's `URL`, or several members' parted by commas (or FOLKMOOT_URL)")
	flags.StringVar(&g.tokenFile, "token-file", "", "a `FILE` that holds your token (or the token itself in FOLKMOOT_TOKEN)")
	flags.StringVar(&g.caFile, "ca-file", "", "a `FILE` with the authority of the node's certificate (or FOLKMOOT_CA_FILE)")
	flags.BoolVar(&g.insecurePlaintext, "insecure-plaintext", false, "send the token to another machine without TLS")
	flags.BoolVar(&g.json, "json", false, "print the result, or the error, as JSON")
	flags.StringVar(&g.field, "field", "", "print only the result's field of this `NAME`")
}

// target is a node, or several members of one cluster, and how to call it.
type target struct {
	urls              []string
	url               string // the first of them
	caFile            string
	client            func() (*client.Client, error) // made at the first call
	token             string
	insecurePlaintext bool
	program           string // what it calls itself, if not cli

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
	namedDir := cmp.Or(g.dataDir, os.Getenv("FOLKMOOT_DATA_DIR"))
	dataDir := cmp.Or(namedDir, defaultDataDir())
	localURL := urlInDataDir(dataDir)

	t := &target{caFile: cmp.Or(g.caFile, os.Getenv("FOLKMOOT_CA_FILE")), insecurePlaintext: g.insecurePlaintext}
	named := cmp.Or(g.url, os.Getenv("FOLKMOOT_URL"))
	if named == "" && namedDir != "" {
		if named = localURL; named == "" {
			return nil, fmt.Errorf("FOLKMOOT_DATA_DIR is %s, which has no readable url file; start its node, or pass --url", dataDir)
		}
	}
	if t.urls, err = canonicalURLs(cmp.Or(named, saved.URL, localURL, defaultHTTPAddr)); err != nil {
		return nil, err
	}
	t.url, t.client = t.urls[0], sync.OnceValues(t.newClient)
	if t.isWithin(saved.URL) {
		t.savedToken, t.caFile = saved.Token, cmp.Or(t.caFile, saved.CAFile)
	}
	if t.isWithin(localURL) {
		t.dataDir = dataDir
	}
	return t, nil
}

// isWithin reports whether every URL is in the list, since any of them may be sent the token.
func (t *target) isWithin(list string) bool {
	own := strings.Split(list, ",")
	return !slices.ContainsFunc(t.urls, func(address string) bool { return !slices.Contains(own, address) })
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

// givenToken returns the token in --token-file or FOLKMOOT_TOKEN, or "". It never returns a saved one.
func (g *globals) givenToken() (string, error) {
	if g.tokenFile != "" {
		return readToken(g.tokenFile)
	}
	if token := os.Getenv("FOLKMOOT_TOKEN"); token != "" {
		return cleanToken(token, "FOLKMOOT_TOKEN")
	}
	return "", nil
}

// target finds the node and the token.
func (g *globals) target() (*target, error) {
	t, err := g.locate()
	if err != nil {
		return nil, err
	}
	_, isSet := os.LookupEnv("FOLKMOOT_TOKEN")
	switch t.token, err = g.givenToken(); {
	case t.token != "" || err != nil:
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

func canonicalURLs(list string) (urls []string, _ error) {
	for text := range strings.SplitSeq(strings.Trim(list, ", \t\r\n"), ",") {
		address, err := canonicalURL(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(urls, address) {
			urls = append(urls, address)
		}
	}
	return urls, nil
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

func isPrivate(address string) bool {
	u, _ := url.Parse(address) // it is canonical
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Hostname() == "localhost" || ip.Unmap().IsLoopback()
}

// authorities returns nil for the system's own.
func (t *target) authorities() (*x509.CertPool, error) {
	secure := func(address string) bool { return strings.HasPrefix(address, "https:") }
	pool, path := x509.NewCertPool(), t.caFile
	switch {
	case !secure(t.url) && !slices.ContainsFunc(t.urls, secure) || path == "" && t.dataDir == "":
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

// checkPrivate refuses URLs over which a token must not travel.
func (t *target) checkPrivate() error {
	for _, address := range t.urls {
		if !isPrivate(address) && !t.insecurePlaintext {
			return usagef("%s would carry your token in plaintext; use https, or accept that with --insecure-plaintext", address)
		}
	}
	return nil
}

// withToken returns the same node, to be called with a token.
func (t *target) withToken(token string) *target {
	other := *t
	other.token, other.client = token, sync.OnceValues(other.newClient)
	return &other
}

func (t *target) newClient() (*client.Client, error) {
	if err := t.checkPrivate(); err != nil && t.token != "" {
		return nil, err
	}
	roots, err := t.authorities()
	if err != nil {
		return nil, err
	}
	return client.New(client.Config{
		URLs: t.urls, Token: t.token, RootCAs: roots, InsecurePlaintext: t.insecurePlaintext,
		UserAgent: "folkmoot-" + cmp.Or(t.program, "cli") + "/" + node.Version(), // by which the audit trail names the door
	})
}

// answering returns the URL of the member that answered the last call.
func (t *target) answering() string {
	if c, err := t.client(); err == nil {
		return c.URL()
	}
	return t.url
}

// call is Call for JSON that is passed on as it is.
func (t *target) call(operation string, input json.RawMessage) (result json.RawMessage, _ error) {
	err := t.Call(context.Background(), operation, input, &result)
	return result, err
}

// Call is client.Client's, with advice added to its refusals. It retries what is safe until ctx's deadline, if it has one.
func (t *target) Call(ctx context.Context, operation string, input, output any) error {
	c, err := t.client()
	if err != nil {
		return err
	}
	err = c.Call(ctx, operation, input, output)
	if failure, ok := errors.AsType[*client.Error](err); ok {
		return t.refusal(failure)
	}
	return err
}

func (t *target) refusal(failure *client.Error) error {
	return &op.Error{Kind: op.Kind(failure.Kind), Message: failure.Message + t.advice(failure)}
}

const noTokenAdvice = ". No token was sent: pass one with --token-file or FOLKMOOT_TOKEN " +
	"(a saved login, or admin.token, is used only at a terminal and for its own node)"

// advice is the way forward, in the command line's own terms.
func (t *target) advice(failure *client.Error) string {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](failure)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](failure)
	network, _ := errors.AsType[*net.OpError](failure)
	switch kind := op.Kind(failure.Kind); {
	case untrusted:
		return "; pass the node's ca.pem with --ca-file"
	case unverified:
		return "; check the URL and --ca-file"
	case errors.Is(failure, http.ErrSchemeMismatch):
		return ", or start the node with --tls-name"
	case kind == op.KindUnavailable && network != nil && network.Op == "dial":
		return "; start one with `folkmoot serve`, or name another with --url"
	case t.token == "" && (kind == op.KindUnauthenticated || kind == op.KindDenied):
		return noTokenAdvice
	}
	return ""
}
