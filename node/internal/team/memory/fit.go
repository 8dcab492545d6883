package memory

import (
	"fmt"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"folkmoot/node/internal/op"
)

const (
	maxAnswerBytes = 8 << 20
	// usefulTextBytes is the least of a text that is worth showing in the place of more of a better one.
	usefulTextBytes = 200
	// leastTextBytes is the least that is worth more than a result's other fields.
	leastTextBytes = 40
	ellipsis       = "…"
)

// fitted returns the answer in at most so many bytes of JSON. It keeps as many of the best items as can each
// show a useful part of their text, or else the best alone, and then cuts the longest texts to one length.
// If even the best has too little room, it loses its other fields, and then the answer its notice.
func (all recalled) fitted(maxBytes int) recalled {
	fits := func(answer recalled) bool { return len(op.Encode(answer)) <= maxBytes }
	if fits(all) {
		return all
	}
	for i, r := range all.Items {
		all.Items[i].focus = firstMatch(r.Text, r.matched)
	}
	if len(all.Items) == 0 {
		return recalled{Items: all.Items} // without the notice
	}
	items := max(1, greatest(len(all.Items), func(items int) bool { return fits(all.cut(items, usefulTextBytes)) }))
	if !fits(all.cut(items, leastTextBytes)) {
		all.Items[0] = all.Items[0].bare()
	}
	if !fits(all.cut(items, leastTextBytes)) {
		all.Notice = ""
	}
	if length := greatest(maxBytes, func(length int) bool { return fits(all.cut(items, length)) }); length > 0 {
		return all.cut(items, length)
	}
	all.Notice = fmt.Sprint("raise max_bytes to ", len(op.Encode(all.cut(1, leastTextBytes))))
	return all.cut(0, 0)
}

// bare returns a result with only its text, and what says which record it is and how far to trust it.
func (r result) bare() result {
	r.Why, r.Speaker, r.Thread, r.Tags, r.About, r.More, r.Cut = "", "", "", nil, op.About{}, call{}, true
	return r
}

// greatest returns the greatest number from 1 to most that passes, or else zero.
func greatest(most int, passes func(n int) bool) int {
	return sort.Search(most, func(i int) bool { return !passes(i + 1) })
}

// cut returns the first items, each with at most so many bytes of its text.
func (all recalled) cut(items, length int) recalled {
	out := recalled{Items: make([]result, items), Omitted: len(all.Items) - items, Notice: all.Notice}
	for i, r := range all.Items[:items] {
		if len(r.Text) > length {
			r.Text, r.Cut = excerpt(r.Text, r.focus, length), true
		}
		out.Items[i] = r
	}
	return out
}

// stemBytes is how much of a word of the query marks where it matched, since the text may inflect it otherwise.
const stemBytes = 5

// firstMatch returns where a text has the first of some words, or zero.
func firstMatch(text string, words []string) int {
	for _, word := range words {
		for _, start := range []string{word, strings.ToValidUTF8(word[:min(len(word), stemBytes)], "")} {
			if at := regexp.MustCompile("(?i)" + regexp.QuoteMeta(start)).FindStringIndex(text); at != nil {
				return at[0]
			}
		}
	}
	return 0
}

// excerpt returns at most so many bytes of a text, from around a place in it, with an ellipsis at each end that is cut.
func excerpt(text string, around, length int) string {
	if len(text) <= length {
		return text
	}
	start := 0
	if around > 2*length/3 {
		start = min(around-length/3, len(text)-length)
	}
	end := start + length
	if space := strings.IndexAny(text[start:max(start, around)], " \n"); start > 0 && space >= 0 {
		start += space + 1
	}
	if space := strings.LastIndexAny(text[:end], " \n"); end < len(text) && space > max(around, end-length/4) {
		end = space
	}
	for start < end && !utf8.RuneStart(text[start]) {
		start++
	}
	for start < end && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	part := text[start:end]
	if start > 0 {
		part = ellipsis + part
	}
	if end < len(text) {
		part += ellipsis
	}
	return part
}
