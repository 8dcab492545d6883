package cluster

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"folkmoot/replicate"
)

const maxPEMBytes = 1 << 20

// Certificate keeps the TLS certificate of a member's client doors current.
// It looks for a newer one at each handshake, so nothing runs in the background.
type Certificate struct {
	// next returns the certificate to change to, or nil to stay with current.
	next   func(current *tls.Certificate) (*tls.Certificate, error)
	logger *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	warning string
}

func newCertificate(logger *slog.Logger, next func(*tls.Certificate) (*tls.Certificate, error)) (*Certificate, error) {
	first, err := next(nil)
	if err != nil {
		return nil, err
	}
	return &Certificate{next: next, logger: logger, current: first}, nil
}

// Current returns the certificate to serve, and why there is no newer one if there should be.
func (c *Certificate) Current() (certificate *tls.Certificate, warning string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next, err := c.next(c.current)
	if err != nil {
		if warning = "keeping the TLS certificate in use: " + err.Error(); warning != c.warning {
			c.logger.Warn("keeping the TLS certificate in use, because its successor cannot be used", "error", err)
		}
	} else if next != nil {
		c.current = next
		c.logger.Info("serving a new TLS certificate", "expires", next.Leaf.NotAfter)
	}
	c.warning = warning
	return c.current, warning
}

// Get is for tls.Config.GetCertificate.
func (c *Certificate) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	certificate, _ := c.Current()
	return certificate, nil
}

// Hosts returns the names and addresses of the certificate that was last given out.
func (c *Certificate) Hosts() (hosts []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ip := range c.current.Leaf.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return append(hosts, c.current.Leaf.DNSNames...)
}

// IssuedCertificate renews a certificate after two thirds of its life, by the wall clock or
// by elapsed time, when a corrected clock shows it to be from the future, and when a reissue has outdated it.
func IssuedCertificate(issuer *replicate.Node, hosts []string, elapsed func() time.Duration, logger *slog.Logger) (*Certificate, error) {
	var issuedAt time.Duration
	return newCertificate(logger, func(current *tls.Certificate) (*tls.Certificate, error) {
		if current != nil && !issuer.Outdated(current) {
			from, until := current.Leaf.NotBefore, current.Leaf.NotAfter
			if age := time.Since(from); age >= 0 && max(age, elapsed()-issuedAt) < until.Sub(from)/3*2 {
				return nil, nil
			}
		}
		certificate, err := issuer.IssueServerCertificate(hosts)
		if err != nil {
			return nil, err
		}
		issuedAt = elapsed()
		return &certificate, nil
	})
}

// CertificateFromFiles follows a certificate and its key in PEM files.
func CertificateFromFiles(certPath, keyPath string, logger *slog.Logger) (*Certificate, error) {
	var loaded [2][sha256.Size]byte // by content, since a copy may keep size and time
	return newCertificate(logger, func(*tls.Certificate) (*tls.Certificate, error) {
		chain, chainErr := readPEM(certPath)
		key, keyErr := readPEM(keyPath)
		if err := cmp.Or(chainErr, keyErr); err != nil {
			return nil, err
		}
		sums := [2][sha256.Size]byte{sha256.Sum256(chain), sha256.Sum256(key)}
		if sums == loaded {
			return nil, nil
		}
		if endsInMidBlock(chain) {
			return nil, errors.New(certPath + " is cut short")
		}
		certificate, err := tls.X509KeyPair(chain, key)
		if err != nil {
			return nil, err
		}
		loaded = sums
		return &certificate, nil
	})
}

// AuthoritiesFromFile returns the certificates of a PEM file, for checking a server's.
func AuthoritiesFromFile(path string) (*x509.CertPool, error) {
	text, err := readPEM(path)
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM(text) {
		err = errors.New(path + " has no certificate")
	}
	return pool, err
}

func readPEM(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxPEMBytes+1))
	if len(data) > maxPEMBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxPEMBytes>>20)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// endsInMidBlock catches a chain whose last certificate is half written, which crypto/tls would skip.
func endsInMidBlock(chain []byte) bool {
	for {
		block, rest := pem.Decode(chain)
		if block == nil {
			return bytes.Contains(chain, []byte("-----BEGIN"))
		}
		chain = rest
	}
}
