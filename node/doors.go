package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/datadir"
	"folkmoot/node/internal/door/console"
	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/door/mcp"
	"folkmoot/node/internal/door/ninep"
	"folkmoot/node/internal/door/resp"
	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/redis/pubsub"
)

// drainFor is how long calls that are running get to answer when the member stops.
const drainFor = 5 * time.Second

type doors struct {
	redis, http, nineP net.Listener         // nil when off
	certificate        *cluster.Certificate // nil without TLS
}

func (n *Node) listen(context.Context) (err error) {
	if cfg := n.cfg; cfg.TLSCert != "" {
		if n.doors.certificate, err = cluster.CertificateFromFiles(cfg.TLSCert, cfg.TLSKey, cfg.Logger); err != nil {
			return fmt.Errorf("cannot use --tls-cert and --tls-key: %w; give a certificate and its key as PEM files", err)
		}
	}
	if n.doors.redis, err = n.listenAt(n.cfg.RedisAddr, "--redis-addr"); err == nil {
		n.doors.http, err = n.listenAt(n.cfg.HTTPAddr, "--http-addr")
	}
	if err == nil {
		n.doors.nineP, err = n.listenAt(n.cfg.NinePAddr, "--9p-addr")
	}
	return err
}

// stopListening refuses clients, who would otherwise wait for doors that are not about to open.
func (d *doors) stopListening() {
	for _, l := range []net.Listener{d.redis, d.http, d.nineP} {
		if l != nil {
			_ = l.Close() // it may be closed already
		}
	}
}

func (n *Node) listenAt(addr, flag string) (net.Listener, error) {
	if addr == "" {
		return nil, nil
	}
	at, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; write it as HOST:PORT", flag, err)
	}
	if !at.IP.IsLoopback() && n.cfg.TLSCert == "" && len(n.cfg.TLSNames) == 0 && !n.cfg.InsecurePlaintext {
		return nil, fmt.Errorf("%s %s can be reached from other machines, so it needs TLS; give --tls-name HOST, or --tls-cert and --tls-key, or accept the risk with --insecure-plaintext", flag, addr)
	}
	l, err := net.ListenTCP("tcp", at)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%w); stop what is using it, or choose another address with %s", addr, errors.Unwrap(err), flag)
	}
	n.onClose(func() error { _ = l.Close(); return nil }) // its door has usually closed it
	return l, nil
}

func (n *Node) openDoors(context.Context) error {
	d, raft := &n.doors, n.engine.Raft()
	if len(n.cfg.TLSNames) > 0 {
		names := slices.Concat(n.cfg.TLSNames, []string{"localhost", "127.0.0.1", "::1"})
		certificate, err := cluster.IssuedCertificate(raft, names, n.cfg.Clock.Elapsed, n.cfg.Logger)
		if err != nil {
			return fmt.Errorf("--tls-name: %w", err)
		}
		d.certificate = certificate
	}
	hosts := n.cfg.HTTPHosts
	if host, _, _ := net.SplitHostPort(n.cfg.HTTPAddr); host != "" && net.ParseIP(host) == nil {
		hosts = append(slices.Clip(hosts), host)
	}
	// The command line finds its own machine's node by these.
	if err := errors.Join(n.dir.Write(datadir.URLFile, fmt.Appendln(nil, n.URL())), n.publishAuthority()); err != nil {
		return err
	}

	share.MemoryOf(n.engine.Member()).SetLimit(n.cfg.ClientMemory)
	stopBroker := pubsub.Start(n.engine)
	n.onClose(func() error { stopBroker(); return nil })

	tree := ninep.New(n.engine, n.cfg.Clock.Now, n.cfg.Clock.Elapsed)
	open := []func(context.Context) error{tree.Close}
	if d.nineP != nil {
		tree.Listen(d.secure(d.nineP, n.cfg.Logger))
	}
	if d.redis != nil {
		open = append(open, resp.Serve(d.secure(d.redis, n.cfg.Logger), n.engine, n.cfg.Logger).CloseIdle(n.cfg.Clock.Elapsed).Close)
	}
	if d.http != nil {
		if n.sso != nil {
			n.sso.Attach(n.engine)
		}
		exports := export.NewService(n.engine)
		mounts := console.Routes(n.engine, n.cfg.Clock.Elapsed, exports.Download)
		mounts["GET /metrics"] = n.metrics
		agents := mcp.New(n.engine, n.cfg.Clock)
		mounts["/mcp"], mounts["/9p"] = agents, tree
		mounts["/v1/backup"] = httpapi.Download(n.engine, n.backups.Download)
		mounts["/v1/export"], mounts["/v1/import"] = httpapi.Download(n.engine, exports.Download), httpapi.Upload(n.engine, exports.Upload)
		n.onClose(agents.Close)
		web := httpapi.Serve(d.secure(d.http, n.cfg.Logger), n.engine, httpapi.Options{
			Hosts: hosts, CertifiedHosts: d.certifiedHosts, Mounts: mounts, Landing: console.CallbackPath, Log: n.cfg.Logger,
		})
		n.metrics.WatchHTTP(web)
		open = append(open, func(ctx context.Context) error {
			agents.ExtendLeases()
			return web.Close(ctx)
		})
	}
	n.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), drainFor)
		defer cancel()
		var closing errgroup.Group
		for _, closeDoor := range open {
			closing.Go(func() error { return closeDoor(ctx) })
		}
		if err := closing.Wait(); !errors.Is(err, context.DeadlineExceeded) { // a slow client is no fault of the member's
			return err
		}
		return nil
	})
	return nil
}

func (d *doors) secure(l net.Listener, log *slog.Logger) net.Listener {
	if d.certificate == nil {
		return l
	}
	return tls.NewListener(watchPlaintext(l, log), &tls.Config{GetCertificate: d.certificate.Get, MinVersion: tls.VersionTLS12})
}

// RedisAddr returns the address of the Redis door, or "" if it is off.
func (n *Node) RedisAddr() string { return dialable(n.doors.redis) }

// NinePAddr returns the address of the 9P door, or "" if it is off.
func (n *Node) NinePAddr() string { return dialable(n.doors.nineP) }

// advertisedRedisAddr is where Sentinel answers send clients, or "" if the door is off.
func (n *Node) advertisedRedisAddr() string {
	if n.doors.redis == nil || n.cfg.RedisAdvertise != "" {
		return n.cfg.RedisAdvertise
	}
	at := n.doors.redis.Addr().(*net.TCPAddr)
	host, _, _ := net.SplitHostPort(n.cfg.RedisAddr) // a name stays one, to match a certificate
	if at.IP.IsUnspecified() {
		host, _, _ = net.SplitHostPort(n.engine.Raft().Addr())
	}
	return net.JoinHostPort(host, strconv.Itoa(at.Port))
}

// URL returns the base URL of the HTTP door, or "" if it is off.
func (n *Node) URL() string {
	switch {
	case n.doors.http == nil:
		return ""
	case n.doors.certificate != nil:
		return "https://" + dialable(n.doors.http)
	}
	return "http://" + dialable(n.doors.http)
}

// dialable gives loopback for a listener on every address.
func dialable(l net.Listener) string {
	if l == nil {
		return ""
	}
	if at := l.Addr().(*net.TCPAddr); at.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(at.Port))
	}
	return l.Addr().String()
}
