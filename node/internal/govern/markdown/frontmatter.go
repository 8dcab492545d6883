package markdown

import (
	"regexp"
	"strings"
)

// opening matches the first line of front matter: YAML's, which may name another language, TOML's, or JSON's.
var opening = regexp.MustCompile(`\A(?:[ \t]*\n)*(---|\+\+\+|;;;)(?:[ \t]*(?i:ya?ml|toml|json|js|javascript))?[ \t]*\n`)

// setting matches a line that sets a key.
var setting = regexp.MustCompile(`^[ \t]*(\{|[^#\s].*:)`)

// frontMatterEnd returns where the text after a document's front matter starts, which is zero if it has none.
func frontMatterEnd(source string) int {
	match := opening.FindStringSubmatch(source)
	if match == nil {
		return 0
	}
	start, delimiter := len(match[0]), match[1]
	for at := start; at < len(source); at = LineEnd(source, at) {
		end := LineEnd(source, at)
		line := strings.TrimRight(source[at:end], " \t\n")
		if line != delimiter && (delimiter != "---" || line != "...") {
			continue
		}
		if delimiter == "---" && isProseBetweenRules(source[start:at]) {
			return 0
		}
		return end
	}
	return 0
}

// isProseBetweenRules tells a document that starts with a horizontal rule from one that starts with YAML.
// Prose has blank lines, and does not begin by setting a key. Comments may come first, but not after a blank line.
func isProseBetweenRules(text string) bool {
	if !strings.Contains("\n"+text, "\n\n") {
		return false
	}
	for line := range strings.Lines(text) {
		isComment := strings.HasPrefix(line, "#") && !strings.HasPrefix(text, "\n")
		if !isComment && strings.TrimSpace(line) != "" {
			return !setting.MatchString(line)
		}
	}
	return false
}
