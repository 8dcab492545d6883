package httpapi

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// guard stands before every route. A loopback caller may need no token, so a
// web page in the user's browser must get nothing here.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case !s.answersTo(r):
			refuseUnread(w, op.Denied("this node does not answer to the host %.260q; if that is its name, start it with --http-host", r.Host))
		case isFromAnotherOrigin(r) && !s.isLanding(r):
			refuseUnread(w, op.Denied("this node takes no requests from web pages of another origin"))
		case !s.claimSeat(r):
			refuseUnread(w, op.Unavailable("this node has its limit of %d HTTP connections; retry, or raise --max-connections", s.listener.limit))
		default:
			s.counted(next, w, r)
		}
	})
}

// answersTo defeats DNS rebinding. It ignores the port, which a tunnel changes.
func (s *Server) answersTo(r *http.Request) bool {
	name := hostName(r.Host)
	// HTTP/1.0 health checkers send no Host. A browser always does.
	if r.Host == "" || name == "localhost" || slices.Contains(s.hosts, name) {
		return true
	}
	ip, err := netip.ParseAddr(name)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	if err == nil && (ip.Unmap().IsLoopback() || plainIP(ip) == ipOf(local.String())) {
		return true
	}
	return s.certifiedHosts != nil && slices.ContainsFunc(s.certifiedHosts(), func(host string) bool { return hostName(host) == name })
}

func hostName(hostPort string) string {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func ipOf(hostPort string) netip.Addr {
	address, _ := netip.ParseAddrPort(hostPort)
	return plainIP(address.Addr())
}

func plainIP(ip netip.Addr) netip.Addr { return ip.Unmap().WithZone("") }

// isLanding reports whether a browser's whole window is sent to Options.Landing, and not a frame, an image or a script.
func (s *Server) isLanding(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == s.landing && r.Header.Get("Sec-Fetch-Dest") == "document"
}

func isFromAnotherOrigin(r *http.Request) bool {
	for _, site := range r.Header.Values("Sec-Fetch-Site") {
		if site != "same-origin" && site != "none" {
			return true
		}
	}
	for _, origin := range r.Header.Values("Origin") {
		// A plaintext request may have come from an https page through a proxy, but not the reverse.
		own := strings.EqualFold(origin, "https://"+r.Host) || r.TLS == nil && strings.EqualFold(origin, "http://"+r.Host)
		if !own {
			return true
		}
	}
	return false
}
