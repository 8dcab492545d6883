package doors_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// reader is a person at a browser that runs no script.
type reader struct {
	t      *testing.T
	m      *nodetest.Member
	client *http.Client
}

func newReader(t *testing.T, m *nodetest.Member) reader {
	jar, _ := cookiejar.New(nil)
	return reader{t, m, &http.Client{Jar: jar}}
}

func signIn(t *testing.T, m *nodetest.Member, token string) reader {
	t.Helper()
	r := newReader(t, m)
	r.get(m.Do(token, "console.link", "")["path"].(string)).want(200, "Sign out")
	return r
}

type shown struct {
	t *testing.T
	*http.Response
	html string
}

func (r reader) send(method, path string, form url.Values, headers ...string) shown {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.m.URL()+path, strings.NewReader(form.Encode()))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.client.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return shown{r.t, response, string(body)}
}

func (r reader) get(path string, headers ...string) shown {
	r.t.Helper()
	return r.send(http.MethodGet, path, nil, headers...)
}

var csrfField = regexp.MustCompile(`name="csrf" value="(\w+)"`)

// do posts a form, given as a query string, with the session's CSRF token.
func (r reader) do(operation, fields string) shown {
	r.t.Helper()
	form, _ := url.ParseQuery(fields)
	form.Set("csrf", csrfField.FindStringSubmatch(r.get("/").html)[1])
	return r.send(http.MethodPost, "/do/"+operation, form)
}

// want checks the status, and that each phrase is on the page, or is not if it starts with "!".
func (s shown) want(status int, phrases ...string) shown {
	s.t.Helper()
	for _, phrase := range append(phrases, "") {
		phrase, absent := strings.CutPrefix(phrase, "!")
		if s.StatusCode != status || strings.Contains(html.UnescapeString(s.html), phrase) == absent {
			s.t.Fatalf("%s: want %d with %q (absent: %t), got %d:\n%s", s.Request.URL, status, phrase, absent, s.StatusCode, s.html)
		}
	}
	return s
}

var (
	forms       = regexp.MustCompile(`(?s)<form .*?</form>`)
	hiddenField = regexp.MustCompile(`<input type="hidden" name="([\w.]+)" value="([^"]*)"`)
	action      = regexp.MustCompile(`action="([^"]*)"`)
)

// press sends the page's first form that has a button with these words, with further fields as a query string.
func (r reader) press(page shown, words, typed string) shown {
	r.t.Helper()
	for _, form := range forms.FindAllString(page.html, -1) {
		if button := regexp.MustCompile(`<button[^>]*>` + words + `<`).FindString(form); button != "" {
			fields, _ := url.ParseQuery(typed)
			for _, field := range hiddenField.FindAllStringSubmatch(form, -1) {
				fields.Add(field[1], html.UnescapeString(field[2]))
			}
			return r.send(http.MethodPost, action.FindStringSubmatch(button + form)[1], fields)
		}
	}
	r.t.Fatalf("%s has no button %q:\n%s", page.Request.URL, words, page.html)
	return page
}
