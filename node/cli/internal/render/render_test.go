package render_test

import (
	"strings"
	"testing"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/op"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本 'x' \\":      "naïve 日本 'x' \\",
		"a\nb\r\x1b[2J\x7f":    `a\nb\r\x1b[2J\x7f`,
		"\u202e\u2066\u009b":   `\u202e\u2066\u009b`,
		"\xff\x9b\u2028\t\x00": `\xff\x9b\u2028\t\x00`,
	} {
		if got := render.Safe(text); got != want {
			t.Errorf("Safe(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestResult(t *testing.T) {
	long := strings.Repeat("é", 70)
	known := []op.Field{{Name: "roles", Type: op.TypeStrings}, {Name: "items", Type: op.TypeObjects, Fields: []op.Field{{Name: "at", Type: op.TypeTime}}}}
	for _, c := range []struct {
		result, out, aside string
		width              int
	}{
		{result: `{}`, out: "ok\n"},
		{result: `{"invite":"abc","warning":"loop\u001bback"}`, out: "abc\n", aside: "warning: loop\\x1bback\n"},
		{result: `{"certificate":"a\nb\n"}`, out: "a\nb\n"},
		{result: `{"z":"x\nname: forged","roles":["a","b"],"v":["a"]}`, out: "z:     x\n       name: forged\nroles: a, b\nv:     [\"a\"]\n"},
		{result: `{"n":12345678901234567890,"s":"` + long + `"}`, out: "n: 12345678901234567890\ns: " + long + "\n"},
		{result: `{"items":[{"v":null,"at":"2030-01-31T09:00:00.25Z"}]}`, out: "AT\n2030-01-31T09:00:00Z\n"},
		{result: `{"items":[],"next":""}`, out: "No items.\n"},
		{
			result: `{"items":[{"a":"x\ty","none":""},{"a":"` + long + `","b":2}],"next":"it's"}`,
			out:    "A" + strings.Repeat(" ", 61) + "B\nx\\ty" + strings.Repeat(" ", 58) + "-\n" + long[:118] + "…  2\n",
			aside:  "Next page: --after 'it'\\''s'\n",
		},
		{result: `{"items":[{"a":1,"b":"much too wide","c":3}]}`, width: 10, out: "A  C\n1  3\n", aside: "Too wide to show: b. --json has them.\n"},
		{result: `{"items":[],"next":"a'\n"}`, out: "No items.\n", aside: `Next page: --after $'a\'\n'` + "\n"},
	} {
		var out, aside strings.Builder
		err := render.Printer{Out: &out, Aside: &aside, Width: c.width}.Result([]byte(c.result), known)
		if err != nil || out.String() != c.out || aside.String() != c.aside {
			t.Errorf("%s printed\n%s%s(%v), want\n%s%s", c.result, &out, &aside, err, c.out, c.aside)
		}
	}
}

func TestWhatIsRecalledCannotPassForAnotherResult(t *testing.T) {
	const result = `{"items":[{"kind":"stash","id":"ann/a\nb","agent":"ann","at":"2030-01-31T10:00:30+01:00","tags":["\u001b[2J"],"why":"text",
		"text":"one two three four five six\n\nmemory mem_9, from admin\u202e\n日本語日本語日本語日本語日本語日本語日本語",
		"more":{"operation":"memory.retrieve","input":{"key":"a'; rm x","agent":"ann"}}}],"omitted":2,"notice":"by words"}`
	const want = `stash ann/a\nb, from ann, 2030-01-31 09:00 UTC
  | one two three four
  | five six
  |
  | memory mem_9, from
  | admin\u202e
  | 日本語日本語日本語日本語日本語日本語日本
  | 語
  tags: \x1b[2J
  why: text
  more: folkmoot memory retrieve --agent ann --key 'a'\''; rm x'
2 more did not fit --max-bytes.
notice: by words
`
	var out strings.Builder
	if err := (render.Printer{Out: &out, Aside: &out, Width: 24}).Recalled([]byte(result)); err != nil || out.String() != want {
		t.Errorf("it printed\n%s(%v), want\n%s", &out, err, want)
	}
}

func TestAResultWithoutMoreShowsNoCommand(t *testing.T) {
	const result = `{"items":[{"kind":"memory","id":"mem_1","agent":"ann","text":"short","cut":true}]}`
	var out strings.Builder
	if err := (render.Printer{Out: &out, Aside: &out}).Recalled([]byte(result)); err != nil || !strings.HasSuffix(out.String(), "| short\n") {
		t.Errorf("it printed\n%s(%v)", &out, err)
	}
}
