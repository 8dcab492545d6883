package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	plainVersion = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]{0,63}$`)
	// A tag, then what it is a prerelease of, the commits since it, and uncommitted changes.
	described = regexp.MustCompile(`^v?(\d+(?:\.\d+)+)(-.+?)??(-\d+-g[0-9a-f]+)?(-dirty)?$`)
)

// packageNumber turns what git describe prints into a version that dpkg and rpm put in the same order as the history.
func packageNumber(version string, date time.Time) (string, error) {
	if !plainVersion.MatchString(version) {
		return "", fmt.Errorf("the version %q must be at most 64 letters, digits, dots and dashes, such as v1.2.0", version)
	}
	parts := described.FindStringSubmatch(version)
	if parts == nil {
		return "0~" + date.Format("20060102150405") + "." + strings.ReplaceAll(version, "-", "."), nil
	}
	number := parts[1]
	for i, mark := range []string{"~", "+", "+"} {
		if part, found := strings.CutPrefix(parts[i+2], "-"); found {
			number += mark + strings.ReplaceAll(part, "-", ".")
		}
	}
	return number, nil
}

var pythonPrerelease = regexp.MustCompile(`^-(a|b|rc)(?:lpha|eta)?[.-]?(0|[1-9]\d*)$`)

// clientVersions turns what git describe prints into versions that pip and npm accept.
func clientVersions(version string, date time.Time) (python, npm string) {
	parts := described.FindStringSubmatch(version)
	if parts == nil {
		stamp := date.Format("20060102150405")
		return "0.0.0.dev" + stamp + localPart(version), "0.0.0-" + stamp + localPart(version)
	}
	number, prerelease, since := parts[1], parts[2], parts[3]+parts[4]
	numbers := append(strings.Split(number, "."), "0")
	npm = strings.Join(numbers[:3], ".") + prerelease + localPart(since)
	if known := pythonPrerelease.FindStringSubmatch(prerelease); known != nil {
		return number + known[1] + known[2] + localPart(since), npm
	}
	if prerelease != "" {
		number += ".dev0"
	}
	return number + localPart(prerelease+since), npm
}

// localPart is what follows a plus sign in both kinds of version, if there is any.
func localPart(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == '-' || r == '.' })
	if len(words) == 0 {
		return ""
	}
	return "+" + strings.Join(words, ".")
}
