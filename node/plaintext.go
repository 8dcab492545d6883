package node

import (
	"log/slog"
	"net"
	"time"

	"golang.org/x/time/rate"
)

// tlsHandshakeRecord is the first byte that a client of TLS sends.
const tlsHandshakeRecord = 22

// plaintextWatch is the listener beneath a TLS door. It logs a client that does not
// speak TLS, since some clients hide the failure. What they sent may hold a token, and is not logged.
type plaintextWatch struct {
	net.Listener
	log     *slog.Logger
	warning rate.Sometimes
}

func watchPlaintext(l net.Listener, log *slog.Logger) net.Listener {
	return &plaintextWatch{Listener: l, log: log, warning: rate.Sometimes{Interval: time.Minute}}
}

func (w *plaintextWatch) Accept() (net.Conn, error) {
	socket, err := w.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: socket, watch: w}, nil
}

type watchedConn struct {
	net.Conn
	watch *plaintextWatch // nil once the first byte has been seen
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if w := c.watch; w != nil && n > 0 {
		if c.watch = nil; p[0] != tlsHandshakeRecord {
			w.warning.Do(func() {
				w.log.Warn("a client sent plaintext to a port that needs TLS; give it a rediss:// or https:// URL, and rotate any token that it sent",
					"port", w.Addr().String(), "from", c.RemoteAddr().String())
			})
		}
	}
	return n, err
}
