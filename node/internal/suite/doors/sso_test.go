package doors_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

type claims = map[string]any

// issuer is a provider that vouches for whatever a test tells it to. Its certificate is from an authority of its own.
type issuer struct {
	*httptest.Server
	t     *testing.T
	dir   string
	key   *ecdsa.PrivateKey
	codes sync.Map // of grant
}

type grant struct {
	request url.Values
	claims  claims
	key     *ecdsa.PrivateKey
}

func startIssuer(t *testing.T) *issuer {
	i, mux := &issuer{t: t, dir: t.TempDir()}, http.NewServeMux()
	i.key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	published := &oidctest.Server{
		PublicKeys: []oidctest.PublicKey{{PublicKey: i.key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256},
	}
	mux.Handle("/", published)
	mux.HandleFunc("/token", i.exchange)
	i.Server = httptest.NewTLSServer(mux)
	t.Cleanup(i.Close)
	published.SetIssuer(i.URL)
	i.save("secret", "\ufeffs3cret\r\n")
	i.save("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw})))
	return i
}

func (i *issuer) save(name, content string) {
	nodetest.Must(i.t, os.WriteFile(filepath.Join(i.dir, name), []byte(content), 0o600))
}

func (i *issuer) named(c *node.Config) {
	c.OIDCIssuer, c.OIDCClientID = i.URL, "moot"
	c.OIDCSecretFile, c.OIDCCAFile = filepath.Join(i.dir, "secret"), filepath.Join(i.dir, "ca.pem")
}

func (i *issuer) exchange(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	found, _ := i.codes.LoadAndDelete(r.FormValue("code"))
	g, _ := found.(grant)
	answer := claims{"error": "invalid_grant"}
	if id, secret, _ := r.BasicAuth(); id != "moot" || secret != "s3cret" {
		answer["error"] = "invalid_client"
	} else if g.request.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) &&
		g.request.Get("redirect_uri") == r.FormValue("redirect_uri") {
		text, _ := json.Marshal(g.claims)
		answer = claims{"access_token": "a", "id_token": oidctest.SignIDToken(g.key, "k", oidc.ES256, string(text))}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// approve is the person's visit to the address at which they sign in. It returns the query that they come back with.
func (i *issuer) approve(address string, said claims) url.Values {
	u, err := url.Parse(address)
	nodetest.Must(i.t, err)
	g := grant{u.Query(), claims{"iss": i.URL, "aud": "moot", "exp": nodetest.Epoch.AddDate(1, 0, 0).Unix(), "nonce": u.Query().Get("nonce")}, i.key}
	if maps.Copy(g.claims, said); said["forged"] != nil {
		g.key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	code := rand.Text()
	i.codes.Store(code, g)
	return url.Values{"code": {code}, "state": {g.request.Get("state")}}
}

// login does what `folkmoot login` does.
func (i *issuer) login(m *nodetest.Member, said claims) (token string, _ error) {
	var attempt map[string]string
	started, err := m.Post("", "sso.start", "{}")
	if err != nil {
		return "", err
	}
	nodetest.Must(i.t, json.Unmarshal(started, &attempt))
	attempt["code"] = i.approve(attempt["url"], said).Get("code")
	answer, _ := json.Marshal(attempt)
	finished, err := m.Post("", "sso.finish", string(answer))
	if err == nil {
		err = json.Unmarshal(finished, &attempt)
	}
	return attempt["token"], err
}

func (i *issuer) token(m *nodetest.Member, sub string) string {
	i.t.Helper()
	token, err := i.login(m, claims{"sub": sub})
	nodetest.Must(i.t, err)
	return token
}

func (i *issuer) refused(m *nodetest.Member, said claims, words string) {
	i.t.Helper()
	if token, err := i.login(m, said); token != "" || err == nil || !strings.Contains(err.Error(), words) {
		i.t.Errorf("with %v: want a refusal with %q, got %v", said, words, err)
	}
}

// begin clicks the console's button, and returns the path to which the issuer sends the browser back.
func (i *issuer) begin(r reader, back, sub string) string {
	r.client = &http.Client{Jar: r.client.Jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	address := r.get("/sign-in/sso?back=" + url.QueryEscape(back)).want(303).Header.Get("Location")
	return "/sign-in/callback?" + i.approve(address, claims{"sub": sub}).Encode()
}

var fromIssuer = []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}

func addAnn(m *nodetest.Member) (token string) {
	return m.Do(m.Admin, "identity.add", `{"name":"ann","kind":"human","tier":"validator","sso":"u-1"}`)["token"].(string)
}

func TestSSOGivesATokenThatEndsBesideThePersonsOwn(t *testing.T) {
	t.Parallel()
	i := startIssuer(t)
	m := nodetest.Start(t, i.named)
	own := addAnn(m)

	token, err := i.login(m, claims{"sub": "u-1", "groups": []string{"steward"}})
	nodetest.Must(t, err)
	m.Want(token, "whoami", "", `{"name":"ann","kind":"human","tier":"validator","expires_at":"2030-01-01T12:00:00Z"}`)
	m.WantTrail(`{"op":"signin","actor":"ann"}`, `[{"outcome":"ok","door":"http"}]`)
	m.WantError(token, "identity.rotate", "", "denied", "cannot make a lasting token")
	m.WantError(own, "sso.end", "", "invalid", "not from single sign-on")

	change := func(changes ...string) func(string) {
		return func(string) {
			for _, c := range changes {
				m.Do(m.Admin, "identity.update", `{"name":"ann",`+c+`}`)
			}
		}
	}
	for name, end := range map[string]func(token string){
		"time":      func(string) { m.Clock.Advance(12 * time.Hour) },
		"logout":    func(token string) { m.Do(token, "sso.end", "") },
		"disabling": change(`"disabled":true`, `"disabled":false`),
		"a new sub": change(`"sso":"u-2"`, `"sso":"u-1"`),
		"no sub":    change(`"sso":"none"`, `"sso":"u-1"`),
		"twenty more": func(string) {
			for range 20 {
				i.token(m, "u-1")
			}
		},
	} {
		m.Clock.Advance(12 * time.Hour) // which also forgets the refusals so far
		token := i.token(m, "u-1")
		change(`"sso":"u-1","reason":"the same again"`)("")
		linked := signIn(t, m, token)
		end(token)
		t.Log("ended by", name)
		m.WantError(token, "whoami", "", "unauthenticated", "folkmoot login")
		linked.get("/library").want(401)
		m.Want(own, "whoami", "", `{"name":"ann"}`)
	}

	token = i.token(m, "u-1")
	waited := make(chan error)
	m.Blocks(func() {
		go func() {
			_, err := m.Try(token, "task.claim", `{"team":"t","wait":"5m"}`)
			waited <- err
		}()
	})
	m.Do(token, "sso.end", "")
	if err := <-waited; err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("a call that waited got %v", err)
	}

	token = i.token(m, "u-1")
	m.Do(m.Admin, "identity.rotate", `{"name":"ann","ttl":"1h"}`)
	m.WantError(token, "whoami", "", "unauthenticated", "has ended")
	m.Clock.Advance(time.Hour)
	i.refused(m, claims{"sub": "u-1"}, "ann has no current token")
}

func TestSSORefusesAndRecordsWhatIsWrong(t *testing.T) {
	t.Parallel()
	i := startIssuer(t)
	m := nodetest.Start(t, i.named)
	addAnn(m)
	m.WantError(m.Admin, "identity.add", `{"name":"bot","sso":"u-9"}`, "invalid", "only a person")
	m.WantError(m.Admin, "identity.add", `{"name":"bob","kind":"human","sso":"u-1"}`, "conflict", "ann already has")
	m.WantError(m.Admin, "identity.update", fields("name", "ann", "sso", strings.Repeat("x", 256)), "invalid", "255")

	wrong := []struct {
		said  claims
		words string
	}{
		{claims{"aud": "other"}, "expected audience"},
		{claims{"aud": []string{"moot", "other"}, "azp": "other"}, "another client"},
		{claims{"exp": nodetest.Epoch.Unix() - 1}, "has expired"},
		{claims{"nonce": "old"}, "nonce"},
		{claims{"iss": "https://other.example"}, "different provider"},
		{claims{"forged": true}, "signature"},
		{claims{"sub": ""}, "its sub"},
		{claims{"sub": "U-1"}, "your sub: U-1"},
	}
	for _, c := range wrong {
		said := claims{"sub": "u-1"}
		maps.Copy(said, c.said)
		m.Clock.Advance(time.Minute) // so that no refusal is slowed
		i.refused(m, said, c.words)
	}
	m.Do(m.Admin, "identity.update", `{"name":"ann","disabled":true}`)
	i.refused(m, claims{"sub": "u-1"}, "ann is disabled")
	m.Trail(`{"op":"signin","outcome":"unauthenticated"}`, len(wrong)+1)
	m.WantTrail(`{"op":"signin","actor":"ann"}`, `[{"outcome":"unauthenticated","detail":"sso: the identity ann is disabled; ask a human steward; sub: u-1"}]`)

	// The same sub at another issuer is another person, until a steward says otherwise.
	other := startIssuer(t)
	other.named(&m.Config)
	m.Restart()
	m.Do(m.Admin, "identity.update", `{"name":"ann","disabled":false,"sso":"u-1"}`)
	other.refused(m, claims{"sub": "u-1"}, "no identity here is yours")
	m.Do(m.Admin, "identity.update", fields("name", "ann", "sso_issuer", other.URL))
	other.token(m, "u-1")
}

func TestSSOUnderHipaaNeedsAFreshLogin(t *testing.T) {
	t.Parallel()
	i := startIssuer(t)
	i.save("key", "a key that is kept outside the data directory")
	m := nodetest.Start(t, i.named, func(c *node.Config) {
		c.Profile, c.TLSNames, c.KeyFile = "hipaa", []string{"localhost"}, filepath.Join(i.dir, "key")
	})
	addAnn(m)
	i.refused(m, claims{"sub": "u-1", "auth_time": nodetest.Epoch.Add(-16 * time.Minute).Unix()}, "afresh")
	_, err := i.login(m, claims{"sub": "u-1", "auth_time": nodetest.Epoch.Add(-time.Minute).Unix()})
	nodetest.Must(t, err)
}

func TestSSOSignsInToTheConsoleAtEveryMember(t *testing.T) {
	t.Parallel()
	i := startIssuer(t)
	c := nodetest.StartCluster(t, 3, i.named)
	m := c.Members[0]
	steward := signIn(t, m, m.Admin)
	steward.press(steward.get("/identities").want(200, `name="sso"`), "Add", "name=ann&kind=human&sso=typo").want(200)
	steward.press(steward.get("/identities?edit=ann").want(200, `name="sso" value="typo"`), "Save", "sso=u-1").want(200)

	// The browser knows one address, and each request reaches the next member.
	r, turn := newReader(t, m), 0
	r.client.Transport = roundTripper(func(request *http.Request) (*http.Response, error) {
		turn++
		request = request.Clone(request.Context())
		request.URL.Host = strings.TrimPrefix(c.Members[turn%3].URL(), "http://")
		return http.DefaultTransport.RoundTrip(request)
	})
	begin := func(back, sub string) string {
		first := newReader(t, m)
		first.client.Jar = r.client.Jar
		return i.begin(first, back, sub)
	}
	r.get("/library").want(401, `href="/sign-in/sso?back=%2flibrary"`)
	r.get(begin("/", "<u-9>"), fromIssuer...).want(401, "no identity here", "<u-9>")

	callback, inOtherTab := begin("/library", "u-1"), begin("//elsewhere.example", "u-1")
	newReader(t, m).get(callback, fromIssuer...).want(401, "not begun here")
	r.get(callback, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe").want(403)
	r.get("/library", fromIssuer...).want(403)
	r.get(inOtherTab, fromIssuer...).want(200, `href="/"`)
	signedIn := r.get(callback, fromIssuer...).want(200, `href="/library"`)
	r.get(callback, fromIssuer...).want(401, "was used")
	cookie := signedIn.Cookies()[1]
	m.WantError(cookie.Value, "whoami", "", "unauthenticated", "")

	for range 4 {
		m.Clock.Advance(10 * time.Minute)
		r.get("/library").want(200, "Sign out")
	}
	r.press(r.get("/"), "Sign out", "").want(200, "Sign in to")
	for range 3 {
		r.get("/library", "Cookie", cookie.Name+"="+cookie.Value).want(401)
	}

	r.get(begin("/", "u-1"), fromIssuer...).want(200)
	m.Clock.Advance(14 * time.Minute)
	for range 3 {
		r.get("/library", "Folkmoot-Live", "1").want(200)
	}
	m.Clock.Advance(time.Minute)
	r.get("/library").want(401)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestSSOSaysWhatIsWrongWithTheIssuerAndTokensGoOn(t *testing.T) {
	t.Parallel()
	i := startIssuer(t)
	for words, change := range map[string]func(*node.Config){
		"http is only for loopback": func(c *node.Config) { c.OIDCIssuer = "http://login.example" },
		"needs both":                func(c *node.Config) { c.OIDCClientID = "" },
		"secret and nothing else":   func(c *node.Config) { c.OIDCSecretFile = c.OIDCCAFile },
		"holds no certificate":      func(c *node.Config) { c.OIDCCAFile = c.OIDCSecretFile },
	} {
		config := node.Config{DataDir: t.TempDir()}
		i.named(&config)
		change(&config)
		if _, err := node.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want a refusal with %q, got %v", words, err)
		}
	}

	m := nodetest.Start(t)
	own := addAnn(m) // before there is an issuer
	i.refused(m, nil, "no single sign-on")
	doctorSays := func(status, words string) {
		t.Helper()
		findings := m.Do(own, "doctor", "")["findings"].([]any)
		last := findings[len(findings)-1].(map[string]any)
		if last["check"] != "sso" || last["status"] != status || !strings.Contains(last["detail"].(string), words) {
			t.Errorf("want %s with %q, got %v", status, words, last)
		}
	}
	i.named(&m.Config)
	m.Config.OIDCCAFile = ""
	m.Restart()
	doctorSays("warn", "unknown authority")
	i.named(&m.Config)
	m.Restart()
	doctorSays("ok", i.URL)

	i.save("secret", "wrong")
	i.refused(m, claims{"sub": "u-1"}, "invalid_client")
	i.save("secret", "\xff\xfes\x003\x00c\x00r\x00e\x00t\x00\r\x00\n\x00") // as PowerShell saves it
	i.save("ca.pem", string(i.Certificate().Raw))
	token := i.token(m, "u-1")
	m.Want(m.Admin, "identity.update", `{"name":"ann"}`, fields("sso_issuer", i.URL))

	i.Close()
	m.Restart()
	doctorSays("warn", "cannot be reached")
	m.Want(token, "whoami", "", `{"name":"ann"}`)
	newReader(t, m).get("/sign-in/sso").want(503, "but tokens do", "paste your token")
}
