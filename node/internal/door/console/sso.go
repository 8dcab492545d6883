package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
)

const (
	// CallbackPath is where the issuer sends a browser back to.
	CallbackPath = "/sign-in/callback"

	attemptLimit = 10 * time.Minute
	// maxBackBytes keeps an attempt's cookie within what browsers store.
	maxBackBytes = 1024
	// forTerminal is in the state of a sign-in that `folkmoot login` began. Its port on loopback follows, or 0.
	forTerminal = ".terminal."
)

var (
	ssoPage  = newPage("", "sso", "", "")
	errNoSSO = op.NotFound("this member has no single sign-on; sign in with a token, or start it with --oidc-issuer")
)

// ssoStep is what the page that the issuer sends a browser to shows: one of Next, Sub and Code.
type ssoStep struct {
	Next string // the page to go on to
	Sub  string // of a person whom no steward has added
	// Code is the issuer's, for a terminal. Handover is the link that gives it to one on this computer.
	Code, Handover string
}

// redirectURI is at the address that the caller used. The issuer accepts only those that the operator gave it.
func redirectURI(r *http.Request) string {
	if isSecure(r) {
		return "https://" + r.Host + CallbackPath
	}
	return "http://" + r.Host + CallbackPath
}

// attemptCookie binds a sign-in to the browser that began it. Each has its own, so two tabs do not disturb each other.
// It is Lax, since it must come along from the issuer's site.
func attemptCookie(r *http.Request, state string) *http.Cookie {
	c := cookie(r, "")
	c.Name, c.SameSite = c.Name+"_"+digest(state)[:12], http.SameSiteLaxMode
	if c.Secure {
		c.Name = "__Host-" + c.Name // no other host of the domain can set it
	}
	return c
}

func (c *console) startSSO(w http.ResponseWriter, r *http.Request) {
	v, sso := c.visit(w, r), c.path.Member().SSO
	if sso == nil {
		v.enter(errNoSSO)
		return
	}
	attempt, err := sso.Start(v.ctx, redirectURI(r), "")
	if err != nil {
		v.enter(err)
		return
	}
	kept := url.Values{"secret": {attempt.Secret}}
	if back := v.Param("back"); len(back) <= maxBackBytes {
		kept.Set("back", back)
	}
	begun := attemptCookie(r, attempt.State)
	begun.Value, begun.MaxAge = kept.Encode(), int(attemptLimit.Seconds())
	http.SetCookie(w, begun)
	http.Redirect(w, r, attempt.URL, http.StatusSeeOther)
}

func (c *console) finishSSO(w http.ResponseWriter, r *http.Request) {
	v, sso := c.visit(w, r), c.path.Member().SSO
	answer := op.SSOAnswer{Code: v.Param("code"), Error: v.Param("error")}
	answer.State, answer.RedirectURI = v.Param("state"), redirectURI(r)
	if sso == nil {
		v.enter(errNoSSO)
		return
	}
	if _, port, ok := strings.Cut(answer.State, forTerminal); ok {
		v.handOver(answer, port)
		return
	}
	begun, kept := attemptCookie(r, answer.State), url.Values{}
	if sent, err := r.Cookie(begun.Name); err == nil {
		kept, _ = url.ParseQuery(sent.Value) // what cannot be read has no secret, and is refused
		begun.MaxAge = -1
		http.SetCookie(w, begun)
	}
	answer.Secret = kept.Get("secret")
	from := httpapi.Origin(r, op.DoorConsole)
	token, err := sso.Finish(v.ctx, answer, from)
	if stranger, ok := errors.AsType[*op.UnknownPerson](err); ok {
		v.SSO.Sub = stranger.Sub
		v.draw(ssoPage, http.StatusUnauthorized)
		return
	}
	if err == nil {
		v.who, err = c.path.Identify(v.ctx, token, from)
	}
	if err != nil {
		v.enter(err)
		return
	}
	v.sessions.begin(w, r, v.who, token)
	// A redirect would still count as coming from the issuer's site, so it would be refused and carry no cookie.
	v.SSO.Next = ownPage(kept.Get("back"))
	w.Header().Set("Refresh", "0; url="+v.SSO.Next)
	v.draw(ssoPage, http.StatusOK)
}

// handOver shows the issuer's code, which only the terminal that began the sign-in can use. It waits
// for a click, or any program on the person's computer could sign in as them unseen.
func (v *visit) handOver(answer op.SSOAnswer, port string) {
	if answer.Code == "" {
		v.enter(op.Unauthenticated("The issuer refused (%s). Stop folkmoot login with Ctrl-C, and run it again.", op.IssuerErrorCode(answer.Error)))
		return
	}
	v.SSO.Code = answer.Code
	if n, err := strconv.ParseUint(port, 10, 16); err == nil && n != 0 {
		v.SSO.Handover = fmt.Sprintf("http://127.0.0.1:%d/?%s", n, url.Values{"code": {answer.Code}, "state": {answer.State}}.Encode())
	}
	v.draw(ssoPage, http.StatusOK)
}

// forLogin answers one of the two requests of `folkmoot login`, which has no token yet.
func forLogin[In any](c *console, step func(*http.Request, op.SSO, In) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if sso := c.path.Member().SSO; sso == nil {
			httpapi.Refuse(w, errNoSSO)
		} else if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxFormBytes)).Decode(&in) != nil {
			httpapi.Refuse(w, op.Invalid("the body is not the JSON that folkmoot login sends"))
		} else if out, err := step(r, sso, in); err != nil {
			httpapi.Refuse(w, err)
		} else {
			httpapi.Send(w, http.StatusOK, "application/json", op.Encode(out))
		}
	}
}

func startLogin(r *http.Request, sso op.SSO, in struct{ Port uint16 }) (any, error) {
	return sso.Start(r.Context(), redirectURI(r), fmt.Sprint(forTerminal, in.Port))
}

func finishLogin(r *http.Request, sso op.SSO, answer op.SSOAnswer) (any, error) {
	token, err := sso.Finish(r.Context(), answer, httpapi.Origin(r, op.DoorHTTP))
	if stranger, ok := errors.AsType[*op.UnknownPerson](err); ok {
		err = op.Unauthenticated("%v", stranger)
	}
	return object{"token": token}, err
}
