package menu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"folkmoot/node/internal/op"
)

const (
	inbox   = "mail.inbox"
	signals = "signal.receive"

	maxBookmarks = 100
)

// Bookmarks are how far one model has read in its mail and signals. Reading removes neither, and a model
// seldom passes a cursor on. So without them, each wait would end at once with what the model has already seen.
type Bookmarks struct {
	mu    sync.Mutex
	marks map[listing]string // the cursor after the last that was shown
}

// listing is an operation, with the filters of one call.
type listing struct{ operation, kind, session string }

// reading is the input of either operation.
type reading struct {
	Type, Session, State, After string
	Newest                      bool
	Wait                        *op.Patience
}

// readingOf reports false for a call that does not read forward through mail or signals.
func readingOf(operation string, input []byte) (r reading, _ listing, ok bool) {
	if operation != inbox && operation != signals || len(input) > 0 && json.Unmarshal(input, &r) != nil {
		return r, listing{}, false
	}
	return r, listing{operation, r.Type, r.Session}, !r.Newest && (r.State == "" || r.State == "open")
}

// Resume returns the input of a call that waits, and names no place of its own, with the place that the model has reached.
func (b *Bookmarks) Resume(operation string, input []byte) []byte {
	r, list, ok := readingOf(operation, input)
	if !ok || r.Wait == nil || *r.Wait == 0 || r.After != "" {
		return input
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	mark := later(b.marks[list], b.marks[listing{operation: operation}])
	if mark == "" {
		return input
	}
	input = op.RewriteFields(input, func(name string, value []byte) []byte {
		if name == "after" { // empty or null
			return nil
		}
		return value
	})
	return withField(input, "after", mark)
}

// Note takes a result that the model has been given.
func (b *Bookmarks) Note(operation string, input, result []byte) {
	var page op.List[struct{ ID string }]
	_, list, ok := readingOf(operation, input)
	if !ok || json.Unmarshal(result, &page) != nil || len(page.Items) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, known := b.marks[list]; b.marks == nil || !known && len(b.marks) == maxBookmarks {
		b.marks = map[listing]string{} // at worst, the model is shown something twice
	}
	b.marks[list] = later(b.marks[list], page.Items[len(page.Items)-1].ID)
}

// MentionMail adds unread_mail to a result, if any of the open mail, given by id, is yet to be shown.
// It is a field, and not a text beside the result, because some hosts pass on only the structure.
func (b *Bookmarks) MentionMail(result []byte, open []string) []byte {
	b.mu.Lock()
	mark := b.marks[listing{operation: inbox}]
	b.mu.Unlock()
	unread := slices.DeleteFunc(slices.Clone(open), func(id string) bool { return later(mark, id) == mark })
	if len(unread) == 0 {
		return result
	}
	return withField(result, "unread_mail", len(unread))
}

// later returns the later of two serial ids of one kind. Either may be empty.
func later(a, b string) string {
	if cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) >= 0 {
		return a
	}
	return b
}

// withField returns a JSON object with one more field, at its start. Any other value comes back as it is.
func withField(object []byte, name string, value any) []byte {
	switch {
	case len(object) < 2 || object[0] != '{':
		return object
	case object[1] == '}':
		return fmt.Appendf(nil, "{%q:%s}", name, op.Encode(value))
	}
	return fmt.Appendf(nil, "{%q:%s,%s", name, op.Encode(value), object[1:])
}
