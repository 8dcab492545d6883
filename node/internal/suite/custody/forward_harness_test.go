package custody_test

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/nodetest"
)

// pemPair is the files of a certificate for 127.0.0.1, which is its own authority.
type pemPair struct{ cert, key string }

func newPEMPair(t *testing.T, name string) pemPair {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	dir := t.TempDir()
	p := pemPair{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
	must(t, os.WriteFile(p.cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(p.key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return p
}

// syslogSite is where a receiver listens, and the certificates of both sides.
type syslogSite struct {
	address        string
	server, client pemPair
}

func newSyslogSite(t *testing.T) (syslogSite, net.Listener) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return syslogSite{listener.Addr().String(), newPEMPair(t, "receiver"), newPEMPair(t, "member")}, listener
}

func (s syslogSite) flags(c *node.Config) {
	c.AuditForward, c.AuditForwardCAFile = "tls://"+s.address, s.server.cert
	c.AuditForwardCert, c.AuditForwardKey = s.client.cert, s.client.key
}

// syslogged is the text of a message.
type syslogged struct {
	Seq                uint64
	Op, Resource, Hash string
	Labels             []string
	Part               int
}

var syslogMessage = regexp.MustCompile(`^ <1(?:08|10)>1 \d{4}-[\d-]+T[\d:.]+Z m\d folkmoot - audit - (\{[ -~]+\})$`)

// syslogMock is a receiver that wants a client certificate.
type syslogMock struct {
	syslogSite
	// dying makes it lose what it reads. As that connection ends it drops all of them, as one that has crashed.
	dying   atomic.Bool
	crashes atomic.Int32

	mu       sync.Mutex
	open     []net.Conn
	messages []syslogged
}

func newSyslogMock(t *testing.T) *syslogMock {
	site, listener := newSyslogSite(t)
	own, err := tls.LoadX509KeyPair(site.server.cert, site.server.key)
	must(t, err)
	members, err := cluster.AuthoritiesFromFile(site.client.cert)
	must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{own}, ClientCAs: members, ClientAuth: tls.RequireAndVerifyClientCert}
	s := &syslogMock{syslogSite: site}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.mu.Lock()
			s.open = append(s.open, conn)
			s.mu.Unlock()
			serving.Go(func() { s.serve(t, tls.Server(conn, config)) })
		}
	})
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	return s
}

func (s *syslogMock) serve(t *testing.T, conn *tls.Conn) {
	lost := false
	for in := bufio.NewReader(conn); ; {
		var size int
		if _, err := fmt.Fscanf(in, "%d", &size); err != nil {
			break
		}
		frame := make([]byte, len(" ")+size)
		if _, err := io.ReadFull(in, frame); err != nil {
			break
		}
		var message syslogged
		if match := syslogMessage.FindSubmatch(frame); match == nil || size > 8000 || json.Unmarshal(match[1], &message) != nil {
			t.Errorf("a message of %d bytes is malformed: %.300q", size, frame)
		}
		s.mu.Lock()
		if lost = lost || s.dying.Load(); !lost {
			s.messages = append(s.messages, message)
		}
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if lost {
		for _, each := range slices.Backward(s.open) {
			_ = each.Close()
		}
		s.crashes.Add(1)
	}
	_ = conn.Close()
}

func (s *syslogMock) received() []syslogged {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// scrapeOf returns a member's metrics. A scrape adds nothing to the trail.
func scrapeOf(t *testing.T, m *nodetest.Member) string {
	t.Helper()
	response, err := http.Get(m.URL() + "/metrics")
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	return string(page)
}

// whileTimePasses waits for a condition, and moves a supplied clock meanwhile so that connections come to their end.
func whileTimePasses(t *testing.T, m *nodetest.Member, what string, ok func() bool) {
	t.Helper()
	pace := time.NewTicker(100 * time.Millisecond)
	defer pace.Stop()
	nodetest.Eventually(t, what, func() bool {
		if <-pace.C; m.Clock != nil {
			m.Clock.Advance(3 * time.Second)
		}
		return ok()
	})
}

// awaitConfirmed would never return if storing the position made a record.
func awaitConfirmed(t *testing.T, m *nodetest.Member) {
	t.Helper()
	whileTimePasses(t, m, "every record is confirmed", func() bool {
		page := scrapeOf(t, m)
		return strings.Contains(page, "\nfolkmoot_audit_forward_lag_records 0\n") && strings.Contains(page, "\nfolkmoot_audit_buffer_bytes 0\n")
	})
}

// wantWholeTrail waits until the receiver has each record that the trail has now, with its hash.
func wantWholeTrail(t *testing.T, m *nodetest.Member, received func() []syslogged) {
	t.Helper()
	missing := map[uint64]string{}
	for _, page := range pages(t, m, 0) {
		for _, e := range page.Items {
			missing[e.Seq] = e.Hash
		}
	}
	whileTimePasses(t, m, "the receiver has every record", func() bool {
		for _, message := range received() {
			if missing[message.Seq] == message.Hash {
				delete(missing, message.Seq)
			}
		}
		return len(missing) == 0
	})
}
