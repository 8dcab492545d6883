package markdown_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"folkmoot/node/internal/govern/markdown"
)

// shape is what a parse says of a text's last bytes, with places counted from its end.
func shape(t *testing.T, text string, last int) string {
	o, err := markdown.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	parts := []any{o.Open, o.FrontMatter}
	for _, b := range o.Blocks {
		parts = append(parts, b.Level, b.Headings, min(len(text)-b.Start, last+1))
	}
	for _, at := range o.Items {
		if len(text)-at <= last {
			parts = append(parts, len(text)-at)
		}
	}
	return fmt.Sprint(parts...)
}

func TestWhatFollowsParsesTheSameWithoutTheInertLines(t *testing.T) {
	pieces := strings.Split("a|a|a|b c|||- i|- i|* i|1. i|10. i|-|  - j|   - j|    - k|  l|    m|\tt|> q|> q|>|> - r|>   s|> ```|"+
		"```|```|  ```|~~~|````|# h|## h|  ## h|---|===|  ---|***|<div>|</div>|<!--|-->|<pre>|</pre>|<x>|[r]: u", "|")
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(n int) (text string) {
		for range n {
			text += strings.Repeat(pieces[random.IntN(len(pieces))]+"\n", 1+random.IntN(2)*random.IntN(4))
		}
		return text
	}
	shortened := 0
	for range 8000 {
		whole := "start\n" + lines(1+random.IntN(7))
		o, _ := markdown.Parse(whole)
		start, middle := o.Inert(len(o.Blocks) - 1)
		if middle.From == middle.To {
			middle = markdown.Range{From: start.To, To: start.To}
		}
		short := whole[:start.From] + "<!--1-->\n" + whole[start.To:middle.From] + whole[middle.To:]
		if start.From == len(whole) {
			continue
		} else if len(short) < len(whole) {
			shortened++
		}
		// An append puts a blank line before a rule, and so cannot make a heading of the lines above.
		added := lines(3)
		if strings.Trim(added[:strings.Index(added, "\n")], " -=") == "" {
			added = "\n" + added
		}
		o, _ = markdown.Parse(whole + added)
		if underlines(o, len(whole)) {
			continue
		}
		if got, want := shape(t, short+added, len(added)), shape(t, whole+added, len(added)); got != want {
			t.Fatalf("%q as %q, followed by %q:\n got %s\nwant %s", whole, short, added, got, want)
		}
	}
	if shortened < 2000 {
		t.Errorf("only %d texts were shortened", shortened)
	}
}

// underlines reports whether a heading starts before a place and ends after it.
func underlines(o markdown.Outline, at int) bool {
	for _, b := range o.Blocks {
		if b.Start < at && at < b.Start+b.BodyAt {
			return true
		}
	}
	return false
}
