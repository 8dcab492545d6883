//go:build real && linux

package packaging_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestRealPromtoolAcceptsTheAlerts(t *testing.T) {
	t.Parallel()
	sh(t, ".", `promtool check rules monitoring/alerts.yml
		promtool test rules testdata/alerts_test.yml
		for alert in $(sed -n 's/.*- alert: //p' monitoring/alerts.yml); do
			grep -q "alertname: $alert\$" testdata/alerts_test.yml || { echo "$alert has no test"; exit 1; }
		done`)
}

// The queries are checked as recording rules, with the variable that Grafana would fill in.
func TestRealPromtoolAcceptsTheDashboardsQueries(t *testing.T) {
	t.Parallel()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	readJSON(t, "monitoring/dashboard.json", &dashboard)
	var rules []map[string]string
	for _, panel := range dashboard.Panels {
		for _, query := range panel.Targets {
			expr := strings.ReplaceAll(query.Expr, "$__rate_interval", "5m")
			rules = append(rules, map[string]string{"record": fmt.Sprint("query", len(rules)), "expr": expr})
		}
	}
	text, _ := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	path := t.TempDir() + "/rules.yml"
	if err := os.WriteFile(path, text, 0o600); err != nil || rules == nil {
		t.Fatalf("with %d queries: %v", len(rules), err)
	}
	sh(t, ".", `promtool check rules "$1"`, path)
}

func TestRealReleaseHasTheAlertsAndTheDashboard(t *testing.T) {
	t.Parallel()
	for _, list := range []string{"dpkg --contents *.deb", "rpm --query --list --package *.rpm", "tar -tf *.tar.gz", "tar -tf *-offline.tar"} {
		expect(t, sh(t, firstRelease(t), list), "monitoring/alerts.yml", "monitoring/dashboard.json")
	}
}
