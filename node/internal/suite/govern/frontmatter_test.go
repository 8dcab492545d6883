package govern_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestFrontMatterIsNoHeadingAndSurvivesSectionWrites(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	for i, front := range []string{
		"---\n# Notes\nowner: ann\n---\n",
		"---\ntitle: Trip\n---\n",
		"\ufeff--- \r\n# Notes\r\n\r\ntitle: Trip\r\n---\t\r\n",
		"\n---\n\ntitle: Trip\ntasks:\n- [ ] pack\nbody: |\n  ```\n...\n",
		"+++\n# Notes\ntitle = 'Trip'\n+++\n",
		"---json\n{\"title\": \"Trip\"}\n---\n",
		";;;\n\"title\": \"Trip\"\n;;;\n",
	} {
		path, stored := fmt.Sprint(i, ".md"), strings.NewReplacer("\ufeff", "", "\r", "").Replace(front)
		f.write("admin", path, front+"\nIntro.\n\n## Plan\nGo.\n")
		f.WantError(f.Admin, "doc.read", at(path+"#title: Trip"), "not_found", "no section")
		f.write("admin", path+"#Notes", "Mine.")
		f.write("admin", path+"#Plan", "Stay.")
		f.wantText("admin", path, stored+"\nIntro.\n\n## Plan\nStay.\n\n## Notes\n\nMine.\n")
		f.Want(f.Admin, "goal.list", at(path), `{"items":[]}`)
	}

	f.write("admin", "rules.md", "---\n\n## Plan\nGo: now.\n\n---\n\n## Rest\n")
	f.wantText("admin", "rules.md#Plan", "Go: now.\n\n---\n")
	f.WantError(f.Admin, "doc.write", at("rules.md#Rest", "content", "---\ntitle: Trip\n---\n"), "invalid", "would end the section")
	f.write("admin", "open.md", "---\ntitle: Trip\n\n## Plan\nGo.\n")
	f.WantError(f.Admin, "doc.write", at("open.md#Plan", "content", "Go.\n\n---\n"), "invalid", "front matter")
}

func TestFrontMatterShiftsNoOwnership(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	const text = "---\ntitle: Trip\n---\n# The trip\n\n## ann\nPack.\n"
	f.write("admin", "trip.md", text)
	f.apply("roles:\n  member:\n    reads: [trip.md]\n    writes: ['trip.md#{self}']\n")
	f.write("ann:member", "trip.md#ann", "Packed.")
	f.wantText("ann:member", "trip.md", strings.Replace(text, "Pack.", "Packed.", 1))
}

func TestUTF16IsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	for _, content := range []string{"#\x00 \x00A\x00\n\x00", "\ufffd\ufffd-N\ufffde", "ÿþ-N"} {
		f.WantError(f.Admin, "doc.write", at("a.md", "content", content), "invalid", "UTF-16")
		f.WantError(f.Admin, "doc.append", at("a.md#A", "content", content), "invalid", "UTF-16")
		f.WantError(f.Admin, "goal.add", at("a.md", "text", content), "invalid", "UTF-16")
	}
	f.WantError(f.Admin, "doc.write", "{\"path\":\"a.md\",\"content\":\"\xff\xfe-N\"}", "invalid", "UTF-16")
}
