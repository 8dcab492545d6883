package fuzz_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/codec/duration"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
	"folkmoot/tiers/pathglob"
)

// Durations, sizes, and names that are not text.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{`"7d12h"`, `1.5`, `"90s"`, `1e400`, `"20GiB"`, `{"base64":"/w=="}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := duration.Parse(data); err == nil {
			again, err := duration.Parse([]byte(strconv.Quote(d.String())))
			if d < 0 || err != nil || (again-d).Abs() > time.Millisecond {
				t.Fatalf("%v is read back as %v: %v", d, again, err)
			}
		}
		_ = json.Unmarshal(data, new(identity.Size))
		_ = json.Unmarshal(data, new(codec.Text))
		var text codec.Text
		if err := json.Unmarshal(must(json.Marshal(codec.Text(data))), &text); err != nil || string(text) != string(data) {
			t.Fatalf("it is read back as %q: %v", text, err)
		}
	})
}

func FuzzPathGlobs(f *testing.F) {
	f.Add("src/**/{a,b{c,d}}*.[!a-c]o", `src/?/\*`, "./src//x/bc1.go")
	f.Fuzz(func(t *testing.T, first, second, name string) {
		a, errA := pathglob.Parse(first)
		b, errB := pathglob.Parse(second)
		path, errPath := pathglob.Clean(name)
		if again, err := pathglob.Clean(string(path)); errPath == nil && (err != nil || again != path) {
			t.Fatalf("%q has a second spelling, %q: %v", path, again, err)
		}
		if errA != nil || errB != nil || errPath != nil {
			return
		}
		if pathglob.Overlaps(a, b) != pathglob.Overlaps(b, a) {
			t.Fatal("whether they overlap depends on their order")
		}
		prefix, _ := a.Prefix()
		for _, path := range append(a.Samples(), path) {
			if a.Match(path) && (!strings.HasPrefix(string(path)+"/", prefix) || !pathglob.Overlaps(a, a) || b.Match(path) && !pathglob.Overlaps(a, b)) {
				t.Fatalf("%q matches, but lacks the prefix %q or is no overlap", path, prefix)
			}
		}
	})
}

func FuzzContract(f *testing.F) {
	example := readFile("../../../docs/contract.yaml")
	f.Add(example, "plan/week/focus.md#Goals")
	f.Add(readFile("../core/access/contracts/template.yaml"), "key:cache:1")
	before := must(contract.Parse(example))
	f.Fuzz(func(t *testing.T, text, resource string) {
		target, targetErr := contract.ParseTarget(resource)
		c, err := contract.Parse(text)
		if err != nil || len(c.Roles()) > 20 {
			return
		}
		var holders []contract.Actor
		for _, role := range c.Roles() {
			who := contract.Actor{Subject: tiers.Subject{Name: "ada", Tier: tiers.Contributor}, Roles: []string{role.Name}}
			holders = append(holders, who)
			c.Describe(who)
			for _, action := range []contract.Action{contract.Read, contract.Write, contract.Append, contract.Propose, contract.Decide} {
				if targetErr == nil {
					c.Explain(who, action, target)
				}
			}
		}
		c.Diagram()
		c.Warnings(holders)
		contract.Compare(before, c, holders)
		if changes, _ := contract.Compare(c, must(contract.Parse(text)), holders); len(changes) > 0 {
			t.Fatalf("it differs from itself: %v", changes)
		}
	})
}

func FuzzMarkdown(f *testing.F) {
	f.Add("intro\n# *Title* #\n\n## A &amp; `b`\n- [ ] x\n  > ### quoted\n\nSetext\nline\n===\n<div>\n\n```\n# code")
	f.Fuzz(func(t *testing.T, text string) {
		text = markdown.Normalize(text)
		o, err := markdown.Parse(text)
		if err != nil {
			return
		}
		at := 0
		for i, b := range o.Blocks {
			if b.Start != at || !strings.HasPrefix(text[at:], b.Text) || b.BodyAt > len(b.Text) || o.End(i) <= i {
				t.Fatalf("block %d is %+v, at byte %d", i, b, at)
			}
			at += len(b.Text)
		}
		if at != len(text) {
			t.Fatalf("the blocks have %d of %d bytes", at, len(text))
		}
		for _, item := range o.Items {
			if item > len(text) {
				t.Fatalf("an item starts at %d, past the end", item)
			}
		}
	})
}
