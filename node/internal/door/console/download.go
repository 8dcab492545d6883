package console

import (
	"mime"
	"net/http"
	"strings"
	"unicode"

	"folkmoot/node/internal/door/httpapi"
	"folkmoot/node/internal/op"
)

// exportSubject sends one person's export, by the same steps as POST /v1/export.
func (c *console) exportSubject(v *visit) {
	form, input := v.entered(), object{}
	if strings.TrimSpace(form.Get("recipients")) == "" {
		form.Del("recipients")
	}
	err := v.addForm(input, "export.take", form)
	if err == nil {
		subject := form.Get("subject")
		input["subject"] = subject // even if it is empty, since an export with no selector has everything
		name := "export-" + fileName(subject) + ".jsonl"
		if form.Has("recipients") {
			name += ".age"
		}
		offerAs(v.w, name)
		err = httpapi.Stream(v.w, v.r, v.who, op.Encode(input), c.export)
	}
	if err != nil {
		v.w.Header().Del("Content-Disposition")
		v.showForm(failureOf(err))
	}
}

// sendReceipt sends what `folkmoot erase status --json` prints, once that has a receipt.
func (c *console) sendReceipt(v *visit) {
	status, err := v.Call("erase.status", "id", v.Param("id"))
	if err == nil && status["receipt"] == nil {
		err = op.Conflict("%s has no receipt until every member has destroyed the old bytes", status["id"])
	}
	if err != nil {
		v.fail(err)
		return
	}
	offerAs(v.w, fileName(text(status["id"]))+"-receipt.json")
	httpapi.Send(v.w, http.StatusOK, "application/json", op.Encode(status))
}

func offerAs(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// fileName keeps a text's first letters, digits and hyphens, so that it can give a file no other folder or type.
func fileName(text string) string {
	const most = 48 // of four bytes each, which any file system takes
	kept := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, text))
	return string(kept[:min(len(kept), most)])
}
