package replicate

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// bridgeGrace keeps a bridge valid for a client whose clock is a little ahead of the member's.
const bridgeGrace = time.Minute

// trust is the cluster's authority as a member keeps it, and as it hands it to a joiner.
type trust struct {
	Authority    []byte // the certificate
	AuthorityKey []byte
	Reissued     *reissued `cbor:",omitempty"` // nil until the first reissue
}

// reissued is what remains of the authorities that were replaced.
type reissued struct {
	// First is the certificate that the cluster was founded with, which still names it. Secret derives from its key.
	First, Secret []byte
	// Former has the fingerprint of each, so its length counts the reissues.
	Former [][sha256.Size]byte

	// Until OverlapEnds, the last of them still signs the certificates of the client doors, which come with Bridge:
	// its name and key, certified by the new authority for about that long. So a client may trust either one.
	// The usual way round, with the old one certifying the new, is closed by an authority's path length of zero.
	Bridge, BridgeKey []byte
	OverlapEnds       int64 // in Unix milliseconds
}

// history also answers for an authority that has replaced none.
func (t trust) history() (reissued, error) {
	if t.Reissued != nil {
		return *t.Reissued, nil
	}
	secret, err := hkdf.Key(sha256.New, t.AuthorityKey, nil, "folkmoot reissue", 32)
	return reissued{First: t.Authority, Secret: secret}, err
}

func (t trust) former() [][sha256.Size]byte {
	if t.Reissued == nil {
		return nil
	}
	return t.Reissued.Former
}

// isOrWas reports whether the cluster has ever had the authority with this fingerprint.
func (t trust) isOrWas(authority [sha256.Size]byte) bool {
	return authority == fingerprint(t.Authority) || slices.Contains(t.former(), authority)
}

// issuer is an authority that can sign.
type issuer struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func parseIssuer(certificate, key []byte) (i issuer, err error) {
	if i.certificate, err = x509.ParseCertificate(certificate); err == nil {
		i.key, err = x509.ParseECPrivateKey(key)
	}
	return i, err
}

// newAuthority makes one below which there may be so many intermediate certificates.
func newAuthority(name string, intermediates int) (t trust, _ error) {
	key, encoded, err := newKey()
	if err != nil {
		return t, err
	}
	template := timeless("Folkmoot cluster " + name)
	template.IsCA, template.MaxPathLen, template.MaxPathLenZero = true, intermediates, intermediates == 0
	template.KeyUsage |= x509.KeyUsageCertSign
	t.AuthorityKey = encoded
	t.Authority, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return t, err
}

// next makes the authority that replaces t.
func (t trust) next(now time.Time, overlap time.Duration) (trust, error) {
	past, err := t.history()
	if err != nil {
		return t, err
	}
	next, err := newAuthority(rand.Text(), 1)
	if err != nil {
		return t, err
	}
	next.Reissued = &reissued{First: past.First, Secret: past.Secret, Former: append(slices.Clone(past.Former), fingerprint(t.Authority))}
	if overlap > 0 {
		next.Reissued.BridgeKey, next.Reissued.OverlapEnds = t.AuthorityKey, now.Add(overlap).UnixMilli()
		next.Reissued.Bridge, err = next.bridgeTo(t, time.Now().Add(overlap+bridgeGrace)) // Clients go by the system's clock.
	}
	return next, err
}

func (t trust) bridgeTo(old trust, until time.Time) ([]byte, error) {
	from, err := parseIssuer(t.Authority, t.AuthorityKey)
	if err != nil {
		return nil, err
	}
	to, err := x509.ParseCertificate(old.Authority)
	if err != nil {
		return nil, err
	}
	to.SerialNumber, to.NotAfter, to.MaxPathLen, to.MaxPathLenZero = nil, until, 0, true
	return x509.CreateCertificate(rand.Reader, to, from.certificate, to.PublicKey, from.key)
}

// envelope seals an authority for the members, with a secret that is only in their member files.
// So a backup of the Machine holds no authority's key, and a cluster that is restored from one cannot adopt it.
func (t trust) envelope() (cipher.AEAD, error) {
	past, err := t.history()
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(past.Secret)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// newest returns the sealed authority if it is this cluster's and newer than t, and otherwise t.
func (t trust) newest(sealed []byte) (trust, error) {
	envelope, err := t.envelope()
	if err != nil {
		return t, err
	}
	var other trust
	if plain, err := envelope.Open(nil, nil, sealed, nil); err == nil {
		if err := cbor.Unmarshal(plain, &other); err != nil {
			return t, err
		}
	}
	if len(other.former()) > len(t.former()) {
		return other, nil
	}
	return t, nil
}

// NextAuthority makes the successor of last, which is its latest result that the Machine holds, or nil. It changes
// nothing: the caller commits the sealed authority, and then each member passes it to Adopt. Clients that trust
// the old authority can connect for the overlap, counted from now. It also returns the certificate, as PEM.
func (n *Node) NextAuthority(last []byte, now time.Time, overlap time.Duration) (sealed, certificate []byte, _ error) {
	current, err := n.self.held.Load().newest(last)
	if err != nil {
		return nil, nil, err
	}
	next, err := current.next(now, overlap)
	if err != nil {
		return nil, nil, err
	}
	plain, err := cbor.Marshal(next)
	envelope, envelopeErr := current.envelope()
	if err = errors.Join(err, envelopeErr); err != nil {
		return nil, nil, err
	}
	return envelope.Seal(nil, nil, plain, nil), certificatePEM(next.Authority), nil
}

// Adopt durably makes a committed result of NextAuthority this member's, unless it is an old one or another
// cluster's. Open connections stay, since members know each other by their own keys.
func (n *Node) Adopt(sealed []byte) error {
	n.selfMu.Lock()
	defer n.selfMu.Unlock()
	before := n.self.trust
	next, err := before.newest(sealed)
	if err != nil || len(next.former()) == len(before.former()) {
		return err
	}
	n.self.trust = next
	if err = n.self.save(n.cfg.Dir, n.cfg.Sealer); err == nil {
		err = n.self.certify()
	}
	if err != nil {
		n.self.trust = before
	}
	return err
}

func certificatePEM(certificate []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
}

// AuthorityPEM is the certificate that clients trust in order to verify those
// from IssueServerCertificate. It is the same on every member that has caught up.
func (n *Node) AuthorityPEM() []byte { return certificatePEM(n.self.held.Load().Authority) }

// FirstAuthorityPEM is the AuthorityPEM that the cluster was founded with.
func (n *Node) FirstAuthorityPEM() []byte {
	if past := n.self.held.Load().Reissued; past != nil {
		return certificatePEM(past.First)
	}
	return n.AuthorityPEM()
}
