package cli_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestARotationWhoseReplyIsLostLeavesATokenThatWorks(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	behind, _ := url.Parse(m.URL())
	proxy := httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(behind) }}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte("token_hash")) {
			proxy.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		if proxy.ServeHTTP(answer, r); answer.Code == http.StatusOK {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	defer front.Close()

	rotate := exec.CommandContext(t.Context(), "folkmoot", "identity", "rotate", "--field", "token", "--url", front.URL)
	rotate.Env = environment(m, t.TempDir())
	token, err := rotate.Output()
	nodetest.Must(t, err)
	m.Want(strings.TrimSpace(string(token)), "whoami", ``, `{"name":"admin"}`)
	m.WantError(m.Admin, "whoami", ``, "unauthenticated", "token")
}
