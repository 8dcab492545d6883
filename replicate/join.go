package replicate

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
)

const (
	joinTimeout  = 10 * time.Second
	maxJoinBytes = 16 << 10
	// maxReplyBytes has room for the fingerprints of 100,000 former authorities.
	maxReplyBytes = 4 << 20
)

const errStranger refusal = "the cluster has no seat for this member"

type joinRequest struct{ Secret, Name, Address string }

type joinReply struct {
	Refusal  string // asking again will not help
	Trouble  string // another member may do better
	Stranger bool   // the joiner is not in the roster, and sent no secret
	trust
	Roster roster
}

// join asks the invite's members in turn for a seat.
func (n *Node) join(ctx context.Context) error {
	invite, err := parseInvite(n.cfg.Invite)
	if err != nil {
		return err
	}
	if err := n.self.certify(); err != nil {
		return err
	}
	var failure error
	for _, address := range invite.Addresses {
		reply, err := n.requestSeat(ctx, address, invite)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("the join was interrupted (%w); start again with the same --join", context.Cause(ctx))
		case err != nil:
			if failure == nil {
				failure = fmt.Errorf("cannot reach the cluster at %s (%w); check that a member is running and reachable, then start again with the same --join", strings.Join(invite.Addresses, ", "), err)
			}
		case reply.Refusal != "":
			return errors.New(reply.Refusal)
		case reply.Trouble != "":
			failure = fmt.Errorf("the cluster cannot take a member now (%s); check `folkmoot cluster status`, then start again with the same --join", reply.Trouble)
		default:
			n.self.trust = reply.trust
			return n.takeSeat(reply.Roster)
		}
	}
	return failure
}

func (n *Node) requestSeat(ctx context.Context, address string, invite invite) (reply joinReply, err error) {
	err = n.exchange(ctx, address, joinProtocol, invite.verify, joinRequest{invite.Secret, n.cfg.Name, n.addr}, &reply)
	return reply, err
}

// serveExchange is the other end of exchange: it reads one request, and writes the reply.
func serveExchange[Request, Reply any](n *Node, conn net.Conn, id string, serve func(context.Context, string, Request) Reply) {
	var request Request
	if err := cbor.NewDecoder(io.LimitReader(conn, maxJoinBytes)).Decode(&request); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(n.life, joinTimeout)
	defer cancel()
	_ = conn.SetDeadline(time.Now().Add(joinTimeout + handshakeTimeout))
	_ = cbor.NewEncoder(conn).Encode(serve(ctx, id, request)) // A caller that misses it asks again.
}

// serveJoin answers a joiner, whose handshake has proved that id is its own.
func (n *Node) serveJoin(ctx context.Context, id string, request joinRequest) joinReply {
	joined, err := n.seatJoiner(ctx, id, request)
	switch {
	case err == nil:
		return joinReply{trust: n.self.held.Load().trust, Roster: joined}
	case isRefusal(err):
		return joinReply{Refusal: oneLine(err), Stranger: err.Error() == string(errStranger)}
	}
	return joinReply{Trouble: oneLine(err)}
}

func (n *Node) seatJoiner(ctx context.Context, id string, request joinRequest) (roster, error) {
	joiner := seat{ID: id, Name: request.Name, Address: request.Address}
	// Catching up first keeps a stale roster from deciding, and keeps a cluster
	// with no majority from being reported as a bad invite.
	if err := n.Confirm(ctx); err != nil {
		return roster{}, err
	}
	if request.Secret == "" { // A replacement has no secret. Only the leader knows for sure whether it has a seat.
		return n.requestChange(ctx, change{Kind: renameMember, Seat: joiner})
	}
	current := n.roster.get()
	if err := current.checkRoomFor(joiner); err != nil {
		return roster{}, err
	}
	if !current.has(id) {
		if n.cfg.Admit == nil {
			return roster{}, refusal("this cluster admits no new members")
		}
		if err := n.cfg.Admit(ctx, request.Secret, id, request.Name); err != nil {
			return roster{}, admitError(ctx, err)
		}
	}
	return n.requestChange(ctx, change{Kind: addMember, Seat: joiner})
}

func admitError(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil, errors.Is(err, ErrNotApplied), errors.Is(err, ErrUnknown):
		return err
	case strings.Contains(err.Error(), "cluster invite"):
		return refusal(err.Error())
	}
	return refusal(err.Error() + "; get a new invite with `folkmoot cluster invite`")
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

const invitePrefix = "fm1_"

var errGarbledInvite = errors.New("the --join invite is garbled; paste all of what `folkmoot cluster invite` printed")

// invite travels as: authority, addresses joined by spaces, a newline, the
// secret, and a checksum that tells a bad paste from a bad secret.
type invite struct {
	Authority [sha256.Size]byte
	Addresses []string
	Secret    string
	// known is not in the word. A member under repair also trusts these, whose authority may be newer than its own.
	known roster
}

func (i invite) verify(state tls.ConnectionState) error {
	if i.known.has(peerID(state)) {
		return nil
	}
	return checkMemberOf(i.Authority, state.PeerCertificates)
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
	return invite{Authority: fingerprint(n.self.held.Load().Authority), Addresses: addresses, Secret: secret}.encode()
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
	parsed := invite{Authority: [sha256.Size]byte(body), Addresses: strings.Fields(addresses), Secret: secret}
	if binary.BigEndian.Uint32(sum) != crc32.ChecksumIEEE(body) || len(parsed.Addresses) == 0 {
		return invite{}, errGarbledInvite
	}
	return parsed, nil
}
