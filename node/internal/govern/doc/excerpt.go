package doc

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// excerpt is one person's own lines of a document that is also about others, for that person's export.
type excerpt struct {
	// Path is left out if the document was begun about someone else, whom it may then name.
	Path    string        `json:"path,omitempty"`
	Lines   []excerptLine `json:"lines"`             // of the current text, in order
	Earlier []excerptLine `json:"earlier,omitempty"` // that only older versions have
	// Withheld counts the lines about the subject that may be another's too.
	Withheld int `json:"withheld,omitempty"`
}

// excerptLine is a line, and the version that first had it.
type excerptLine struct {
	Text      string    `json:"text"`
	Version   int       `json:"version"`
	UpdatedAt time.Time `json:"updated_at"`
	UpdatedBy string    `json:"updated_by"`
}

// A subject's excerpts are the pieces of one record, under the subject's name. They are no document, so an import stores none.
func init() {
	table.AddExporter(&table.Exporter{
		Table: "doc.excerpt",
		Export: table.Export{Excerpts: true, Lapses: true, Named: func(l op.Label) (string, bool) {
			return l.Name(), l.IsSubject()
		}},
		Keys: func(*op.Tx) iter.Seq[string] { return slices.Values([]string{}) },
		Read: excerptsOf,
		Inspect: func(*op.Tx, string, json.RawMessage) (table.Match, []op.Label, error) {
			return table.Free, nil, nil
		},
	})
}

func excerptsOf(tx *op.Tx, subject string) iter.Seq[table.Item] {
	own := op.Selection{op.SubjectLabel(subject)}
	return func(yield func(table.Item) bool) {
		for ref := range table.Labelled(tx, own[0]) {
			if ref != heads.Ref(ref.Key) {
				continue
			}
			x, found := excerptOf(tx, ref.Key, own)
			if found && !yield(table.Item{Value: op.Encode(x), Labels: own}) {
				return
			}
		}
	}
}

// excerptOf reports false if the export has the whole document, or no line is the subject's.
func excerptOf(tx *op.Tx, path string, own op.Selection) (x excerpt, found bool) {
	h, _ := heads.GetUnchecked(tx, path)
	t, _ := traces.Get(tx, path)
	if len(h.Without(own).Subjects) == 0 {
		return x, false
	}
	if first, _ := entries.GetUnchecked(tx, versionKey(path, 1)); len(first.Own.Without(own).Subjects) == 0 {
		x.Path = path
	}
	// A line that took the place of other text may carry on what that said.
	about, alone := make([]bool, len(t.Marks)), make([]bool, len(t.Marks))
	for i, m := range t.Marks {
		subjects := t.subjectsOf(m)
		about[i] = own.Covers(subjects.With()...)
		alone[i] = about[i] && len(subjects.Without(own).Subjects) == 0 && !m.Replaces
	}

	var written []excerptLine
	places, withheld := map[string]int{}, map[string]bool{} // by text
	w := walk{tx: tx, path: path}
	for w.version < t.Version {
		w.next()
		for text, mark := range w.changed() {
			switch _, known := places[text]; {
			case !about[mark] || isBlank(text):
			case !alone[mark]:
				withheld[text] = true
			case !known:
				e, _ := entries.GetUnchecked(tx, versionKey(path, w.version))
				places[text], written = len(written), append(written, excerptLine{text, w.version, e.UpdatedAt, e.UpdatedBy})
			}
		}
	}
	current := map[string]bool{}
	x.Lines, x.Withheld = []excerptLine{}, len(withheld)
	for i, text := range strings.Split(string(w.text), "\n") {
		if place, known := places[text]; known && alone[w.marks[i]] {
			x.Lines, current[text] = append(x.Lines, written[place]), true
		}
	}
	x.Earlier = slices.DeleteFunc(written, func(l excerptLine) bool { return current[l.Text] })
	return x, len(places) > 0
}
