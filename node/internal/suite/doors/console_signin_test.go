package doors_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestALinkSignsInOnceAndIsNoToken(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.WantError("", "console.link", "", "unauthenticated", "admin.token")
	ann := m.Human("ann", "validator")
	link := func() string { return m.Do(ann, "console.link", "")["path"].(string) }

	first := link()
	code := strings.TrimPrefix(first, "/sign-in?code=")
	m.WantError(code, "whoami", "", "unauthenticated", "")
	newReader(t, m).send(http.MethodPost, "/sign-in", url.Values{"token": {code}}).want(401, "!Sign out")
	newReader(t, m).send(http.MethodHead, first, nil).want(200)
	page := newReader(t, m).get(first).want(200, "ann", "human validator")
	if c := page.Request.Response.Cookies()[0]; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %v", c)
	}
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}
	newReader(t, m).get(first).want(401, "has been used")
	newReader(t, m).get("/sign-in?code=" + ann).want(401)
	m.WantTrail(`{"op":"console.redeem","limit":1}`, `[{"actor":"ann","door":"console","outcome":"ok"}]`)

	late := link()
	m.Clock.Advance(2 * time.Minute)
	newReader(t, m).get(late).want(401)
	stale := link()
	m.Do(ann, "identity.rotate", "")
	newReader(t, m).get(stale).want(401)
}

func TestASessionEndsWhenIdleOrSignedOutOrRevoked(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	for range 2 {
		m.Clock.Advance(14 * time.Minute)
		r.get("/").want(200, "Sign out")
	}
	m.Clock.Advance(14 * time.Minute)
	r.get("/", "Folkmoot-Live", "1").want(200, "Sign out")
	m.Clock.Advance(time.Minute)
	r.get("/").want(200, "Sign in", "!Sign out")
	r.get("/live").want(401)

	for back, want := range map[string]string{"/?a=b": "/?a=b", "//example.org/": "/", `/\example.org`: "/%5Cexample.org", "http://example.org": "/"} {
		page := r.send(http.MethodPost, "/sign-in", url.Values{"token": {" " + m.Admin + "\r\n"}, "back": {back}})
		if got := page.Request.URL.String(); got != m.URL()+want {
			t.Errorf("back to %s led to %s", back, got)
		}
	}
	address, _ := url.Parse(m.URL())
	kept := r.client.Jar.Cookies(address)
	r.send(http.MethodPost, "/sign-out", url.Values{"csrf": {csrfField.FindStringSubmatch(r.get("/").html)[1]}}).want(200, "Sign in")
	r.client.Jar.SetCookies(address, kept)
	r.get("/").want(200, "!Sign out")

	r = signIn(t, m, m.Human("ann", "observer"))
	m.Do(m.Admin, "identity.update", `{"name":"ann","disabled":true}`)
	r.get("/").want(401, "replaced or disabled")
}

func TestAFormNeedsItsSessionsTokenAndThePersonsRights(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r, add := signIn(t, m, m.Admin), url.Values{"name": {"eve"}}
	r.send(http.MethodPost, "/do/identity.add", add).want(403, "not from this sign-in")
	add.Set("csrf", csrfField.FindStringSubmatch(signIn(t, m, m.Admin).get("/").html)[1])
	r.send(http.MethodPost, "/do/identity.add", add).want(403, "not from this sign-in")
	add.Set("csrf", csrfField.FindStringSubmatch(r.get("/").html)[1])
	r.send(http.MethodPost, "/do/identity.add", add, "Origin", "http://localhost:3000").want(403, "another origin")
	r.get("/do/identity.add?name=eve").want(404)
	r.send(http.MethodPost, "/v1/identity.list", nil).want(403) // the cookie is no token
	signIn(t, m, m.Human("eye", "observer")).do("identity.add", "name=eve").want(403, "steward")

	r.do("identity.add", "name=eve&tier=contributor&roles=a,+b&kind=").want(200, "Added.", "fm_")
	r.get("/").want(200, "!fm_")
	r.do("identity.update", "name=eve&disabled=false&disabled=true").want(200)
	r.do("identity.update", "name=eve&disabled=maybe").want(400, "true or false")
	m.Want(m.Admin, "identity.list", ``, `{"items":[{},{"name":"eve","tier":"contributor","roles":["a","b"],"disabled":true},{}]}`)
	m.WantTrail(`{"op":"identity.add","actor":"eye"}`, `[{"outcome":"denied","door":"console"}]`)
}
