package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

func (p *program) unknownCommand(name string) error {
	var names, sameVerb []string
	for _, c := range p.commands() {
		group, verb, _ := strings.Cut(c.name, " ")
		names = append(names, c.name, group)
		if verb == name {
			sameVerb = append(sameVerb, c.name)
		}
	}
	guesses := sameVerb
	if guesses == nil {
		guesses = nearest(name, names)
	}
	if guesses != nil {
		return usagef("there is no command %.80q; did you mean `folkmoot %s`?", name, strings.Join(guesses, "` or `folkmoot "))
	}
	if group, _, _ := strings.Cut(name, " "); p.isGroup(group) {
		return usagef("there is no command %.80q; `folkmoot %s` lists those of its group", name, group)
	}
	return usagef("there is no command %.80q; `folkmoot help` lists them", name)
}

func flagError(err error, flags *pflag.FlagSet, commandLine string) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return usagef("%v; see `%s --help`", err, commandLine)
	}
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		return usagef("%s has no flag -%.80s; flags start with two dashes, and `--` goes before an argument that starts with one", commandLine, letters)
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	name := unknown.GetSpecifiedName()
	if guesses := nearest(name, names); guesses != nil {
		return usagef("%s has no flag --%.80s; did you mean --%s?", commandLine, name, strings.Join(guesses, " or --"))
	}
	return usagef("%s has no flag --%.80s; see `%[1]s --help`", commandLine, name)
}

// nearest returns the names that typed is most likely a slip for, or failing that the start of.
func nearest(typed string, names []string) []string {
	var near, longer []string
	best := min(2, len(typed)/3+1)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch d := editDistance(typed, name); {
		case d < best:
			near, best = []string{name}, d
		case d == best:
			near = append(near, name)
		case len(typed) >= 3 && strings.HasPrefix(name, typed) && !strings.Contains(name[len(typed):], " "):
			longer = append(longer, name)
		}
	}
	if near == nil {
		return longer
	}
	return near
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
