package node_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// A fixture's Raft configuration has fixed addresses, which tests that run at the same time cannot all listen on.
// So each cluster has ports of its own, and borrows the stored ones only until its members have told each other
// their new addresses. All these ports are below those that the system and other tests choose from.
const (
	// A block is four ports. Whoever listens on the first may use the next three, one for each member.
	blockSize   = 4
	storedBlock = 19380
	ownBlocks   = 100
)

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// listenOnBlock returns nil unless all the block's ports are free.
func listenOnBlock(t *testing.T, block int) (listeners []net.Listener) {
	for port := block; port < block+blockSize; port++ {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", loopback(port))
		if err != nil {
			closeListeners(listeners)
			return nil
		}
		listeners = append(listeners, listener)
	}
	return listeners
}

// closeListeners closes a block's first port last, since that reserves the others.
func closeListeners(listeners []net.Listener) {
	for i := len(listeners) - 1; i >= 0; i-- {
		_ = listeners[i].Close()
	}
}

// reserveBlock returns three addresses that are the test's until it ends.
func reserveBlock(t *testing.T) [3]string {
	for n := 1; n <= ownBlocks; n++ {
		block := storedBlock + n*blockSize
		if listeners := listenOnBlock(t, block); listeners != nil {
			t.Cleanup(func() { closeListeners(listeners[:1]) })
			closeListeners(listeners[1:])
			return [3]string{loopback(block + 1), loopback(block + 2), loopback(block + 3)}
		}
	}
	t.Fatalf("no block of ports above %d is free", storedBlock)
	return [3]string{}
}

// reserveRaftPorts gives the members addresses that stay theirs through restarts.
func (f *fixture) reserveRaftPorts() {
	addresses := reserveBlock(f.t)
	f.t.Cleanup(f.stop) // before the ports are given up
	for i := range f.configs {
		f.configs[i].RaftAddr = addresses[i]
	}
}

// borrowStoredAddresses forwards each member's stored address to its own, until release. Other tests wait meanwhile.
func (f *fixture) borrowStoredAddresses() (release func()) {
	listeners := listenOnBlock(f.t, storedBlock)
	for deadline := time.Now().Add(5 * fixturePatience); listeners == nil; listeners = listenOnBlock(f.t, storedBlock) {
		if time.Now().After(deadline) {
			f.t.Fatalf("another program has one of the ports from %d to %d", storedBlock, storedBlock+blockSize-1)
		}
		time.Sleep(20 * time.Millisecond)
	}
	for i, config := range f.configs {
		go forwardConnections(f.t.Context(), listeners[1+i], config.RaftAddr)
	}
	return func() { closeListeners(listeners) }
}

// forwardConnections ends when the listener is closed. The connections that it has accepted go on.
func forwardConnections(ctx context.Context, listener net.Listener, to string) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		member, err := new(net.Dialer).DialContext(ctx, "tcp", to)
		if err != nil {
			_ = caller.Close()
			continue
		}
		relay := func(to, from net.Conn) {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}
		go relay(caller, member)
		go relay(member, caller)
	}
}

// awaitIntroductions waits until no member needs a stored address any more.
func (f *fixture) awaitIntroductions() {
	for _, member := range f.members {
		nodetest.Eventually(f.t, member.Name()+" reaches the others", func() bool {
			var status struct{ Members []struct{ Reachable bool } }
			err := member.Call(f.t.Context(), f.Values["admin"], "cluster.status", nil, &status)
			reached := 0
			for _, other := range status.Members {
				if other.Reachable {
					reached++
				}
			}
			return err == nil && reached == len(f.members)
		})
	}
}
