package console

import (
	"maps"
	"strings"
	"sync"
	"text/template"

	"folkmoot/node/internal/op"
)

// notice says how a form fared.
type notice struct {
	Failed bool
	Text   string
	Secret string  // shown this once
	Typed  []entry // what the person entered, if it was not used
}

type entry struct{ Name, Value string }

// wordings has a template for each operation that a form calls. The layout escapes what they give.
var wordings = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(funcs).ParseFS(files, "pages/notices.txt"))
})

// noticeOf says what an operation did, going by its result.
func noticeOf(row *op.Row, input, result object) notice {
	data := object{"input": input}
	maps.Copy(data, result)
	var words strings.Builder
	n := notice{Text: "Done."}
	if wordings().ExecuteTemplate(&words, row.Name, data) == nil {
		n.Text = words.String()
	}
	for _, f := range row.Native.Output {
		switch value := text(result[f.Name]); {
		case f.Secret && value == "" && input["request_id"] != nil: // a repeated request's result has no secret
			n.Text += " Its " + f.Name + " went with an earlier answer, and is not kept. If you do not have it, make a new one."
		case f.Secret:
			n.Secret = value
		case value != "" && (f.Name == "notice" || f.Name == "warning"):
			n.Text += " " + value
		}
	}
	return n
}
