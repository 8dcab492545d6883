package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// object is an operation's result. Its numbers are json.Number, so that they show as they came.
type object = map[string]any

// visit is one request. Its exported fields and methods are what a page can use, as $.
type visit struct {
	*console
	ctx     context.Context
	w       http.ResponseWriter
	r       *http.Request
	who     op.Principal
	left    time.Duration     // of the session
	results map[string]object // of the page's reads, by operation and input
	trials  map[string]bool   // what Would has answered, likewise
	read    int               // bytes of those results
	cutOff  bool              // from a majority, so that reads are this member's alone
	refused *refusedForm      // that the page is drawn around

	Me      object // from whoami
	CSRF    string
	Page    *page
	Notices []notice
	Health  *health // on the members' page
	Cursor  string  // of the events, from before the page read anything
	SSO     ssoStep
}

func (c *console) visit(w http.ResponseWriter, r *http.Request) *visit {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	return &visit{console: c, ctx: r.Context(), w: w, r: r, results: map[string]object{}, trials: map[string]bool{}}
}

func (v *visit) newCall(name string, input object) (op.Call, error) {
	text, err := json.Marshal(input)
	if err != nil {
		return op.Call{}, op.Invalid("%v", err)
	}
	return v.path.Member().Catalog.NativeCall(name, text)
}

func (v *visit) invoke(name string, input object, mayWrite bool) (result object, err error) {
	call, err := v.newCall(name, input)
	if err != nil {
		return nil, err
	}
	if call.PreferRead(); call.Row.Writes && !mayWrite { // a dry run is a read
		return nil, op.Invalid("a page only reads, and %s writes", name)
	}
	call.Stale = v.cutOff
	text, err := op.DoOne(v.ctx, v.path, v.who, call)
	if err != nil {
		return nil, err
	}
	v.read += len(text)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return result, decoder.Decode(&result)
}

// inputOf makes an operation's input from names and values. Text is read as a form's is, and an empty value is left out.
func (v *visit) inputOf(name string, pairs []any) (object, error) {
	input, form := object{}, url.Values{}
	for field, value := range dict(pairs...) {
		if text, isText := value.(string); isText {
			form.Set(field, text)
		} else if value != nil {
			input[field] = value
		}
	}
	return input, v.addForm(input, name, form)
}

func callKey(name string, input object) string { return fmt.Sprintf("%s %#v", name, input) }

// Call runs an operation that reads, given names and values. A refusal becomes the whole page.
func (v *visit) Call(name string, pairs ...any) (object, error) {
	input, err := v.inputOf(name, pairs)
	if err != nil {
		return nil, err
	}
	asked := callKey(name, input)
	if v.results[asked] == nil {
		v.results[asked], err = v.invoke(name, input, false)
	}
	return v.results[asked], err
}

// Try is Call for a part that the page can do without. It returns nothing if that is refused or absent.
func (v *visit) Try(name string, pairs ...any) (object, error) {
	result, err := v.Call(name, pairs...)
	if kind := op.KindOf(err); kind == op.KindDenied || kind == op.KindNotFound {
		return nil, nil
	}
	return result, err
}

// Would reports whether the server would accept a call from this person now, so that a page offers no button in vain.
// A page that is drawn often also asks it before a read that may be refused, since each refusal would be audited.
func (v *visit) Would(name string, pairs ...any) (bool, error) {
	if !v.May(name) {
		return false, nil
	}
	input, err := v.inputOf(name, pairs)
	if err != nil {
		return false, err
	}
	if would, known := v.trials[callKey(name, input)]; known {
		return would, nil
	}
	call, err := v.newCall(name, input)
	if err != nil {
		return false, err
	}
	_, err = op.DoOne(v.ctx, v.path, v.who, call.Trial())
	if op.KindOf(err) == op.KindUnavailable {
		return false, err
	}
	v.trials[callKey(name, input)] = err == nil
	return err == nil, nil
}

// May reports whether the table lets this person call an operation at all.
func (v *visit) May(name string) bool {
	row := v.path.Member().Catalog.Row(name)
	tier, _ := tiers.Parse(text(v.Me["tier"]))
	me := op.Caller{Subject: tiers.Subject{Tier: tier, Human: v.Me["kind"] == "human"}, Only: op.Only(text(v.Me["only"]))}
	return row != nil && me.May(row) == nil
}

