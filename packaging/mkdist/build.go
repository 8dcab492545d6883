package main

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const mainPackage = "./cmd/folkmoot"

// build is one target's binary.
type build struct {
	*release
	target
	binary string
	info   *buildinfo.BuildInfo
}

func (r *release) compile(t target) (*build, error) {
	b := &build{release: r, target: t}
	b.binary = filepath.Join(r.scratch, b.name())
	_, err := b.goCommand("build", "-trimpath", "-buildvcs=false", "-o", b.binary,
		"-ldflags", "-s -w -X folkmoot/node.release="+r.version, mainPackage)
	if err == nil {
		b.info, err = buildinfo.ReadFile(b.binary)
	}
	return b, err
}

func (b *build) goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.source, append(os.Environ(), b.environment()...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (b *build) name() string {
	return strings.Join([]string{b.product(), b.version, b.os, b.arch}, "-")
}

func (b *build) artifact(suffix string) string { return filepath.Join(b.out, b.name()+suffix) }

// programs is the binary under each of its names.
func (b *build) programs() []file {
	files := []file{{name: b.program(), source: b.binary, mode: 0o755}}
	if b.os != "windows" {
		files = append(files, file{name: "subagent_spawn", link: b.program(), mode: 0o777})
	}
	return files
}

// notices must travel with every copy of the binary.
func (b *build) notices() []file {
	return []file{text("THIRD-PARTY-LICENCES.txt", b.artifact(licencesSuffix)), text("sbom.cdx.json", b.artifact(sbomSuffix))}
}
