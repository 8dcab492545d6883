package op

import (
	"encoding/json"
	"regexp"
	"strings"
)

// A space after a comma, or quotes around one, may be part of one person's name.
var ambiguousComma = regexp.MustCompile(`,[\s\pZ]+\S|".*,.*"`)

// CheckSubjectList refuses a typed list, parted by commas, that could also be the name of one person.
func CheckSubjectList(text string) error {
	if !ambiguousComma.MatchString(text) {
		return nil
	}
	text = strings.ReplaceAll(strings.TrimSpace(text), `"`, "")
	return Invalid(`%.200q is ambiguous: for one person write '[%.200q]', and for several leave out the spaces after the commas, as in '%.200s'`,
		text, text, strings.Join(SplitList(text), ","))
}

// ParseSubjects reads a typed list of subjects: a JSON array, or names parted by commas.
func ParseSubjects(text string) (names []string, _ error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return SplitList(text), CheckSubjectList(text)
	}
	if json.Unmarshal([]byte(text), &names) != nil {
		return nil, Invalid(`%.200q starts like a JSON array of subjects but is not one; write it as '["Smith, John"]'`, text)
	}
	return names, nil
}

// SplitList returns the items between commas, without outer spaces, and leaves out the empty ones.
func SplitList(text string) []string {
	items := []string{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
