//go:build !unix

package resp

import "net"

// newImmediateWriter is nil here, so the outbox's goroutine does all the writing.
func newImmediateWriter(net.Conn) func([]byte) int { return nil }
