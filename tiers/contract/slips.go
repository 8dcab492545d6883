package contract

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// A slip is a way to write a resource that is valid as a name, but that its author almost surely meant
// otherwise, so that the rule would close less than it seems to. Each is refused, with what to write instead.
type slip struct {
	pattern *regexp.Regexp
	advice  string
}

func newSlip(pattern, advice string) slip { return slip{regexp.MustCompile(pattern), advice} }

const (
	listAdvice   = "looks like several resources; write a list as [a, b], and ? for such a character in one name"
	quotedAdvice = `has a quotation mark that YAML takes for a part of the name; use straight quotes, as in "plan.md#Goals"`
)

var (
	// nameSlips are looked for in a path, and in the name after a mark.
	nameSlips = []slip{
		newSlip("[“”„‟«»‹›「」＂]|^[\"`'‘’‚´＇]|[\"`'‘’´＇]$", quotedAdvice),
		newSlip(`[＊／＃［］｛｝]`, "has a full-width form of *, /, #, [ or {; write the ASCII character"),
		newSlip(`^[-–—•·]|^[*+]\s`, `starts like an item of a list; start each item's line with "- ", or write a list as [a, b]`),
		newSlip(`^!`, "starts with !, but a contract has no exceptions; list only what the rule is for"),
		newSlip(`^\^|\$$|[/:]\.[*+]$`, "looks like a regular expression; write a glob, such as notes/** or key:chart:*"),
		newSlip(`(?i)\$\{?self\b|[<(%]self[>)%]`, "seems to mean each identity's name; write that as {self}"),
	}
	pathSlips = []slip{
		newSlip(`(?i)[,;|，、；]|(\*|\.[a-z]{2,4})\s|\s(key|memory|session|team):`, listAdvice),
		newSlip(`[/\\]\.?$`, "ends with a slash, but names one document; for all that is in a folder, write folder/**"),
		newSlip(`[^/\\]\*\*|\*\*[^/\\]`, "has ** in a part of a name, where it crosses no slash; write folder/** or **/*.md, or else one *"),
		newSlip(`\s[/\\]|[/\\]\s`, "has a space beside a slash, which no path has; remove it"),
		newSlip(`^\w+\s*[:：]`, "starts with none of key:, memory:, session: and team:; use one, or put / before a path that has a colon"),
	}
	markedSlips = []slip{
		newSlip(`\{[^{}]*,[^{}]*\}`, "has {a,b}, which offers a choice only in a path; write one resource for each"),
		newSlip(`[,;，、；\s]`, listAdvice),
		newSlip(`[:/]$`, "ends like a prefix, but names one thing; add * for all that start so"),
	}
	headingSlips = []slip{
		newSlip(`\{[^{}]*,[^{}]*\}`, "has {a,b}, which offers a choice only in a path; write one resource for each section"),
		newSlip(`(?i)#\S|[,;]\s*(\S+\.md\b|(key|memory|session|team):)`, "has more than one heading or path; write each as a resource, in a list as [a, b]"),
	}
	choice = regexp.MustCompile(`\{[^{}]*\}`)
)

// slipIn returns the advice for the first slip in a resource that parseResource accepts, or nothing.
func slipIn(text string) string {
	text, _ = cutOpen(strings.TrimSpace(selfInAnyCase.ReplaceAllString(text, self)))
	kind, name := cutMark(text)
	heading := ""
	if kind == Document {
		name, heading, _ = strings.Cut(name, "#")
		name = characterClass.ReplaceAllString(strings.TrimSpace(name), "?") // a class is how to mean such a character
	}
	if strings.ContainsFunc(name, func(r rune) bool { return isInvisible(r) || r != ' ' && unicode.IsSpace(r) }) {
		return "has an invisible character or a no-break space; type it again"
	}
	if advice := firstSlip(nameSlips, name); advice != "" {
		return advice
	}
	if kind != Document {
		return firstSlip(markedSlips, name)
	}
	if advice := firstSlip(headingSlips, heading); advice != "" {
		return advice
	}
	return slipInPath(strings.ReplaceAll(name, self, "?"))
}

// slipInPath takes the braces out, innermost first. Between them, a comma or ** is in its place.
func slipInPath(path string) string {
	for braces := choice.FindString(path); braces != ""; braces = choice.FindString(path) {
		alternatives := strings.Split(braces[1:len(braces)-1], ",")
		if len(alternatives) == 1 {
			return "has braces with no choice in them; write {self} for each identity's name, or * for any"
		}
		for _, alternative := range alternatives {
			if alternative != strings.TrimSpace(alternative) {
				return "has a space beside a comma or a brace, which would be a part of the name; write {a,b}"
			}
			written := strings.Replace(path, braces, alternative, 1)
			if advice := firstSlip(pathSlips, written); advice != "" && !strings.Contains(written, "{") {
				return advice
			}
		}
		path = strings.Replace(path, braces, alternatives[0], 1)
	}
	return firstSlip(pathSlips, path)
}

func firstSlip(slips []slip, text string) string {
	for _, s := range slips {
		if s.pattern.MatchString(text) {
			return s.advice
		}
	}
	return ""
}

// lineSlips are what pasting leaves in a file, and YAML refuses without naming it.
var lineSlips = []slip{
	newSlip("^(```|~~~)", "is a Markdown code fence; remove it, and the one that closes it"),
	newSlip(`^ *\t\s*[^\s#]`, "is indented with a tab; use spaces"),
	newSlip(`^[^#]*[:-]\x{a0}|^ *\x{a0}`, "has a no-break space; type an ordinary one"),
	newSlip(`^[^#"]*[:,\[-] *[“‘]`, quotedAdvice),
}

// explainSyntax adds the likely cause to an error of YAML's.
func explainSyntax(text string, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	for i, line := range strings.Split(text, "\n") {
		if advice := firstSlip(lineSlips, line); advice != "" {
			return fmt.Errorf("%s: line %d %s", message, i+1, advice)
		}
	}
	return fmt.Errorf("%s; check the indentation, and quote text that has *, {, # or a colon and a space", message)
}

var headingAsComment = regexp.MustCompile(`^#[^\s#]`)

// slipInYAML returns the advice for a resource that YAML has read otherwise than it seems, or nothing.
func slipInYAML(n *yaml.Node, listed bool) string {
	n = resolved(n)
	quoted := n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	path, heading, hasSection := strings.Cut(n.Value, "#")
	switch {
	case isNull(n):
		return "is YAML's word for nothing; remove it, or quote it if it is a name"
	case quoted:
		return ""
	case !hasSection && headingAsComment.MatchString(n.LineComment):
		return "is followed by a space and a #, which starts a comment; for a section, leave the space out, and for a comment, put one after the #"
	case !listed && (strings.Contains(strings.TrimSpace(path), " ") || strings.ContainsAny(heading, ",;")):
		return "looks like several resources; write a list as [a, b], or quote it if it is one"
	}
	return ""
}
