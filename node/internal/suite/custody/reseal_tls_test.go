package custody_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

// served returns the certificate that both client doors show to a client that trusts authority and wants host.
func served(t *testing.T, m *nodetest.Member, authority, host string) *x509.Certificate {
	t.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: host}
	config.RootCAs.AppendCertsFromPEM([]byte(authority))
	conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", m.RedisAddr())
	must(t, err)
	defer conn.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, m.URL()+"/healthz", nil)
	request.Host = host
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	leaf := response.TLS.PeerCertificates[0]
	if response.StatusCode != http.StatusOK || !leaf.Equal(conn.(*tls.Conn).ConnectionState().PeerCertificates[0]) {
		t.Fatalf("%s got %s, or the doors' certificates differ", host, response.Status)
	}
	m.Want(m.Admin, "key.status", ``, fmt.Sprintf(`{"tls_expires_at":%q}`, leaf.NotAfter.Format(time.RFC3339)))
	return leaf
}

func TestAnIssuedCertificateRenewsItself(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.TLSNames = []string{"ward.example"} })
	authority := m.Do(m.Admin, "cluster.ca", ``)["certificate"].(string)
	last := served(t, m, authority, "ward.example")
	for _, step := range []struct {
		after   time.Duration
		renewed bool
	}{{500 * day, false}, {100 * day, true}, {500 * day, false}} {
		m.Clock.Advance(step.after)
		now := served(t, m, authority, "ward.example")
		if now.Equal(last) == step.renewed {
			t.Errorf("after %v, renewed is not %v", m.Clock.Elapsed(), step.renewed)
		}
		last = now
	}
}

func selfSigned(t *testing.T, host string) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{host}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}

func TestCertificateFilesAreReloaded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	certPath, keyPath, logPath := filepath.Join(dir, "cert"), filepath.Join(dir, "key"), filepath.Join(dir, "log")
	oldCert, oldKey := selfSigned(t, "old.example")
	newCert, newKey := selfSigned(t, "new.example")
	writeFile(t, certPath, oldCert)
	writeFile(t, keyPath, oldKey)
	log, err := os.Create(logPath)
	must(t, err)
	defer log.Close()
	m := nodetest.Start(t, func(c *node.Config) {
		c.TLSCert, c.TLSKey, c.Logger = certPath, keyPath, slog.New(slog.NewTextHandler(log, nil))
	})
	served(t, m, oldCert, "old.example")

	for i, half := range []struct{ cert, key, why string }{
		{newCert, oldKey, "does not match"},
		{newCert + oldCert[:100], newKey, "cut short"},
		{newCert, "", "key input"},
	} {
		writeFile(t, certPath, half.cert)
		writeFile(t, keyPath, half.key)
		served(t, m, oldCert, "old.example")
		warnings := fmt.Sprint(m.Do(m.Admin, "key.status", ``)["warnings"])
		if logged := strings.Count(string(readFile(t, logPath)), "keeping the TLS certificate"); logged != i+1 || !strings.Contains(warnings, half.why) {
			t.Errorf("%s: %d warnings are logged, and key.status has %s", half.why, logged, warnings)
		}
	}
	writeFile(t, keyPath, "\ufeff"+strings.ReplaceAll(newKey, "\n", "\r\n"))
	served(t, m, newCert, "new.example")
	m.Want(m.Admin, "key.status", ``, `{"warnings":null}`)
}
