//go:build unix

package resp

import (
	"net"
	"syscall"
)

// newImmediateWriter returns a function that writes what the socket takes without
// blocking, and says how much that was. It spares most replies a change of
// goroutine. It is nil under TLS, where a write cannot be left half done.
func newImmediateWriter(socket net.Conn) func([]byte) int {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	var (
		data    []byte
		written int
	)
	// Errors are left for the blocking write of the remainder to meet.
	once := func(fd uintptr) (done bool) {
		written, _ = syscall.Write(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(once)
		data = nil
		return max(written, 0)
	}
}
