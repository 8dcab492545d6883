package contract

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// These bound a search for rules that match nothing.
const (
	maxDocumentsSearched = 100_000
	maxOutlinesSearched  = 200
	maxMatching          = 100_000_000 // in products of the sizes of a glob and a name
)

// Inventory is what exists now.
type Inventory struct {
	// Names yields the names of a kind that start with the prefix. For documents, that is empty.
	Names func(kind Kind, prefix string) iter.Seq[string]
	// Headings returns those of a document, or false if it cannot afford to.
	Headings func(path string) ([]string, bool)
}

// Unmatched returns a line for each rule that matches nothing in the inventory, which is often a typing error.
// If a bound on the work is reached, the rules that are still in doubt are left out, and the list is incomplete.
func (c *Contract) Unmatched(inventory Inventory) (lines []string, complete bool) {
	s := &search{Inventory: inventory, outlines: map[string][]title{}}
	rules := c.rules()
	slices.SortStableFunc(rules, func(a, b *rule) int { return a.line - b.line })
	lines, complete = []string{}, true
	lacks, seen := map[string]string{}, map[string]bool{}
	for _, r := range rules {
		text := r.String()
		if _, searched := lacks[text]; !searched {
			s.doubtful = false
			if lacks[text] = s.lack(r.Resource); s.doubtful && lacks[text] != "" {
				lacks[text], complete = "", false
			}
		}
		if line := fmt.Sprintf("line %d: %.200s %s", r.line, text, lacks[text]); lacks[text] != "" && !seen[line] {
			lines, seen[line] = append(lines, line), true
		}
	}
	return lines, complete
}

type search struct {
	Inventory
	documents []document // in order; nil until they are needed
	outlines  map[string][]title
	work      int
	doubtful  bool // something was passed over for the present rule
}

type document struct{ indexed, path string }

// lack says what a resource fails to match, or nothing if it matches something.
func (s *search) lack(r Resource) string {
	lack := fmt.Sprintf("matches no %s now", r.kind)
	for name := range s.candidates(r) {
		if s.work += (r.size() + 10) * (len(name) + 10); s.work > maxMatching {
			s.doubtful = true
			break
		}
		switch named := r.names(Target{Kind: r.kind, Name: name}); {
		case named && (r.section == "" || s.hasSection(name, r)):
			return ""
		case named:
			lack = "matches a document, but no heading in it now"
		case r.kind == Document && r.single && r.section == "" && !r.personal():
			return fmt.Sprintf("%s; for all that is in that folder, write %.200s/**", lack, r.pattern)
		}
	}
	return lack
}

// candidates yields the names that have the resource's prefix.
func (s *search) candidates(r Resource) iter.Seq[string] {
	if r.kind != Document {
		return s.Names(r.kind, r.prefix)
	}
	if s.documents == nil {
		s.listDocuments()
	}
	s.doubtful = len(s.documents) > maxDocumentsSearched
	return func(yield func(string) bool) {
		first, _ := slices.BinarySearchFunc(s.documents, r.prefix, func(d document, prefix string) int {
			return strings.Compare(d.indexed, prefix)
		})
		for _, d := range s.documents[first:] {
			if !strings.HasPrefix(d.indexed, r.prefix) || !yield(d.path) {
				return
			}
		}
	}
}

// listDocuments sorts the paths again, since a rule takes them in any letter case.
func (s *search) listDocuments() {
	s.documents = []document{}
	for path := range s.Names(Document, "") {
		if s.documents = append(s.documents, document{Target{Name: path}.indexed(), path}); len(s.documents) > maxDocumentsSearched {
			break
		}
	}
	slices.SortFunc(s.documents, func(a, b document) int { return strings.Compare(a.indexed, b.indexed) })
}

func (s *search) hasSection(path string, r Resource) bool {
	outline, known := s.outlines[path]
	if !known && len(s.outlines) < maxOutlinesSearched {
		var headings []string
		if headings, known = s.Headings(path); known {
			outline = titles(headings)
			s.outlines[path] = outline
		}
	}
	s.work, s.doubtful = s.work+len(outline), s.doubtful || !known
	return slices.ContainsFunc(outline, func(heading title) bool { return r.section == self || r.title.covers(heading) })
}
