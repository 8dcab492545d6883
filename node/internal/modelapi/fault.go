package modelapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxComplaintBytes = 64 << 10

// Fault is an endpoint's failure to answer. Its message may repeat some of the request.
type Fault struct {
	Status  int // of HTTP, or as given inside a stream; 0 for none
	Message string

	after string // its Retry-After
	flag  string // as in Endpoint
}

// Broken is the fault of a connection. It leaves out the address, which agents are not told.
func Broken(what string, err error) *Fault {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New(lookup.Err)
	}
	return &Fault{Message: fmt.Sprintf("%s (%v)", what, err)}
}

func refusal(response *http.Response) *Fault {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxComplaintBytes)) // the status says enough
	f := Complaint(body)
	f.Status, f.after = response.StatusCode, response.Header.Get("Retry-After")
	return f
}

// Complaint reads an error as {"error":{"message":…}}, {"error":"…"}, {"message":…} or plain text.
func Complaint(body []byte) *Fault {
	var form struct {
		Error   json.RawMessage
		Message string
		Code    any // llama.cpp and vLLM give a status, and OpenAI a word
	}
	var text string
	switch _ = json.Unmarshal(body, &form); {
	case IsGiven(form.Error):
		return Complaint(form.Error)
	case form.Message != "":
		text = form.Message
	case json.Unmarshal(body, &text) != nil:
		text = string(body)
	}
	status, _ := form.Code.(float64)
	return &Fault{Status: int(status), Message: strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")}
}

// IsGiven reports whether a field of an answer is there, and not null.
func IsGiven(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

func (f *Fault) Error() string {
	text := fmt.Sprintf("%.1000s", cmp.Or(f.Message, "it gave no reason"))
	if f.Status != 0 {
		text = fmt.Sprintf("it answered %d: %s", f.Status, text)
	}
	switch {
	case f.Overflow():
	case f.Crowded():
		return text + "; its requests share one context, so raise llama-server's --ctx-size, or lower its --parallel"
	case f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden:
		return text + "; check its " + f.flag + "-key-file"
	case f.Status == http.StatusNotFound:
		return text + "; check the model's name, and that the URL ends in /v1"
	case f.Status/100 == 3:
		return text + "; a redirect is not followed, so give " + f.flag + " the final URL"
	}
	return text
}

var overflow = regexp.MustCompile(`(?i)context (length|size|window)`)

// Overflow reports whether the request did not fit the model's context.
func (f *Fault) Overflow() bool { return overflow.MatchString(f.Message) && !f.Crowded() }

// Crowded reports whether llama-server's requests together filled the context that they share. Each may fit by itself.
func (f *Fault) Crowded() bool {
	return f.Status >= 500 && strings.Contains(f.Message, "Context size has been exceeded")
}

// Passing reports whether another attempt may fare better.
func (f *Fault) Passing() bool {
	busy := f.Status == http.StatusRequestTimeout || f.Status == http.StatusTooManyRequests
	return !f.Overflow() && (f.Status == 0 || busy || f.Status >= 500)
}

// RetryAfter returns the pause that the endpoint asked for, if it did.
func (f *Fault) RetryAfter(otherwise time.Duration) time.Duration {
	if seconds, err := strconv.ParseUint(f.after, 10, 16); err == nil {
		return time.Duration(seconds) * time.Second
	}
	return otherwise
}
