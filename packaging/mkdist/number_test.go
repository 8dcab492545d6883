package main

import (
	"testing"
	"time"
)

func TestPackageNumbers(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.0":                 "1.2.0",
		"1.2.0-dirty":            "1.2.0+dirty",
		"v1.2.0-rc-1":            "1.2.0~rc.1",
		"v1.2.0-14-gabc1234":     "1.2.0+14.gabc1234",
		"v1.2.0-rc1-3-gab-dirty": "1.2.0~rc1+3.gab+dirty",
		"1234567":                "0~20300131090000.1234567",
		"abc1234-dirty":          "0~20300131090000.abc1234.dirty",
		"":                       "",
		"../v1":                  "",
		"v1 -X main.x=y":         "",
	} {
		got, err := packageNumber(version, time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC))
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%q became %q (%v), want %q", version, got, err, want)
		}
	}
}

func TestClientVersions(t *testing.T) {
	for version, want := range map[string][2]string{
		"v1.2.0":                 {"1.2.0", "1.2.0"},
		"v1.2":                   {"1.2", "1.2.0"},
		"v1.2.0-beta.2":          {"1.2.0b2", "1.2.0-beta.2"},
		"v1.2.0-Pilot":           {"1.2.0.dev0+pilot", "1.2.0-Pilot"},
		"v1.2.0-rc1-3-gab-dirty": {"1.2.0rc1+3.gab.dirty", "1.2.0-rc1+3.gab.dirty"},
		"abc1234-dirty":          {"0.0.0.dev20300131090000+abc1234.dirty", "0.0.0-20300131090000+abc1234.dirty"},
	} {
		if python, npm := clientVersions(version, time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)); [2]string{python, npm} != want {
			t.Errorf("%q became %q and %q, want %q", version, python, npm, want)
		}
	}
}
