package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"folkmoot/node/internal/op"
)

const (
	streamType     = "text/event-stream"
	heartbeatEvery = 15 * time.Second
	streamPageSize = op.MaxListItems
	// streamPause lets events gather, since each call that delivers some is a record in the audit trail.
	streamPause = 100 * time.Millisecond
)

// eventQuery is the input of event.list.
type eventQuery struct {
	After string   `json:"after"`
	Kinds []string `json:"kinds"`
	Wait  float64  `json:"wait"`
	Limit int      `json:"limit"`
}

// eventPage is its result, or its error.
type eventPage struct {
	Items []struct {
		ID   string `json:"id"`
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"items"`
	Next  string `json:"next"`
	Reset bool   `json:"reset"`
	err   error
}

func parseEventQuery(r *http.Request) (eventQuery, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return eventQuery{}, op.Invalid("the query string is malformed; write it as ?kinds=task,doc&after=CURSOR")
	}
	// A client that reconnects keeps its URL, so the header is the later of the two.
	q := eventQuery{After: cmp.Or(r.Header.Get("Last-Event-ID"), values.Get("after")), Limit: streamPageSize}
	for name, given := range values {
		switch {
		case name == "kinds":
			q.Kinds = strings.FieldsFunc(strings.Join(given, ","), func(c rune) bool { return c == ',' })
		case name != "after":
			return q, op.Invalid("unknown parameter %.80q; the stream takes kinds and after, and the token in the Authorization header", name)
		case len(given) > 1:
			return q, op.Invalid("after appears twice; keep one")
		}
	}
	return q, nil
}

// stream is one client's calls to event.list.
type stream struct {
	caller op.Client
	query  eventQuery
}

// next returns the following page. The first call does not wait, so that a refusal can be the response's status.
func (st *stream) next(ctx context.Context) (page eventPage) {
	page.err = st.caller.Call(ctx, "event.list", st.query, &page)
	st.query.After, st.query.Wait = page.Next, op.MaxWait.Seconds()
	return page
}

// events serves event.list as server-sent events.
func (s *Server) events(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := Lasting(w, r)
	defer cancel()
	query, err := parseEventQuery(r)
	st := &stream{op.Client{Path: s.path}, query}
	if err == nil {
		st.caller.Who, err = Caller(r, s.path, op.DoorHTTP)
	}
	if err != nil {
		Refuse(w, err)
		return
	}
	page := st.next(ctx)
	if page.err != nil {
		Refuse(w, page.err)
		return
	}
	w.Header().Set("Content-Type", streamType)
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	// ready gives a client a cursor to resume from, even if nothing ever changes.
	text := page.frames() + frame("ready", page.Next, op.None{})

	pages := make(chan eventPage, 1)
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for asking := false; flush(w, text) == nil && page.err == nil; {
		if !asking {
			go st.nextAfterPause(ctx, len(page.Items) < streamPageSize, pages)
		}
		select {
		case page = <-pages:
			text, asking = page.frames(), false
		case <-heartbeat.C:
			text, asking = ": alive\n\n", true
		}
	}
}

func (st *stream) nextAfterPause(ctx context.Context, caughtUp bool, pages chan<- eventPage) {
	if caughtUp {
		time.Sleep(streamPause)
	}
	if ctx.Err() != nil { // a call that finds events at once would not notice
		pages <- eventPage{err: op.Unavailable("the member is stopping; resume on another, or on this one later")}
		return
	}
	pages <- st.next(ctx)
}

func (p eventPage) frames() string {
	if p.err != nil {
		return frame("end", "", map[string]*op.Error{"error": op.AsError(p.err)})
	}
	if p.Reset {
		return frame("reset", p.Next, op.None{})
	}
	var text strings.Builder
	for _, e := range p.Items {
		text.WriteString(frame("change", e.ID, e))
	}
	return text.String()
}

// frame writes one event. JSON has no line break, so no name can start another.
func frame(event, id string, data any) string {
	if id != "" {
		id = "id: " + id + "\n"
	}
	line, _ := json.Marshal(data) // strings cannot fail
	return fmt.Sprintf("event: %s\n%sdata: %s\n\n", event, id, line)
}

// flush fails if the client has gone, or does not read.
func flush(w http.ResponseWriter, text string) error {
	AllowTimeFor(w, len(text)) // the next heartbeat moves it in time
	if _, err := io.WriteString(w, text); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
