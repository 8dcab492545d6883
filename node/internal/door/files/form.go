package files

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
)

// form is the keys that a file takes, each with the field of the input that it fills.
type form map[string]string

var (
	sessionForm  = form{"name": "name", "purpose": "purpose", "private": "private", "subjects": "subjects"}
	settingsForm = form{
		"agent": "profile", "profile": "profile", "backend": "backend", "model": "model", "cwd": "cwd",
		"max_steps": "max_steps", "timeout": "timeout", "tools": "tools",
	}
	agentForm = settingsForm.and(form{"name": "name", "subjects": "subjects"})
)

func (f form) and(more form) form {
	maps.Copy(more, f)
	return more
}

// A value is in double quotes with Go's escapes, in single quotes with none, or bare.
const quoted = `"(?:[^"\\]|\\.)*"|'[^']*'`

var (
	pair        = regexp.MustCompile(`^([^\s=]+)(?:[ \t]+=[ \t]*|=)(` + quoted + `|[^\s"']\S*|)(?:\s+|$)`)
	wholeQuoted = regexp.MustCompile(`^(?:` + quoted + `)$`)
	variable    = regexp.MustCompile(`^(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*(=(.*))?$`)
)

// parse adds key=value words to an input. A later value replaces an earlier one.
func (f form) parse(words string, input fields) (fields, error) {
	for _, rest := range meantLines(words) {
		for rest != "" && rest[0] != '#' {
			match := pair.FindStringSubmatch(rest)
			if match == nil {
				return nil, op.Invalid(`%.80q is not key=value; put a value that has spaces in quotes, as in cwd="/my files", and close them on the same line`, rest)
			}
			field, known := f[strings.ToLower(match[1])]
			if !known {
				return nil, op.Invalid("%.80q is not a key here; use %s", match[1], strings.Join(slices.Sorted(maps.Keys(f)), ", "))
			}
			value, err := typed(field, unquote(match[2]))
			if err != nil {
				return nil, err
			}
			input[field], rest = value, rest[len(match[0]):]
		}
	}
	return input, nil
}

func meantLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func typed(field, value string) (any, error) {
	switch field {
	case "max_steps":
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > talk.MaxSteps {
			return nil, op.Invalid("max_steps is a number from 1 to %d, not %.80q", talk.MaxSteps, value)
		}
		return n, nil
	case "private":
		yes, err := strconv.ParseBool(strings.ToLower(value))
		if err != nil {
			return nil, op.Invalid("private is true or false, not %.80q", value)
		}
		return yes, nil
	case "timeout":
		var timeout op.TTL
		if err := timeout.UnmarshalJSON([]byte(strconv.Quote(value))); err != nil {
			return nil, op.Invalid("timeout: %v", err)
		} else if time.Duration(timeout) > talk.MaxTimeout {
			return nil, op.Invalid("timeout is at most 24h; split the work into several prompts")
		}
	case "backend":
		if err := new(op.Name).UnmarshalText([]byte(value)); err != nil {
			return nil, op.Invalid("backend: %v", err)
		}
	case "tools":
		return strings.Fields(strings.ReplaceAll(value, ",", " ")), nil
	case "subjects":
		return op.ParseSubjects(value)
	}
	return value, nil
}

func unquote(value string) string {
	if !wholeQuoted.MatchString(value) {
		return value
	}
	if plain, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		return plain
	}
	return value[1 : len(value)-1]
}

func quote(value string) string {
	if strings.ContainsFunc(value, unicode.IsSpace) || strings.ContainsAny(value, `"'`) {
		return strconv.Quote(value)
	}
	return value
}

// parseVariables takes one on each line, so a value needs no quotes. A name alone removes it.
func parseVariables(text string) (variables []string, _ error) {
	for _, line := range meantLines(text) {
		switch match := variable.FindStringSubmatch(line); {
		case match == nil:
			return nil, op.Invalid("%.80q is not a variable; write NAME=VALUE on one line, with letters, digits and '_' in the name", line)
		case match[2] == "":
			variables = append(variables, match[1])
		default:
			variables = append(variables, match[1]+"="+unquote(strings.TrimSpace(match[3])))
		}
	}
	return variables, nil
}

func showVariables(variables map[string]string) string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if value != unquote(strings.TrimSpace(value)) {
			value = strconv.Quote(value)
		}
		lines.WriteString(name + "=" + value + "\n")
	}
	return lines.String()
}
