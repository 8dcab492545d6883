package httpapi

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"folkmoot/node/internal/op"
)

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"
)

// AllowTimeFor gives the client until a deadline to take that many more bytes.
func AllowTimeFor(w http.ResponseWriter, bytes int) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime(bytes)))
}

// Send answers, and ends the body with a newline, for those who read it in a terminal. A
// failed write means that the client has gone, so there is nobody to tell.
func Send(w http.ResponseWriter, status int, contentType string, body []byte) {
	AllowTimeFor(w, len(body))
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_, _ = w.Write([]byte{'\n'})
}

func sendError(w http.ResponseWriter, status int, e *op.Error) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="folkmoot"`)
	}
	body, _ := json.Marshal(map[string]*op.Error{"error": e}) // two strings cannot fail
	Send(w, status, jsonType, body)
}

// Refuse answers with an error, as JSON.
func Refuse(w http.ResponseWriter, err error) {
	e := op.AsError(err)
	sendError(w, e.Kind.Info().HTTPStatus, e)
}

// refuseUnread answers without waiting for the rest of the body, and hangs up.
func refuseUnread(w http.ResponseWriter, err error) {
	w.Header().Set("Connection", "close")
	Refuse(w, err)
}
