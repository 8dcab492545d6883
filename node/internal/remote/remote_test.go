package remote_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/remote"
)

func expectError(t *testing.T, url string, kind op.Kind, text string) {
	t.Helper()
	_, err := (&remote.Client{URL: url, Token: "secret"}).Call(t.Context(), "whoami", nil)
	if e := op.AsError(err); e == nil || e.Kind != kind || !strings.Contains(e.Message, text) {
		t.Errorf("got %#v, want %s with %q", e, kind, text)
	}
}

func TestAnswersThatAreNotResults(t *testing.T) {
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		kind    op.Kind
		text    string
	}{
		"refusal":  {answer(409, `{"error":{"kind":"conflict","message":"taken"}}`), op.KindConflict, "taken"},
		"web page": {answer(200, "<html>"), op.KindInvalid, "check the URL"},
		"redirect": {answer(307, ""), op.KindInvalid, "307"},
		"proxy":    {answer(502, "bad gateway"), op.KindUnknown, "may have been applied"},
		"hang-up":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, op.KindUnknown, "may have been applied"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(c.handler)
			defer server.Close()
			expectError(t, server.URL, c.kind, c.text)
		})
	}
}

func TestConnectionsThatAreNeverMade(t *testing.T) {
	plain, secure := httptest.NewServer(nil), httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	expectError(t, secure.URL, op.KindUnavailable, "--ca-file")
	expectError(t, strings.Replace(plain.URL, "http", "https", 1), op.KindUnavailable, "does not speak TLS")
	plain.Close()
	expectError(t, plain.URL, op.KindUnavailable, "folkmoot serve")
}
