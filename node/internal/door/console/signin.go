package console

import (
	"cmp"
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
		found := c.sessions.use(r, func(s *session, now time.Duration) {
			if r.Header.Get(unattended) == "" {
				s.active = now
			}
			v.who, v.CSRF, v.left = s.who, s.csrf, s.left(now)
		})
		if found {
			httpapi.Own(r, v.who)
		}
		switch {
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

func (c *console) followLink(w http.ResponseWriter, r *http.Request) {
	v, code := c.visit(w, r), r.URL.Query().Get("code")
	if code == "" || r.Method == http.MethodHead {
		v.draw(signInPage, http.StatusOK)
		return
	}
	var err error
	if v.who, err = c.path.SignIn(r.Context(), code, httpapi.Origin(r, op.DoorConsole)); err == nil {
		err = v.redeem(code)
	}
	if op.KindOf(err) == op.KindUnauthenticated {
		err = op.Unauthenticated("That link has been used, or has expired. Run folkmoot console for a new one.")
	}
	v.enter(err)
}

func (v *visit) redeem(code string) error {
	_, err := op.DoOne(v.ctx, v.path, v.who, op.NewCall(v.path.Member().Catalog.Row("console.redeem"), map[string]string{"code": code}))
	return err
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
	v.sessions.begin(v.w, v.r, v.who)
	v.goBack()
}

func (c *console) signOut(v *visit) {
	c.sessions.end(v.w, v.r)
	http.Redirect(v.w, v.r, "/", http.StatusSeeOther)
}

// goBack sends the browser to the form's field next or else back, if that is a page of this console.
func (v *visit) goBack() {
	back, err := url.ParseRequestURI(cmp.Or(v.r.PostFormValue("next"), v.r.PostFormValue("back")))
	if err != nil || strings.HasPrefix(back.RequestURI(), "//") || !strings.HasPrefix(back.RequestURI(), "/") {
		back = &url.URL{Path: "/"}
	}
	http.Redirect(v.w, v.r, back.RequestURI(), http.StatusSeeOther)
}
