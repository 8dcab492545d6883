//go:build real

package doors_test

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

// Three members under the hipaa profile stand behind one address, which sends each request to the next of them.
// They start before the provider does. All of them show the test server's certificate, which no system trusts.
func TestRealPeopleSignInThroughAProvider(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", dir, "folkmoot/cmd/folkmoot").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	save := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		nodetest.Must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	var c *nodetest.Cluster
	var turn atomic.Uint32
	inTurn := balancer(func() *nodetest.Member { return c.Members[turn.Add(1)%3] })
	front := httptest.NewUnstartedServer(inTurn)
	front.Config.ErrorLog = inTurn.ErrorLog
	front.StartTLS()
	defer front.Close()
	private, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	nodetest.Must(t, err)
	key := save("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	certificate := save("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	nodetest.Must(t, err)
	defer func() { _ = listener.Close() }()
	socket, err := listener.File()
	nodetest.Must(t, err)
	defer func() { _ = socket.Close() }()
	provider := "https://" + listener.Addr().String()

	const secret = "s3cret+/=~%" // which must be escaped on its way
	c = nodetest.StartCluster(t, 3, func(c *node.Config) {
		c.Clock, c.Profile, c.TLSCert, c.TLSKey = nil, "hipaa", certificate, key
		c.KeyFile = save(c.Name+".key", []byte("a key that is kept outside the data directory"))
		c.OIDCIssuer, c.OIDCClientID, c.OIDCSecretFile, c.OIDCCAFile = provider, "moot", save("secret", []byte(secret+"\r\n")), certificate
	})
	inTurn.Transport = front.Client().Transport

	office := map[string]any{"origin": front.URL, "tokens": map[string]string{"admin": c.Members[0].Admin}}
	runInChromium(t, "sso.js", office, func(script *exec.Cmd) {
		script.ExtraFiles = []*os.File{socket}
		script.Env = append(script.Env, "ISSUER="+provider, "SECRET="+secret, "FILES="+dir, "NODE_EXTRA_CA_CERTS="+certificate)
	})
}
