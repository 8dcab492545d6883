package spelling

import (
	"fmt"
	"strings"
)

// Count puts a number before a noun whose plural ends in s, as in "1 outcome" and "2 outcomes".
func Count(n any, noun string) string {
	if number := fmt.Sprint(n); number != "1" {
		return number + " " + noun + "s"
	}
	return "1 " + noun
}

// wordsOf has the codes that need more than spaces for their underscores.
var wordsOf = map[string]string{
	"batna":           "settled by rule",
	"high_stakes":     "high-stakes",
	"time_critical":   "time-critical",
	"precondition":    "not ready",
	"unauthenticated": "not signed in",
}

// Word returns a code of the server's, such as a state or a kind of error, as people would say it.
func Word(code string) string {
	if word, ok := wordsOf[code]; ok {
		return word
	}
	return strings.ReplaceAll(code, "_", " ")
}
