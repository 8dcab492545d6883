package replicate

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
)

const (
	relayPath  = "/relay"
	indexBytes = 8
)

// Relay hands a message to Config.Relayed on another member, once that member has applied the command at index.
// The message is not logged, and never sent twice. After an error it may have been taken all the same.
func (n *Node) Relay(ctx context.Context, id string, index uint64, message []byte) error {
	if !n.admits(id) {
		return noSuchMember(id)
	}
	body := binary.BigEndian.AppendUint64(make([]byte, 0, indexBytes+len(message)), index)
	_, err := n.peer(id).asks.post(ctx, relayPath, append(body, message...))
	return err
}

func (n *Node) serveRelay(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err == nil {
		err = n.takeRelayed(r.Context(), body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (n *Node) takeRelayed(ctx context.Context, body []byte) error {
	if n.cfg.Relayed == nil || len(body) < indexBytes {
		return errors.New("this member cannot take the relayed message")
	}
	if err := n.fsm.awaitApplied(ctx, binary.BigEndian.Uint64(body)); err != nil {
		return err
	}
	return n.cfg.Relayed(body[indexBytes:])
}
