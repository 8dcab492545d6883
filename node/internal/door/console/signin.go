package console

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
)

const (
	maxFormBytes = 1 << 20
	// unattended marks a request that the page made by itself, which keeps nobody signed in.
	unattended = "Folkmoot-Live"
)

// signedIn lets through a request that has a session and, unless it only reads, that session's CSRF token.
func (c *console) signedIn(next func(*visit)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := c.visit(w, r)
		found, err := v.resume()
		if found {
			httpapi.Own(r, v.who)
		}
		switch {
		case err != nil:
			v.fail(err)
		case !found && r.URL.Path == "/":
			v.draw(signInPage, http.StatusOK)
		case !found:
			v.draw(signInPage, http.StatusUnauthorized)
		case r.Method != http.MethodPost:
			next(v)
		case r.ParseForm() != nil:
			v.fail(op.Invalid("the form did not arrive whole, or is larger than 1 MiB; nothing was done"))
		case subtle.ConstantTimeCompare([]byte(r.PostForm.Get("csrf")), []byte(v.CSRF)) != 1:
			v.fail(op.Denied("that form was not from this sign-in, so nothing was done; load the page again"))
		default:
			next(v)
		}
	}
}

// resume finds the request's session, and notes that the person is not idle.
func (v *visit) resume() (found bool, err error) {
	attended, renew := v.r.Header.Get(unattended) == "", false
	use := func(s *session, now time.Duration) {
		if attended && (!s.shared || now-s.active >= renewEvery) {
			s.active, renew = now, s.shared
		}
		v.who, v.CSRF, v.left = s.who, s.csrf, s.left(now)
	}
	found = v.sessions.use(v.r, use)
	if token := sentCookie(v.r); !found && strings.HasPrefix(token, op.SSOTokenPrefix) {
		who, err := v.path.Identify(v.ctx, token, httpapi.Origin(v.r, op.DoorConsole))
		if err != nil {
			return false, err
		}
		// This member does not know when the person was last active, so an unattended page asks again soon.
		v.sessions.keep(v.r, who, token, op.ConsoleIdleLimit-renewEvery)
		found = v.sessions.use(v.r, use)
	}
	if renew {
		_ = v.run("console.renew", op.None{}) // if the sign-in has ended, the page's own calls say so
	}
	return found, nil
}

// run calls one of the console's own operations.
func (v *visit) run(name string, input any) error {
	_, err := op.DoOne(v.ctx, v.path, v.who, op.NewCall(v.path.Member().Catalog.Row(name), input))
	return err
}

func (c *console) followLink(w http.ResponseWriter, r *http.Request) {
	v, code := c.visit(w, r), r.URL.Query().Get("code")
	if code == "" || r.Method == http.MethodHead {
		v.draw(signInPage, http.StatusOK)
		return
	}
	var err error
	if v.who, err = c.path.SignIn(r.Context(), code, httpapi.Origin(r, op.DoorConsole)); err == nil {
		err = v.run("console.redeem", object{"code": code})
	}
	if op.KindOf(err) == op.KindUnauthenticated {
		err = op.Unauthenticated("That link has been used, or has expired. Run folkmoot console for a new one.")
	}
	v.enter(err)
}

func (c *console) signInWithToken(w http.ResponseWriter, r *http.Request) {
	v, token := c.visit(w, r), strings.TrimSpace(r.PostFormValue("token"))
	// Asked at another door first, where a link's code is no token: here it would not be used up.
	_, err := c.path.Identify(r.Context(), token, httpapi.Origin(r, op.DoorHTTP))
	if err == nil {
		v.who, err = c.path.SignIn(r.Context(), token, httpapi.Origin(r, op.DoorConsole))
	}
	v.enter(err)
}

func (v *visit) enter(err error) {
	if failure := op.AsError(err); failure != nil {
		v.Notices = []notice{{Failed: true, Text: failure.Message}}
		v.draw(signInPage, failure.Kind.Info().HTTPStatus)
		return
	}
	v.sessions.begin(v.w, v.r, v.who, rand.Text())
	v.goBack()
}

func (c *console) signOut(v *visit) {
	c.sessions.end(v.w, v.r)
	if strings.HasPrefix(sentCookie(v.r), op.SSOTokenPrefix) {
		_ = v.run("sso.end", op.None{}) // without a majority, the cookie is still gone and the sign-in soon idle
	}
	http.Redirect(v.w, v.r, "/", http.StatusSeeOther)
}

// goBack sends the browser to the form's field next or else back, if that is a page of this console.
func (v *visit) goBack() {
	http.Redirect(v.w, v.r, ownPage(cmp.Or(v.r.PostFormValue("next"), v.r.PostFormValue("back"))), http.StatusSeeOther)
}

// ownPage returns the path and query of an address, or the first page if they could lead to another site.
func ownPage(address string) string {
	back, err := url.ParseRequestURI(address)
	if err != nil || strings.HasPrefix(back.RequestURI(), "//") || !strings.HasPrefix(back.RequestURI(), "/") {
		return "/"
	}
	return back.RequestURI()
}
