package replicate

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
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

func (i *identity) createAuthority() error {
	key, encoded, err := newKey()
	if err != nil {
		return err
	}
	template := timeless("Folkmoot cluster " + i.id)
	template.IsCA, template.MaxPathLenZero = true, true
	template.KeyUsage |= x509.KeyUsageCertSign
	i.AuthorityKey = encoded
	i.Authority, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return err
}

// certify issues the member's own certificate: from the authority, or before
// it has joined from itself.
func (i *identity) certify() (err error) {
	template := timeless("Folkmoot member " + i.id)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	if !i.established() {
		own, err := x509.CreateCertificate(rand.Reader, template, template, i.key.Public(), i.key)
		i.certificate = tls.Certificate{Certificate: [][]byte{own}, PrivateKey: i.key}
		return err
	}
	if i.authority, err = x509.ParseCertificate(i.Authority); err != nil {
		return err
	}
	if i.authorityKey, err = x509.ParseECPrivateKey(i.AuthorityKey); err != nil {
		return err
	}
	i.certificate, err = i.issue(template, i.key)
	return err
}

func (i *identity) issue(template *x509.Certificate, key *ecdsa.PrivateKey) (tls.Certificate, error) {
	encoded, err := x509.CreateCertificate(rand.Reader, template, i.authority, key.Public(), i.authorityKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(encoded)
	return tls.Certificate{Certificate: [][]byte{encoded, i.Authority}, PrivateKey: key, Leaf: leaf}, err
}

func fingerprint(certificate []byte) [sha256.Size]byte { return sha256.Sum256(certificate) }

// checkMemberOf is how a joiner, who knows no member's key yet, knows the
// cluster. Only members' certificates allow client authentication.
func checkMemberOf(authority [sha256.Size]byte, chain []*x509.Certificate) error {
	if len(chain) != 2 || fingerprint(chain[1].Raw) != authority ||
		chain[0].CheckSignatureFrom(chain[1]) != nil ||
		!slices.Contains(chain[0].ExtKeyUsage, x509.ExtKeyUsageClientAuth) {
		return errors.New("what answers there is not a member of the invite's cluster")
	}
	return nil
}

// AuthorityPEM is the certificate that clients trust in order to verify those
// from IssueServerCertificate. It is the same on every member.
func (n *Node) AuthorityPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: n.self.Authority})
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
	return n.self.issue(template, key)
}
