package replicate

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strings"
)

const invitePrefix = "fm1_"

var errGarbledInvite = errors.New("the --join invite is garbled; paste all of what `folkmoot cluster invite` printed")

// invite travels as: authority, addresses joined by spaces, a newline, the
// secret, and a checksum that tells a bad paste from a bad secret.
type invite struct {
	Authority [sha256.Size]byte
	Addresses []string
	Secret    string
}

// Invitation wraps a secret in one URL-safe word, with what a joiner needs to
// find the cluster and to recognise it.
func (n *Node) Invitation(secret string) string {
	addresses := []string{n.addr}
	for _, member := range n.Members() {
		if member.ID != n.ID() {
			addresses = append(addresses, member.Address)
		}
	}
	return invite{fingerprint(n.self.Authority), addresses, secret}.encode()
}

func (i invite) encode() string {
	body := append(i.Authority[:], strings.Join(i.Addresses, " ")+"\n"+i.Secret...)
	body = binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
	return invitePrefix + base64.RawURLEncoding.EncodeToString(body)
}

func parseInvite(word string) (invite, error) {
	encoded, prefixed := strings.CutPrefix(word, invitePrefix)
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(raw) < sha256.Size+crc32.Size {
		return invite{}, errGarbledInvite
	}
	body, sum := raw[:len(raw)-crc32.Size], raw[len(raw)-crc32.Size:]
	addresses, secret, _ := strings.Cut(string(body[sha256.Size:]), "\n")
	parsed := invite{[sha256.Size]byte(body), strings.Fields(addresses), secret}
	if binary.BigEndian.Uint32(sum) != crc32.ChecksumIEEE(body) || len(parsed.Addresses) == 0 {
		return invite{}, errGarbledInvite
	}
	return parsed, nil
}
