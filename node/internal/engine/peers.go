package engine

import (
	"context"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
)

// peersWithin is how long a member that hangs can hold up a question to which no other has the answer.
const peersWithin = 2 * time.Second

// HasPeers implements op.Peers.
func (e *Engine) HasPeers() bool { return len(e.raft.Members()) > 1 }

// AskPeers implements op.Peers.
func (e *Engine) AskPeers(ctx context.Context, call op.Call) []byte {
	ctx, cancel := context.WithTimeout(ctx, peersWithin)
	defer cancel()
	question := codec.Encode(forwarded{Format: entryFormat, Here: true, Calls: []forwardedCall{forwardedOf(call)}})
	members := e.raft.Members()
	answers := make(chan []byte, len(members))
	for _, m := range members {
		go func() { answers <- e.askPeer(ctx, m.ID, question) }()
	}
	for range members {
		if answer := <-answers; answer != nil {
			return answer
		}
	}
	return nil
}

func (e *Engine) askPeer(ctx context.Context, id string, question []byte) []byte {
	if id == e.raft.ID() {
		return nil
	}
	var answer response
	data, err := e.raft.Ask(ctx, id, question)
	if err != nil || codec.Decode(data, &answer) != nil || len(answer.Results) != 1 || answer.Results[0].Err != nil {
		return nil
	}
	return answer.Results[0].Body
}
