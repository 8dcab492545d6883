package govern_test

import (
	"net/http"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// The walk of every row through every door, in node/cli, shows what else these are refused.
func TestAnAuditorAndAScraperReadOneThingEach(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "roles: {writer: {writes: [a.md]}}")
	f.write("writer", "a.md", "Text.")
	auditor := f.Want(f.Admin, "identity.add", `{"name":"auditor","only":"audit"}`, `{"tier":"none","only":"audit"}`)["token"].(string)
	scraper := f.Do(f.Admin, "identity.add", `{"name":"scraper","only":"metrics"}`)["token"].(string)

	f.Want(auditor, "audit.list", `{"op":"doc.write"}`, `{"items":[{"resource":"doc:a.md"}]}`)
	f.Want(auditor, "audit.verify", ``, `{"ok":true}`)
	f.Do(auditor, "audit.export", ``)
	f.Want(auditor, "operation.list", ``, `{"items":[{"name":"audit.actors"},{"name":"audit.export"},{"name":"audit.list"},{"name":"audit.verify"},
		{"name":"console.link"},{"name":"identity.rotate"},{"name":"operation.list"},{"name":"signing.key"},{"name":"sso.end"},{"name":"whoami"}]}`)
	f.Want(scraper, "operation.list", ``, `{"items":[{"name":"identity.rotate"},{"name":"operation.list"},{"name":"sso.end"},{"name":"whoami"}]}`)
	for token, want := range map[string]int{scraper: http.StatusOK, auditor: http.StatusForbidden} {
		request, err := http.NewRequest(http.MethodGet, f.URL()+"/metrics", nil)
		nodetest.Must(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		nodetest.Must(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("/metrics answered %d, want %d", response.StatusCode, want)
		}
		f.WantError(token, "memory.list", ``, "denied", "may use nothing else")
		f.WantError(token, "identity.rotate", `{"name":"writer"}`, "denied", "steward")
	}

	for _, more := range []string{`"tier":"steward"`, `"roles":["writer"]`, `"runner":true`} {
		f.WantError(f.Admin, "identity.add", `{"name":"x","only":"audit",`+more+`}`, "invalid", "no tier or roles")
		f.WantError(f.Admin, "identity.update", `{"name":"auditor",`+more+`}`, "invalid", "no tier or roles")
	}
	f.Do(f.Admin, "identity.update", `{"name":"auditor","disabled":true}`)
	f.WantError(auditor, "audit.list", ``, "unauthenticated", "disabled")
}
