package main

import (
	"fmt"
	"slices"
	"strings"
)

var knownTargets = []string{
	"linux/amd64", "linux/arm64", "linux/amd64/fips", "linux/arm64/fips",
	"darwin/amd64", "darwin/arm64", "windows/amd64",
}

type target struct {
	os, arch string
	fips     bool
}

func parseTargets(names []string) (targets []target, _ error) {
	for _, name := range names {
		if !slices.Contains(knownTargets, name) {
			return nil, fmt.Errorf("there is no target %q; choose from %s", name, strings.Join(knownTargets, " "))
		}
		parts := strings.Split(name, "/")
		if t := (target{parts[0], parts[1], len(parts) > 2}); !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

func (t target) String() string { return t.product() + " for " + t.os + "/" + t.arch }

// product names the package and the image.
func (t target) product() string {
	if t.fips {
		return "folkmoot-fips"
	}
	return "folkmoot"
}

func (t target) program() string {
	if t.os == "windows" {
		return "folkmoot.exe"
	}
	return "folkmoot"
}

// environment pins each setting that changes what Go builds. An empty value would leave `go env -w` in force.
func (t target) environment() []string {
	module := "off"
	if t.fips {
		module = "v1.0.0"
	}
	return []string{
		"GOOS=" + t.os, "GOARCH=" + t.arch, "GOFIPS140=" + module, "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off",
	}
}
