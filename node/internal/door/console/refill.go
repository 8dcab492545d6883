package console

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A form that was not acted on comes back on its own page, as that is now, with what the person entered.
// That is put into the drawn page, so that no template needs code for it.

// refusedForm is a form that was sent, and not acted on.
type refusedForm struct {
	action  string     // the path that it was sent to
	entered url.Values // see visit.entered
	status  int
	renewed bool // the person is told that its subject has changed, so it may take the present version
	shown   bool // its page has been sent
}

type visitKey struct{}

// showForm draws the page that a form came from, with a notice. If that page has gone, the notice alone has what was entered.
func (v *visit) showForm(n notice, status int) {
	form := &refusedForm{action: v.r.URL.Path, entered: v.entered(), status: status}
	form.renewed = status == http.StatusConflict || v.r.PostForm.Has("renew")
	n.Typed = form.typed()
	// Without a leader, or a sign-in, the page would only fail too.
	possible := status < http.StatusServiceUnavailable && status != http.StatusUnauthorized || status == http.StatusInsufficientStorage
	if back, err := url.ParseRequestURI(v.Here()); err == nil && possible {
		again := *v
		again.refused, again.Notices = form, []notice{n}
		r := v.r.Clone(context.WithValue(v.ctx, visitKey{}, &again))
		r.Method, r.URL, r.Form, r.PostForm = http.MethodGet, back, nil, nil
		v.refusals.ServeHTTP(discard{}, r)
	}
	if !form.shown {
		v.showFailure(n, status)
	}
}

// showRefused goes on from showForm, now that the request has the values in the page's path.
func showRefused(r *http.Request, p *page) {
	v := r.Context().Value(visitKey{}).(*visit)
	v.r = r
	v.refused.shown = v.showConfirmed(p) == nil
}

// discard takes the router's own answer to a path that is no page.
type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

// typed lists the fields that have a value. The console cannot tell which were hidden, since their form may have gone.
func (f *refusedForm) typed() (entries []entry) {
	for _, name := range slices.Sorted(maps.Keys(f.entered)) {
		if value := strings.Join(f.entered[name], ", "); value != "" && name != "if_seen" {
			entries = append(entries, entry{name, value})
		}
	}
	return entries
}

// refill puts what was entered into the same form of a page, if it still has that form.
func (f *refusedForm) refill(page []byte) ([]byte, error) {
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return nil, err
	}
	nodes := slices.Collect(root.Descendants())
	if i := slices.IndexFunc(nodes, f.is); i >= 0 {
		setAttribute(nodes[i], "data-touched", "", true)
		for _, field := range slices.Collect(nodes[i].Descendants()) {
			f.fill(field)
		}
		for around := range nodes[i].Ancestors() {
			if around.Data == "details" {
				setAttribute(around, "open", "", true)
			}
		}
		for _, n := range nodes {
			if attribute(n, "class") == "entered" { // the notice need not repeat it
				n.Parent.RemoveChild(n)
			}
		}
	}
	var out bytes.Buffer
	err = html.Render(&out, root)
	return out.Bytes(), err
}

// is reports whether a node is a form that can do the same to the same subject. console.js tells forms apart by the same fields.
func (f *refusedForm) is(form *html.Node) bool {
	if form.Type != html.ElementNode || form.Data != "form" {
		return false
	}
	sendsThere := attribute(form, "action") == f.action
	for n := range form.Descendants() {
		path, _, _ := strings.Cut(attribute(n, "formaction"), "?")
		sendsThere = sendsThere || path == f.action
		name := attribute(n, "name")
		namesSubject := !slices.Contains(consoleFields, name) && name != "if_seen" && !strings.HasPrefix(name, wasPrefix)
		if attribute(n, "type") == "hidden" && namesSubject && !f.had(name, attribute(n, "value")) {
			return false
		}
	}
	return sendsThere
}

func (f *refusedForm) had(name, value string) bool { return slices.Contains(f.entered[name], value) }

func (f *refusedForm) fill(field *html.Node) {
	name, kind := attribute(field, "name"), attribute(field, "type")
	switch {
	case field.Type != html.ElementNode:
	case name == "if_seen" && !f.renewed && f.entered.Has(name):
		setAttribute(field, "value", f.entered.Get(name), true)
	case kind == "checkbox" || kind == "radio":
		setAttribute(field, "checked", "", f.had(name, attribute(field, "value")))
	case kind == "hidden" || kind == "password" || !f.entered.Has(name):
	case field.Data == "input":
		setAttribute(field, "value", f.entered.Get(name), true)
	case field.Data == "textarea":
		for field.FirstChild != nil {
			field.RemoveChild(field.FirstChild)
		}
		field.AppendChild(&html.Node{Type: html.TextNode, Data: f.entered.Get(name)})
	case field.Data == "select":
		for option := range field.Descendants() {
			if option.Type == html.ElementNode && option.Data == "option" {
				setAttribute(option, "selected", "", f.had(name, optionValue(option)))
			}
		}
	}
}

func optionValue(option *html.Node) string {
	if slices.ContainsFunc(option.Attr, func(a html.Attribute) bool { return a.Key == "value" }) || option.FirstChild == nil {
		return attribute(option, "value")
	}
	return strings.TrimSpace(option.FirstChild.Data)
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func setAttribute(n *html.Node, key, value string, present bool) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
	if present {
		n.Attr = append(n.Attr, html.Attribute{Key: key, Val: value})
	}
}
