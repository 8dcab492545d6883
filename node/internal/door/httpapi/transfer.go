package httpapi

import (
	"context"
	"io"
	"net/http"

	"folkmoot/node/internal/op"
)

// maxDownloadInputBytes leaves room for an export's recipients, of which a post-quantum one takes 2 KiB.
const maxDownloadInputBytes = 64 << 10

// Producer writes a file for a caller, whom it takes along the path first.
type Producer func(ctx context.Context, who op.Principal, input []byte, w io.Writer) error

// Download serves a result that is too large for one answer. An error before its
// first byte is a refusal like any other. A later one breaks the connection.
func Download(path op.Path, produce Producer) http.Handler {
	return only(func(w http.ResponseWriter, r *http.Request) {
		input, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxDownloadInputBytes))
		if err != nil {
			refuseUnread(w, op.Invalid("the body did not arrive whole, or is larger than %d bytes", maxDownloadInputBytes))
			return
		}
		who, err := Caller(r, path, op.DoorHTTP)
		if err == nil {
			err = Stream(w, r, who, input, produce)
		}
		if err != nil {
			Refuse(w, err)
		}
	}, http.MethodPost)
}

// Stream answers with a Producer's file. It returns an error only if it has sent nothing.
func Stream(w http.ResponseWriter, r *http.Request, who op.Principal, input []byte, produce Producer) error {
	ctx, cancel := Lasting(w, r)
	defer cancel()
	body := &download{ctx: ctx, w: w}
	err := produce(ctx, who, input, body)
	if err != nil && body.started {
		panic(http.ErrAbortHandler)
	}
	return err
}

type download struct {
	ctx     context.Context
	w       http.ResponseWriter
	started bool
}

// Write fails if the client has gone or does not read, or the door is closing.
func (d *download) Write(p []byte) (int, error) {
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	if !d.started {
		d.w.Header().Set("Content-Type", "application/octet-stream")
		d.started = true
	}
	AllowTimeFor(d.w, len(p))
	return d.w.Write(p)
}

// Consumer takes a body for a caller along the path, and returns a JSON result. It bounds what it reads.
type Consumer func(ctx context.Context, who op.Principal, body io.Reader) ([]byte, error)

// Upload serves a request whose body is not one operation's input.
func Upload(path op.Path, consume Consumer) http.Handler {
	return only(func(w http.ResponseWriter, r *http.Request) {
		who, err := Caller(r, path, op.DoorHTTP)
		var result []byte
		if err == nil {
			result, err = consume(r.Context(), who, r.Body)
		}
		if err != nil {
			refuseUnread(w, err)
			return
		}
		Send(w, http.StatusOK, jsonType, result)
	}, http.MethodPost)
}
