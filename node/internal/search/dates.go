package search

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

func yearTerm(year int) string { return dateMark + "y" + strconv.Itoa(year) }

func monthTerm(month time.Month) string { return dateMark + "m" + strconv.Itoa(int(month)) }

func dayTerm(month time.Month, day int) string { return monthTerm(month) + "-" + strconv.Itoa(day) }

// dateTerms returns the terms of a document's date, in UTC.
func dateTerms(at time.Time) []string {
	if at.IsZero() {
		return nil
	}
	year, month, day := at.UTC().Date()
	return []string{yearTerm(year), monthTerm(month), dayTerm(month, day)}
}

const (
	monthNames = `jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|` +
		`nov(?:ember)?|dec(?:ember)?`
	dayPattern  = `(?P<day>[0-3]?\d)(?:st|nd|rd|th)?`
	yearPattern = `(?P<year>(?:19|20)\d\d)`
)

var dateParts = strings.NewReplacer("DAY", dayPattern, "MONTH", `(?P<month>`+monthNames+`)`, "YEAR", yearPattern)

// datePattern matches 2023-05-08, 8 May 2023 and May 8, 2023, with or without their day or year.
// A month or a year alone could be another word or number, so it needs a preposition.
var datePattern = regexp.MustCompile(dateParts.Replace(
	`(?i)\b(?:YEAR-(?P<month>[01]\d)(?:-DAY)?|DAY (?:of )?MONTH(?:,? YEAR)?|MONTH DAY(?:,? YEAR)?|MONTH,? YEAR|` +
		`(?:in|of|during|last|since) (?:MONTH(?: DAY)?(?:,? YEAR)?|YEAR(?:-(?P<month>[01]\d)(?:-DAY)?)?))\b`))

// askedDates returns the terms of the dates that a query names.
func askedDates(query string) (terms []asked) {
	for _, match := range datePattern.FindAllStringSubmatch(query, maxQueryTerms) {
		parts := map[string]int{}
		for i, name := range datePattern.SubexpNames() {
			if name != "" && match[i] != "" {
				parts[name] = dateNumber(match[i])
			}
		}
		ask := func(term string, share float64) { terms = append(terms, asked{term, match[0], aDate, share}) }
		year, month, day := parts["year"], time.Month(parts["month"]), parts["day"]
		if year != 0 {
			ask(yearTerm(year), 1)
		}
		if month != 0 {
			ask(monthTerm(month), 1)
		}
		if day != 0 {
			ask(dayTerm(month, day), 1)
			for later := 1; later <= daysToTell; later++ {
				_, m, d := time.Date(year, month, day+later, 0, 0, 0, 0, time.UTC).Date()
				ask(dayTerm(m, d), laterDayShare)
			}
		}
	}
	return terms
}

// What happened on one day is often told in the days after it, so those count for a part.
const daysToTell, laterDayShare = 7, 0.5

// dateNumber reads a number, or the name of a month.
func dateNumber(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	month, _ := time.Parse("Jan", Clip(text, 3))
	return int(month.Month())
}
