package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
)

const (
	wheelInfo = "Wheel-Version: 1.0\nGenerator: mkdist\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
	metadata  = "Metadata-Version: 2.1\nName: folkmoot\nVersion: %s\nSummary: A typed client of a Folkmoot cluster.\n" +
		"Requires-Python: >=3.11\nClassifier: Typing :: Typed\n"
)

// writeClients packs the Python and TypeScript clients, with no tool of either language.
func (r *release) writeClients() error {
	host := &build{release: r, target: target{os: runtime.GOOS, arch: runtime.GOARCH}}
	if _, err := host.goCommand("run", "-trimpath", "-buildvcs=false", "./node/mkclients", r.generated()); err != nil {
		return err
	}
	python, npm := clientVersions(r.version, r.date)
	if err := r.writeWheel(python); err != nil {
		return err
	}
	return r.writeNPMPackage(npm)
}

func (r *release) generated() string { return filepath.Join(r.scratch, "clients") }

// clientFiles lists a folder of source, both hand-written and generated. What is generated now replaces any older copy in the checkout.
func (r *release) clientFiles(language, folder string, patterns ...string) (files []file, _ error) {
	byName := map[string]file{}
	for _, root := range []string{r.path("packaging/clients"), r.generated()} {
		root = filepath.Join(root, language)
		for _, pattern := range patterns {
			names, err := fs.Glob(os.DirFS(root), path.Join(folder, pattern))
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				byName[name] = text(name, filepath.Join(root, filepath.FromSlash(name)))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files, nil
}

// made returns an entry whose content is not in the checkout.
func (r *release) made(name string, content []byte) (file, error) {
	f := text(name, filepath.Join(r.generated(), path.Base(name)))
	return f, os.WriteFile(f.source, content, 0o644)
}

func (r *release) writeWheel(version string) error {
	files, err := r.clientFiles("python", "folkmoot", "*.py", "py.typed")
	if err != nil {
		return err
	}
	info := "folkmoot-" + version + ".dist-info/"
	for _, entry := range [][2]string{{"METADATA", fmt.Sprintf(metadata, version)}, {"WHEEL", wheelInfo}} {
		f, err := r.made(info+entry[0], []byte(entry[1]))
		if err != nil {
			return err
		}
		files = append(files, f)
	}
	var lines []byte
	for _, f := range files {
		content, err := os.ReadFile(f.source)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(content)
		lines = fmt.Appendf(lines, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(content))
	}
	record, err := r.made(info+"RECORD", fmt.Appendf(lines, "%sRECORD,,\n", info))
	if err != nil {
		return err
	}
	name := filepath.Join(r.out, "folkmoot-"+version+"-py3-none-any.whl")
	return create(name, func(w io.Writer) error { return r.writeZip(w, append(files, record)) })
}

func (r *release) writeNPMPackage(version string) error {
	files, err := r.clientFiles("typescript", "src", "*.js", "*.d.ts")
	if err != nil {
		return err
	}
	content, err := os.ReadFile(r.path("packaging/clients/typescript/package.json"))
	if err != nil {
		return err
	}
	manifest, err := r.made("package.json", bytes.Replace(content, []byte(`"0.0.0"`), []byte(`"`+version+`"`), 1))
	if err != nil {
		return err
	}
	name := filepath.Join(r.out, "folkmoot-"+version+"-npm.tgz")
	return create(name, func(w io.Writer) error { return r.writeTarGz(w, under("package", append(files, manifest))) })
}
