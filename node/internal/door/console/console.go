// Package console is the door for people: pages that are drawn on the server.
//
// A page is a template that calls operations as the person who is signed in, and
// a form is a call to one operation. So the console holds no rule of its own.
package console

import (
	"embed"
	"net/http"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
)

//go:embed static pages
var files embed.FS

// Nothing is inline and nothing comes from elsewhere, so text that escaped a template still could not run.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type console struct {
	path     op.Path
	sessions *sessions
	// refusals has each page again, to be drawn around a form that was refused.
	refusals *http.ServeMux
	export   httpapi.Producer
}

// Routes returns the console's handlers by ServeMux pattern. elapsed is a clock that never goes back.
func Routes(path op.Path, elapsed func() time.Duration, export httpapi.Producer) map[string]http.Handler {
	c := &console{path, &sessions{elapsed: elapsed, byKey: map[sessionKey]*session{}}, http.NewServeMux(), export}
	handlers := map[string]http.HandlerFunc{
		"GET /static/{file}":   http.FileServerFS(files).ServeHTTP,
		"GET /sign-in":         c.followLink,
		"POST /sign-in":        c.signInWithToken,
		"GET /sign-in/sso":     c.startSSO,
		"GET " + CallbackPath:  c.finishSSO,
		"POST /v1/sso.start":   forLogin(c, startLogin),
		"POST /v1/sso.finish":  forLogin(c, finishLogin),
		"POST /sign-out":       c.signedIn(c.signOut),
		"POST /do/{operation}": c.signedIn(c.act),
		"GET /live":            c.signedIn(c.live),
		httpapi.UnknownPage:    c.signedIn(func(v *visit) { v.show(missingPage) }),

		"POST /subjects/export":      c.signedIn(c.exportSubject),
		"GET /erasures/{id}/receipt": c.signedIn(c.sendReceipt),
		"POST /start/agent":          c.signedIn(c.addAgent),
		"POST /start/saved":          c.signedIn(c.forgetSaved),
		"POST /contract/preview":     c.signedIn(c.keepDraft),
	}
	for _, p := range pages {
		handlers["GET "+p.pattern] = c.signedIn(func(v *visit) { v.show(p) })
		c.refusals.HandleFunc("GET "+p.pattern, func(_ http.ResponseWriter, r *http.Request) { showRefused(r, p) })
	}

	routes := map[string]http.Handler{}
	for pattern, handler := range handlers {
		routes[pattern] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", contentPolicy)
			w.Header().Set("Referrer-Policy", "same-origin") // no-referrer would make a form's Origin null
			w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
			handler(w, r)
		})
	}
	return routes
}
