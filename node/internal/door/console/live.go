package console

import (
	"net/http"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
)

const (
	maxLiveWait = 25 * time.Second // under what proxies commonly allow
	// rightsInterval is how often the sign-in of one who may read no events, such as an auditor, is checked.
	rightsInterval = 2 * time.Second
)

// live answers when there is something new for a page to show, or says that there is not yet. It refuses one who is
// no longer signed in. For a page that stands still, only a change to the person's own identity is new.
func (c *console) live(v *visit) {
	ctx, cancel := httpapi.Lasting(v.w, v.r)
	defer cancel()
	v.ctx = ctx
	changed, next, err := v.awaitNews()
	if err != nil {
		httpapi.Refuse(v.w, err)
		return
	}
	httpapi.Send(v.w, http.StatusOK, "application/json", op.Encode(object{"changed": changed, "next": next}))
}

func (v *visit) awaitNews() (changed bool, next string, err error) {
	if v.Param("after") == "" { // the page got no cursor
		select {
		case <-time.After(rightsInterval):
		case <-v.ctx.Done():
		}
		v.Me, err = v.Call("whoami")
		return v.May("event.list"), "", err
	}
	kinds, limit, wanted := v.Param("kinds"), 1, []any{}
	if v.Param("still") == "true" {
		kinds, limit, wanted = "identity", 1000, []any{"name", v.who.Name}
	}
	events, err := v.Call("event.list", "after", v.Param("after"), "kinds", kinds, "limit", limit, "wait", min(maxLiveWait, v.left).Seconds())
	return where(events["items"], wanted...) != nil || events["reset"] == true, text(events["next"]), err
}
