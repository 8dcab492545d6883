package replicate

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// What the one port speaks, by ALPN.
const (
	raftProtocol   = "folkmoot-raft/1"
	callProtocol   = "folkmoot-call/1"
	joinProtocol   = "folkmoot-join/1"
	repairProtocol = "folkmoot-repair/1"
	retireProtocol = "folkmoot-retire/1"
)

const (
	handshakeTimeout = 3 * time.Second
	// maxStrangers bounds the connections that are not yet known to be members'.
	maxStrangers = 512
	acceptRetry  = 50 * time.Millisecond
	// removalGrace lets a reply reach a member that has just removed itself.
	removalGrace = time.Second
)

// admission is the first thing a member says after a handshake: 1 for welcome,
// or 0 and the index of a committed roster that lacks the caller (0 for none).
type admission [9]byte

var errNotAdmitted = errors.New("it does not know this member")

func (n *Node) accept(raftConns, callConns *connQueue) {
	config := &tls.Config{
		MinVersion:             tls.VersionTLS13,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return n.self.certificate(), nil },
		ClientAuth:             tls.RequireAnyClientCert, // The key is what counts; see greet.
		NextProtos:             []string{raftProtocol, callProtocol, joinProtocol, repairProtocol, retireProtocol},
		SessionTicketsDisabled: true,
	}
	queues := map[string]*connQueue{raftProtocol: raftConns, callProtocol: callConns}
	strangers := make(chan struct{}, maxStrangers)
	for n.life.Err() == nil {
		socket, err := n.listener.Accept()
		if err != nil {
			pause(n.life, acceptRetry, nil)
			continue
		}
		select {
		case strangers <- struct{}{}:
		default:
			_ = socket.Close()
			continue
		}
		if !n.tasks.Go(func() {
			conn := n.greet(tls.Server(socket, config))
			<-strangers
			if conn == nil {
				_ = socket.Close()
				return
			}
			queues[conn.protocol].serve(conn)
		}) {
			_ = socket.Close()
		}
	}
}

// greet returns the connection of a member. Anyone else it deals with itself.
func (n *Node) greet(conn *tls.Conn) *memberConn {
	socket := conn.NetConn()
	defer context.AfterFunc(n.life, func() { _ = socket.Close() })()
	_ = socket.SetDeadline(time.Now().Add(handshakeTimeout))
	if err := conn.HandshakeContext(n.life); err != nil {
		n.cfg.Logger.Debug("handshake failed", "from", socket.RemoteAddr(), "error", err)
		return nil
	}
	state := conn.ConnectionState()
	id := peerID(state)
	switch {
	case state.NegotiatedProtocol == "":
		return nil
	case state.NegotiatedProtocol == joinProtocol:
		serveExchange(n, conn, id, n.serveJoin)
		return nil
	case state.NegotiatedProtocol == repairProtocol:
		serveExchange(n, conn, id, n.serveRepair)
		return nil
	case state.NegotiatedProtocol == retireProtocol:
		serveExchange(n, conn, id, n.serveRetire)
		return nil
	case !n.admits(id):
		var refused admission
		if committed := n.committedRoster(); !committed.has(id) {
			binary.BigEndian.PutUint64(refused[1:], committed.Index)
		}
		_, _ = conn.Write(refused[:])
		return nil
	}
	welcome := admission{1}
	if _, err := conn.Write(welcome[:]); err != nil {
		return nil
	}
	_ = socket.SetDeadline(time.Time{})
	return n.conns.add(conn, socket, id, state.NegotiatedProtocol)
}

func (n *Node) handshake(ctx context.Context, address, protocol string, verify func(tls.ConnectionState) error) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(socket, &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{*n.self.certificate()},
		NextProtos:         []string{protocol},
		InsecureSkipVerify: true, //nolint:gosec // verify checks a pinned key in place of a host name.
		VerifyConnection:   verify,
	})
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return conn, nil
}

func peerID(state tls.ConnectionState) string {
	return idOfKey(state.PeerCertificates[0].RawSubjectPublicKeyInfo)
}

// pinned accepts only the holder of one member's key.
func pinned(id string) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if peerID(state) != id {
			return errors.New("somebody else answers at its address")
		}
		return nil
	}
}

// dial connects to the member with this id, and to nobody else.
func (n *Node) dial(id, protocol string) (net.Conn, error) {
	if !n.admits(id) {
		return nil, noSuchMember(id)
	}
	conn, err := n.handshake(n.life, n.addressOf(id), protocol, pinned(id))
	if err != nil {
		return nil, err
	}
	member := n.conns.add(conn, conn.NetConn(), id, protocol)
	var answer admission
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	if _, err = io.ReadFull(conn, answer[:]); err == nil && answer[0] == 0 {
		n.noteAbsence(binary.BigEndian.Uint64(answer[1:]))
		err = errNotAdmitted
	}
	if err != nil {
		_ = member.Close()
		return nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	return member, nil
}

func noSuchMember(id string) error { return refusal(fmt.Sprintf("the cluster has no member %q", id)) }

// cutUnwelcome breaks the connections of those who are no longer members. New
// calls are refused during the grace.
func (n *Node) cutUnwelcome() {
	n.conns.cut(func(c *memberConn) bool {
		if n.admits(c.id) {
			c.unwelcomeAt = time.Time{}
			return false
		}
		if c.unwelcomeAt.IsZero() {
			c.unwelcomeAt = time.Now()
		}
		return c.protocol == raftProtocol || time.Since(c.unwelcomeAt) >= removalGrace
	})
}
