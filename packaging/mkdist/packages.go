package main

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
	"github.com/goreleaser/nfpm/v2/rpm"
)

const (
	summary = "Shared memory for teams of AI agents"
	docDir  = "/usr/share/doc/folkmoot"
	envFile = "/etc/folkmoot/env"
)

func (b *build) writePackages() error {
	for _, format := range []struct {
		nfpm.Packager
		useradd string // the package that has it
	}{{deb.Default, "passwd"}, {rpm.DefaultRPM, "/usr/sbin/useradd"}} {
		info := b.packageInfo() // a packager changes what it is given
		info.Depends = []string{format.useradd}
		name := filepath.Join(b.out, format.ConventionalFileName(b.packageInfo()))
		if err := create(name, func(w io.Writer) error { return format.Package(info, w) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) packageInfo() *nfpm.Info {
	info := &nfpm.Info{
		Name: b.product(), Arch: b.arch, Version: b.number, VersionSchema: "none", Release: "1",
		Section: "database", Priority: "optional", Maintainer: b.maintainer, MTime: b.date, DisableGlobbing: true,
		Description: summary + "\nOne program that stands where Redis stood, and enforces who may read, write,\npropose and decide. The service is installed stopped.",
	}
	info.Conflicts = []string{target{fips: !b.fips}.product()}
	info.Scripts = nfpm.Scripts{PostInstall: b.path("packaging/system/postinstall"), PreRemove: b.path("packaging/system/preremove")}
	info.RPM.BuildHost = "localhost"
	for _, f := range slices.Concat(under("/usr/bin", b.programs()), under(docDir, slices.Concat(b.notices(), b.manual)), []file{
		text("/usr/lib/systemd/system/folkmoot.service", b.path("packaging/system/folkmoot.service")),
		text("/usr/lib/systemd/system-preset/80-folkmoot.preset", b.path("packaging/system/folkmoot.preset")),
		text("/usr/share/bash-completion/completions/folkmoot", b.path("node/cli/completion/bash")),
		{name: envFile, source: b.path("packaging/system/env"), mode: 0o600}, // it may hold an invite or a passphrase
		{name: "/etc/folkmoot", mode: 0o755}, {name: docDir, mode: 0o755}, {name: docDir + "/docs", mode: 0o755},
		{name: docDir + "/packaging", mode: 0o755}, {name: docDir + "/packaging/monitoring", mode: 0o755},
	}) {
		content := &files.Content{Source: f.source, Destination: f.name, FileInfo: &files.ContentFileInfo{Mode: f.mode, MTime: b.date}}
		switch {
		case f.link != "":
			content.Type, content.Source = files.TypeSymlink, f.link
		case f.source == "":
			content.Type = files.TypeDir
		case f.name == envFile:
			content.Type = files.TypeConfigNoReplace
		}
		info.Contents = append(info.Contents, content)
	}
	return nfpm.WithDefaults(info)
}
