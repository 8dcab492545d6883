package console

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
)

// notice says how a form fared.
type notice struct {
	Failed bool
	Text   string
	Secret string // shown this once
}

// act runs the operation that a form names. Besides its fields, the form has
// csrf, back, and done: what to say if it succeeds.
func (c *console) act(v *visit) {
	name, input := v.r.PathValue("operation"), object{}
	form := url.Values{}
	for field, values := range v.r.PostForm {
		if !slices.Contains([]string{"csrf", "back", "done"}, field) {
			for _, value := range values { // a browser sends each line break as CRLF
				form.Add(field, strings.ReplaceAll(value, "\r\n", "\n"))
			}
		}
	}
	if err := v.addForm(input, name, form); err != nil {
		v.fail(err)
		return
	}
	result, err := v.invoke(name, input, true)
	if err != nil {
		v.fail(err)
		return
	}

	n := &notice{Text: cmp.Or(v.r.PostForm.Get("done"), "Done.")}
	for _, f := range c.path.Member().Catalog.Row(name).Native.Output {
		if f.Secret {
			n.Secret = text(result[f.Name])
		} else if aside := text(result[f.Name]); aside != "" && (f.Name == "notice" || f.Name == "warning") {
			n.Text += " " + aside
		}
	}
	c.sessions.use(v.r, func(s *session, _ time.Duration) { s.notice = n })
	v.goBack()
}

// addForm gives each of a form's texts the type of its field. What does not fit
// stays text, for the operation to refuse. A list is parted by commas, and is
// the one thing that an empty text does not leave out.
func (v *visit) addForm(input object, operation string, form url.Values) error {
	types := map[string]op.FieldType{}
	if row := v.path.Member().Catalog.Row(operation); row != nil && row.Native != nil {
		for _, f := range row.Native.Input {
			types[f.Name] = f.Type
		}
	}
	for name, values := range form {
		value := values[len(values)-1] // the last, so that a checkbox can follow its default
		switch fieldType := types[name]; {
		case fieldType == op.TypeStrings && name == "subjects":
			subjects := []string{}
			for _, typed := range values {
				names, err := op.ParseSubjects(typed)
				if err != nil {
					return err
				}
				subjects = append(subjects, names...)
			}
			input[name] = subjects
		case fieldType == op.TypeStrings:
			input[name] = op.SplitList(strings.Join(values, ","))
		case value == "":
		case slices.Contains([]op.FieldType{op.TypeInteger, op.TypeNumber, op.TypeBoolean}, fieldType) && json.Valid([]byte(value)):
			input[name] = json.RawMessage(value)
		default:
			input[name] = value
		}
	}
	return nil
}

const maxLiveWait = 25 * time.Second // under what proxies commonly allow

// live answers when there is something new for a page to show, or says that there is not yet.
func (c *console) live(v *visit) {
	ctx, cancel := httpapi.Lasting(v.w, v.r)
	defer cancel()
	v.ctx = ctx
	events, err := v.Call("event.list", "after", v.Param("after"), "kinds", v.Param("kinds"), "limit", 1, "wait", min(maxLiveWait, v.left).Seconds())
	if err != nil {
		httpapi.Refuse(v.w, err)
		return
	}
	changed := len(objects(events["items"])) > 0 || events["reset"] == true
	body := op.Encode(object{"changed": changed, "next": events["next"]})
	httpapi.Send(v.w, http.StatusOK, "application/json", body)
}
