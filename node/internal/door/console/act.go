package console

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
)

// A form has these fields for the console itself. It also has was.NAME for each field that was drawn with a value.
var consoleFields = []string{"csrf", "back", "next", "nonce", "confirm", "renew"}

const (
	wasPrefix = "was."
	// maxSends bounds how often a write is sent whose answer was lost with its leader.
	maxSends = 3
)

// act runs the operation that a form names, once the person has answered the question of its button, if that has one.
func (c *console) act(v *visit) {
	switch form := v.r.PostForm; {
	case form.Has("renew"):
		v.showForm(notice{Text: "The form is now for what the page shows. Nothing was done yet."}, http.StatusOK)
	case form.Get("confirm") != "":
		v.draw(confirmPage, http.StatusOK)
	case form.Has("confirm"): // the answer was no
		v.showForm(notice{Text: "Nothing was done."}, http.StatusOK)
	default:
		c.run(v)
	}
}

func (c *console) run(v *visit) {
	name, input := v.r.PathValue("operation"), object{}
	err := v.addForm(input, name, v.entered())
	var result object
	if err == nil {
		result, err = v.submit(name, input)
	}
	if err != nil {
		v.showForm(failureOf(err))
		return
	}
	n := noticeOf(c.path.Member().Catalog.Row(name), input, result)
	c.sessions.use(v.r, func(s *session, _ time.Duration) {
		// No page may have shown the last secret yet, as after a double click.
		s.notices = append(slices.DeleteFunc(s.notices, func(old notice) bool { return old.Secret == "" }), n)
	})
	// A form that makes something may lead to its page.
	v.r.PostForm.Set("next", strings.ReplaceAll(v.r.PostForm.Get("next"), "{id}", escapePath(result["id"])))
	v.goBack()
}

// entered returns the fields that are for the operation: those of the form and of its button's query, less any left as it was drawn.
func (v *visit) entered() url.Values {
	form := url.Values{}
	for field, values := range v.r.Form {
		if slices.Contains(consoleFields, field) || strings.HasPrefix(field, wasPrefix) || slices.Equal(values, v.r.Form[wasPrefix+field]) {
			continue
		}
		for _, value := range values { // a browser sends each line break as CRLF
			form.Add(field, strings.ReplaceAll(value, "\r\n", "\n"))
		}
	}
	return form
}

// submit runs a form's operation. The same input from the same drawing of a form is applied once, however often it is sent.
func (v *visit) submit(name string, input object) (result object, err error) {
	nonce := v.r.PostForm.Get("nonce")
	if row := v.path.Member().Catalog.Row(name); row == nil || !row.Writes || nonce == "" {
		return v.invoke(name, input, true)
	}
	input["request_id"] = fmt.Sprintf("%x", sha256.Sum256(op.Encode([]any{nonce, name, input})))
	var lost error
	for range maxSends {
		if result, err = v.invoke(name, input, true); op.KindOf(err) != op.KindUnknown {
			break
		}
		lost = err
	}
	if lost != nil && op.KindOf(err).Undecided() { // an earlier send may have been applied
		return nil, op.Unknown("the leader was lost, so this may or may not have been done; send the form again, and it is done only once")
	}
	return result, err
}

// Posted returns the form's fields, for the page that asks whether to go on.
func (v *visit) Posted() url.Values { return v.r.PostForm }

// Action returns where the form was sent.
func (v *visit) Action() string { return v.r.URL.RequestURI() }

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
