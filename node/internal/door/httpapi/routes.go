package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/op"
)

// UnknownPage is the pattern of the mount that answers a browser at a path which nothing else has. Other clients get JSON.
const UnknownPage = "/"

func (s *Server) routes(mounts map[string]http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/v1/{operation}", only(s.operation, http.MethodPost))
	mux.Handle("/v1/events", only(s.events, http.MethodGet))
	mux.Handle("/openapi.json", only(s.openAPI(), http.MethodGet, http.MethodHead))
	mux.Handle("/healthz", only(healthy, http.MethodGet, http.MethodHead))
	mux.Handle("/readyz", only(s.ready, http.MethodGet, http.MethodHead))
	for pattern, door := range mounts {
		if pattern != UnknownPage {
			mux.Handle(pattern, door)
		}
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if page := mounts[UnknownPage]; page != nil && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") {
			page.ServeHTTP(w, r)
			return
		}
		Refuse(w, op.NotFound("there is nothing at %.80q; the console is at /, and operations are at POST /v1/OPERATION, such as /v1/whoami", r.URL.Path))
	})
	return mux
}

// only stands in for ServeMux's own check of the method, whose refusal is not JSON.
func only(handler http.HandlerFunc, methods ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains(methods, r.Method) {
			handler(w, r)
			return
		}
		w.Header().Set("Allow", strings.Join(methods, ", "))
		sendError(w, http.StatusMethodNotAllowed, op.Invalid("use %s here, not %.20s", methods[0], r.Method))
	})
}

func (s *Server) operation(w http.ResponseWriter, r *http.Request) {
	member, name := s.path.Member(), r.PathValue("operation")
	who, err := Caller(r, s.path, op.DoorHTTP)
	if err != nil {
		Refuse(w, err)
		return
	}
	if r.URL.RawQuery != "" {
		Refuse(w, op.Invalid("an operation takes no query string; send its fields as a JSON object in the body"))
		return
	}
	input, err := readInput(w, r, member.Limits)
	if err != nil {
		refuseUnread(w, err)
		return
	}

	call, err := member.Catalog.NativeCall(name, input)
	if err != nil {
		Refuse(w, err)
		return
	}

	ctx, cancel := Lasting(w, r)
	defer cancel()
	if !call.Row.Waits {
		ctx = r.Context() // it ends by itself, and may answer while the door closes
	}
	result, err := op.DoOne(ctx, s.path, who, call)
	if err != nil {
		Refuse(w, err)
		return
	}
	Send(w, http.StatusOK, jsonType, result)
}

func readInput(w http.ResponseWriter, r *http.Request, limits op.Limits) ([]byte, error) {
	limit := int64(limits.InputBytes())
	if r.ContentLength > limit {
		return nil, limits.InputTooLarge()
	}
	input, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, limits.InputTooLarge()
	}
	if errors.Is(err, share.ErrMemory) {
		return nil, err
	}
	if err != nil {
		return nil, op.Invalid("the body did not arrive whole (%v); nothing was run, so send it again", err)
	}
	return input, nil
}

func healthy(w http.ResponseWriter, _ *http.Request) {
	Send(w, http.StatusOK, textType, []byte("ok"))
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	if err := s.path.Ready(ctx); err != nil {
		Refuse(w, op.Unavailable("%v", err))
		return
	}
	Send(w, http.StatusOK, textType, []byte("ready"))
}

// Lasting lifts the deadline of a request that may wait, and returns a context
// that ends when the client goes or the door starts to close.
func Lasting(w http.ResponseWriter, r *http.Request) (context.Context, context.CancelFunc) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // once passed, it could not be moved
	ctx, cancel := context.WithCancel(r.Context())
	stop := context.AfterFunc(r.Context().Value(closingKey{}).(context.Context), cancel)
	return ctx, func() { stop(); cancel() }
}
