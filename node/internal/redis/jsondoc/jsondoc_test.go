package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/theory/jsonpath"
)

func parsed(t testing.TB, text string) Value {
	t.Helper()
	v, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return v
}

// decoded is what the standard library makes of some JSON, with each number as its digits.
func decoded(t testing.TB, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || !json.Valid(text) {
		t.Fatalf("%.200s is not JSON: %v", text, err)
	}
	return value
}

// walked is decoded by way of a Value's own methods.
func walked(v Value) any {
	switch v.Kind() {
	case Null:
		return nil
	case Boolean:
		return v.Text() == "true"
	case String:
		return v.Text()
	case Array:
		items := []any{}
		for item := range v.Items() {
			items = append(items, walked(item))
		}
		return items
	case Object:
		members := map[string]any{}
		for name, value := range v.Members() {
			members[name.Text()] = walked(value)
		}
		return members
	}
	return json.Number(v)
}

// The value of JSON.SET.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		` {"a" : [1, -0.5e3, true, null], "b\"\\": {"": "\u00e9\ud83d\ude00\/\n\u0001\\u0041"}} `,
		`{"a":{"b":1,"\u0062":[{"c":1,"c":2}]},"z":"a","a":{"z":"z"}}`, `"\ud83d"`, `[1e999]`, `["]",",","\\"]`, `{"a"`, "7",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text)
		if err != nil {
			if json.Valid(text) && strings.Contains(err.Error(), "at byte") {
				t.Fatal(err)
			}
			return
		}
		if want := decoded(t, text); !reflect.DeepEqual(walked(v), want) || !reflect.DeepEqual(decoded(t, v), want) {
			t.Fatalf("it became %s", v)
		}
		spaced, _ := Layout{Indent: "\t", Newline: "\n", Space: " "}.Apply(v, 1<<30)
		if again := parsed(t, string(spaced)); !bytes.Equal(again, v) {
			t.Fatalf("%s became %s", v, again)
		}
	})
}

// Whatever a path matches is in the document, and deleting it leaves a document.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{
		"$..*", "a-b.c", `.l[-1]['s', "n"]`, "$.l[0,0,1:9:2]", `$..[?(@.n >= 2 && !(@.s =~ "(?i)^a\d") || @ == $.l[0])]`, "$.l[?@[?@ != null]]", "$[?(",
	} {
		f.Add(seed)
	}
	doc := parsed(f, `{"a-b":{"c":"(["},"l":[{"n":1,"s":"A1"},{"n":2.5,"s":"é\n"},[null,true,[]],{}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		path, err := Compile(text)
		if err != nil || path.IsRoot() {
			return
		}
		nodes, err := path.Find(doc, new(Budget))
		if err != nil {
			return
		}
		if path.IsSingular() && len(nodes) > 1 {
			t.Fatalf("a singular path has %d matches", len(nodes))
		}
		same, err := Rewrite(doc, nodes, len(doc), new(Budget), func(_ int, n Node) (Value, error) { return n.Value, nil })
		if err == nil && !bytes.Equal(same, doc) {
			t.Fatalf("with no change it became %s", same)
		}
		rest, err := Rewrite(doc, Outermost(nodes), len(doc), new(Budget), func(int, Node) (Value, error) { return nil, nil })
		if err != nil || !bytes.Equal(parsed(t, string(rest)), rest) {
			t.Fatalf("deleting left %s: %v", rest, err)
		}
	})
}

func randomJSON(dice *rand.Rand, depth int) string {
	if depth == 0 || dice.IntN(5) == 0 {
		return []string{"0", "1", "2.5", `"a"`, `"b,]"`, "null"}[dice.IntN(6)]
	}
	isObject, parts := dice.IntN(2) == 0, make([]string, dice.IntN(5))
	for i := range parts {
		if parts[i] = randomJSON(dice, depth-1); isObject {
			parts[i] = fmt.Sprintf(`"%c":%s`, 'a'+dice.IntN(3), parts[i])
		}
	}
	if isObject {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func TestPathsSelectWhatTheLibraryDoesInADecodedDocument(t *testing.T) {
	segments := []string{
		".a", ".b", "..a", ".*", "..*", "[0]", "[-1]", "..[1,0]", "[1:]", "[:-1:2]", `["c",'a']`, "[?@.a]", "[?!@..b]",
		"[?@ > 0]", `[?(@.a == "a" || @[0] < 2 && @[1] != null)]`, "[?@ == $.a]", "[?!(@[?@ >= 1])]",
	}
	dice, matches := rand.New(rand.NewPCG(1, 0)), 0
	for range 2000 {
		doc, text := parsed(t, randomJSON(dice, 4)), "$"
		for range 1 + dice.IntN(3) {
			text += segments[dice.IntN(len(segments))]
		}
		path, err := Compile(text)
		if err != nil {
			t.Fatal(err)
		}
		values, err := path.Select(doc)
		var got, want []string // sorted, since Go's maps have no order
		for _, v := range values {
			got = append(got, fmt.Sprint(decoded(t, v)))
		}
		for _, v := range jsonpath.MustParse(text).Select(decoded(t, doc)) {
			want = append(want, fmt.Sprint(v))
		}
		slices.Sort(got)
		slices.Sort(want)
		if matches += len(want); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s in %s: got %q, want %q: %v", text, doc, got, want, err)
		}
	}
	if matches < 500 {
		t.Errorf("the paths had only %d matches", matches)
	}
}

func TestCostlyPathsAreRefused(t *testing.T) {
	deep := strings.Repeat("[", 100) + `"` + strings.Repeat("a", 20_000) + `"` + strings.Repeat("]", 100)
	many := "[" + strings.Repeat("*,", 10) + "*]"
	for _, c := range []struct{ doc, path, want string }{
		{deep, "$..*..*..*..*", "too much work"},
		{deep, "$..[?(@..[?(@..[?(@..x)])])]", "too much work"},
		{deep, `$..[?(@ =~ "(a?){1000}(a?){1000}b")]`, "too much work"},
		{deep, `$..[?(@ =~ "` + strings.Repeat("a{1000}", 11) + `")]`, "more than 10000 parts"},
		{"[[" + strings.Repeat("0,", 10_000) + "0]]", "$" + many + many, "more than 1000000 values"},
		{"0", "$" + strings.Repeat(".a", MaxPathBytes/2), "the limit is 4096"},
	} {
		path, err := Compile(c.path)
		if err == nil {
			_, err = path.Select(parsed(t, c.doc))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %v, want %s", c.path, err, c.want)
		}
	}
}

func TestAFilterFindsAValueOfTheRootOnce(t *testing.T) {
	path, _ := Compile("$.doses[?(@ > $.limit)]")
	values, err := path.Select(parsed(t, `{"doses":[`+strings.Repeat("1,", 10_000)+`3],"limit":2}`))
	if got := string(ArrayOf(values)); got != "[3]" {
		t.Errorf("got %s: %v", got, err)
	}
}

func TestAResultWithAFractionStaysANumber(t *testing.T) {
	for operand, want := range map[string]string{"3.0": "3.0", "1e15": "1000000000000000.0", "1E16": "1e16", "-0.00001": "-0.00001", "1.5e-6": "1.5e-6"} {
		if got, err := Multiply.Apply(Value("1"), Value(operand)); string(got) != want {
			t.Errorf("1 times %s is %s, want %s: %v", operand, got, want, err)
		}
	}
}
