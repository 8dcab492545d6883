package replicate

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"slices"
	"time"
)

// serverCertificateLife is the longest that Apple's platforms accept.
const serverCertificateLife = 825 * 24 * time.Hour

// timeless makes a template that no wrong clock can invalidate. Members are
// shut out by removal, not by expiry.
func timeless(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
}

func (i *identity) createAuthority() (err error) {
	i.trust, err = newAuthority(i.id, 0)
	return err
}

// credentials are what a member shows and signs with. They are immutable, and replaced whole by a reissue.
type credentials struct {
	trust
	certificate tls.Certificate // the member's own
	authority   issuer
	bridge      issuer // zero if the last reissue had no overlap
}

// certify issues the member's own certificate: from the authority, or before
// it has joined from itself.
func (i *identity) certify() (err error) {
	template := timeless("Folkmoot member " + i.id)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	if !i.established() {
		own, err := x509.CreateCertificate(rand.Reader, template, template, i.key.Public(), i.key)
		i.held.Store(&credentials{certificate: tls.Certificate{Certificate: [][]byte{own}, PrivateKey: i.key}})
		return err
	}
	c := &credentials{trust: i.trust}
	if c.authority, err = parseIssuer(c.Authority, c.AuthorityKey); err != nil {
		return err
	}
	if past := c.Reissued; past != nil && past.Bridge != nil {
		if c.bridge, err = parseIssuer(past.Bridge, past.BridgeKey); err != nil {
			return err
		}
	}
	if c.certificate, err = c.authority.issue(template, i.key); err == nil {
		i.held.Store(c)
	}
	return err
}

func (i *identity) certificate() *tls.Certificate { return &i.held.Load().certificate }

func (i issuer) issue(template *x509.Certificate, key *ecdsa.PrivateKey) (tls.Certificate, error) {
	encoded, err := x509.CreateCertificate(rand.Reader, template, i.certificate, key.Public(), i.key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(encoded)
	return tls.Certificate{Certificate: [][]byte{encoded, i.certificate.Raw}, PrivateKey: key, Leaf: leaf}, err
}

func fingerprint(certificate []byte) [sha256.Size]byte { return sha256.Sum256(certificate) }

// checkMemberOf is how a joiner, who knows no member's key yet, knows the
// cluster. Only members' certificates allow client authentication.
func checkMemberOf(authority [sha256.Size]byte, chain []*x509.Certificate) error {
	if len(chain) != 2 || fingerprint(chain[1].Raw) != authority ||
		chain[0].CheckSignatureFrom(chain[1]) != nil ||
		!slices.Contains(chain[0].ExtKeyUsage, x509.ExtKeyUsageClientAuth) {
		return errors.New("what answers there is not a member of the invite's cluster, or the invite is older than a cluster.reissue")
	}
	return nil
}

// serverIssuer is the replaced authority for as long as the overlap lasts, and otherwise the current one.
func (n *Node) serverIssuer() issuer {
	c := n.self.held.Load()
	if c.bridge.key != nil && n.cfg.Clock.Now().UnixMilli() < c.Reissued.OverlapEnds &&
		time.Until(c.bridge.certificate.NotAfter) > bridgeGrace-time.Second {
		return c.bridge
	}
	return c.authority
}

// Outdated reports whether a result of IssueServerCertificate must be replaced, after a reissue or its overlap.
func (n *Node) Outdated(issued *tls.Certificate) bool {
	return !bytes.Equal(issued.Certificate[1], n.serverIssuer().certificate.Raw)
}

// IssueServerCertificate makes a certificate for client-facing TLS, valid for
// the given names and IP addresses for 825 days. It cannot pass as a member's.
func (n *Node) IssueServerCertificate(hosts []string) (tls.Certificate, error) {
	if len(hosts) == 0 {
		return tls.Certificate{}, errors.New("a server certificate needs at least one host")
	}
	key, _, err := newKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	template := timeless("Folkmoot server")
	template.NotBefore = time.Now().Add(-24 * time.Hour)
	template.NotAfter = template.NotBefore.Add(serverCertificateLife - time.Second)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return n.serverIssuer().issue(template, key)
}