// Param returns a part of the page's path, or else of its query.
func (v *visit) Param(name string) string {
	return cmp.Or(v.r.PathValue(name), v.r.URL.Query().Get(name))
}

// Here returns the page's own URL, with the given names and values in its query. An empty value is removed.
func (v *visit) Here(pairs ...any) string {
	if v.r.Method == http.MethodPost {
		return v.r.PostFormValue("back")
	}
	here, query := url.URL{Path: v.r.URL.Path}, v.r.URL.Query()
	if strings.HasPrefix(here.Path, "/sign-in") {
		return "/"
	}
	for name, value := range dict(pairs...) {
		if query.Del(name); text(value) != "" {
			query.Set(name, text(value))
		}
	}
	here.RawQuery = query.Encode()
	return here.String()
}

type navLink struct {
	Name, Path string
	Current    bool
}

// Nav returns the links of the navigation.
func (v *visit) Nav() (links []navLink) {
	for _, p := range pages {
		if p.Nav != "" {
			links = append(links, navLink{Name: p.Nav, Path: strings.TrimSuffix(p.pattern, "{$}")})
		}
		if p == v.Page {
			links[len(links)-1].Current = true
		}
	}
	return links
}

// Kinds returns those of the events on which the page is drawn again.
func (v *visit) Kinds() string { return strings.Trim(everyPagesKinds+","+v.Page.Kinds, ",") }

// SecondsLeft returns how long the session lasts if the person does nothing.
func (v *visit) SecondsLeft() int { return int(v.left.Seconds()) }

// Member returns this member.
func (v *visit) Member() *op.Member { return v.path.Member() }

func (v *visit) show(p *page) {
	if v.r.Header.Get(unattended) == "" {
		v.sessions.use(v.r, func(s *session, _ time.Duration) { v.Notices, s.notices = s.notices, nil })
	}
	var err error
	if p == membersPage {
		err = v.showMembers()
	} else {
		err = v.showConfirmed(p)
	}
	if err != nil {
		v.fail(err)
	}
}

func (v *visit) showConfirmed(p *page) (err error) {
	if v.Me, err = v.Call("whoami"); err != nil {
		return err
	}
	if v.May("event.list") {
		events, _ := v.Call("event.list") // without them the page is still worth showing
		v.Cursor = text(events["next"])
	}
	if p == missingPage {
		return v.render(p, http.StatusNotFound)
	}
	return v.render(p, http.StatusOK)
}

// render draws the whole page before it sends any, so that a refusal can take its place.
func (v *visit) render(p *page, status int) error {
	t, err := p.template()
	if err != nil {
		return err
	}
	var out bytes.Buffer
	v.Page = p
	if err := t.Execute(&out, v); err != nil {
		return err
	}
	drawn := out.Bytes()
	if v.refused != nil {
		if drawn, err = v.refused.refill(drawn); err != nil {
			return err
		}
		status = v.refused.status
	}
	httpapi.Send(v.w, status, "text/html; charset=utf-8", drawn)
	return nil
}

// draw is render for a page that calls nothing that could be refused.
func (v *visit) draw(p *page, status int) {
	if err := v.render(p, status); err != nil {
		httpapi.Refuse(v.w, err)
	}
}

// failureOf returns what to say of an error, and with which status.
func failureOf(err error) (notice, int) {
	if failure, isRefusal := errors.AsType[*op.Error](err); isRefusal {
		return notice{Failed: true, Text: failure.Message}, failure.Kind.Info().HTTPStatus
	}
	return notice{Failed: true, Text: err.Error()}, http.StatusInternalServerError
}

func (v *visit) fail(err error) { v.showFailure(failureOf(err)) }

func (v *visit) showFailure(n notice, status int) {
	p := failurePage
	v.Notices = append(v.Notices, n)
	switch status {
	case http.StatusUnauthorized:
		v.sessions.end(v.w, v.r)
		v.Me, p = nil, signInPage
	case http.StatusServiceUnavailable:
		v.Me = nil // the navigation would only wait in vain again
	}
	v.draw(p, status)
}
