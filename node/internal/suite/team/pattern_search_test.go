package team_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// shelf is a library to search, with its author.
type shelf struct {
	*nodetest.Member
	t      *testing.T
	author string
}

func newShelf(t *testing.T) shelf {
	m := nodetest.Start(t)
	return shelf{m, t, m.Agent("author", "contributor")}
}

// draft makes the input of pattern.stage from some of its fields.
func (shelf) draft(id, fields string) string {
	for name, value := range map[string]string{`"type":`: `"fix"`, `"reasoning":`: `"measured"`, `"confidence":`: "0.5"} {
		if !strings.Contains(fields, name) {
			fields += "," + name + value
		}
	}
	return fmt.Sprintf(`{"id":%q,%s}`, id, fields)
}

func (s shelf) add(id, fields string) {
	s.t.Helper()
	s.Do(s.author, "pattern.stage", s.draft(id, fields))
	s.Do(s.Admin, "pattern.promote", fmt.Sprintf(`{"id":%q}`, id))
}

// finds checks the ids of a search's results, in order, and returns its cursor.
func (s shelf) finds(input, want string) string {
	s.t.Helper()
	result := s.Do(s.author, "pattern.search", input)
	var ids []string
	for _, item := range result["items"].([]any) {
		ids = append(ids, item.(map[string]any)["pattern"].(map[string]any)["id"].(string))
	}
	if got := strings.Join(ids, " "); got != want {
		s.t.Errorf("%.200s found %q, want %q", input, got, want)
	}
	return result["next"].(string)
}

func TestSearchFindsWordsHoweverTheyAreWritten(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("body", `"name":"Warm up","description":"the cache"`)
	s.add("title", `"name":"Cache rows"`)
	s.add("orm", `"name":"Join early","code":"Order.objects.select_related('x'); HTTPServer(); sha256"`)
	s.add("apart", `"name":"Pick","description":"select what is related to it, in as few steps as it takes"`)
	s.add("world", `"name":"Résumé Straße","description":"Кэширование запросов. 数据库连接池。データベース हिन्दी","context":{"note":"\u03b4\u03bf\u03ba\u03b9\u03bc\u03ae"}`)
	s.add("cpp", `"name":"Moves in C++","tags":["ownership"]`)
	for query, want := range map[string]string{
		"CACHING": "title body", "selectRelated": "orm apart", "select_related": "orm apart", "selectrelated": "orm",
		"server": "orm", "httpserver": "orm", "SHA-256": "orm", "ｓｅｒｖｅｒ": "orm", "ownership": "cpp", "c++": "cpp", "C#": "",
		"resume": "world", "re\u0301sume\u0301": "world", "STRASSE": "world", "кэширование": "world", "连接": "world", "池": "world",
		"ベース": "world", "हिन्दी": "world", "ΔΟΚΙΜΗ": "world", "连衣裙": "", "the pasta": "", "the": "body", "?!": "",
	} {
		s.finds(`{"query":"`+query+`"}`, want)
	}
}

func TestScoresAgreeWithTheFormulas(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("a", `"name":"cache","embedding":[3,4]`)
	s.add("b", `"name":"pool","description":"cache","embedding":[1e300,0]`)
	s.add("c", `"name":"retry","embedding":[-1,0]`)
	s.add("d", `"name":"batch","embedding":[1,0,0]`)
	// The lengths are 6, 7, 6 and 6, so b has (1 / (1 + 1.308)) / (3 / (3 + 1.164)) of a's BM25.
	s.Want(s.author, "pattern.search", `{"query":"caches"}`,
		`{"items":[{"score":1,"reasoning":"text 1.00 (caches); no outcomes yet"},{"score":0.601386}]}`)
	s.Want(s.author, "pattern.search", `{"embedding":[2,0]}`, `{"items":[{"id":"b","score":1},{"id":"a","score":0.6},{"id":"c","score":-1}]}`)
	s.finds(`{"query":"batch","embedding":[0,1]}`, "d a b c")

	s.Do(s.Admin, "pattern.outcome", `{"ids":["a"],"success":true}`)
	s.Want(s.author, "pattern.search", `{"query":"cache","embedding":[1,0],"limit":1}`,
		`{"items":[{"id":"a","score":0.866667,"reasoning":"text 1.00 (cache); cosine 0.60; 1 of 1 outcome succeeded (×1.08)"}]}`)
	s.Do(s.Admin, "pattern.outcome", `{"ids":["a"],"success":false}`)
	s.finds(`{"query":"cache","embedding":[1,0]}`, "b a c")

	s.WantError(s.author, "pattern.search", `{"embedding":[1,2,3,4]}`, "invalid", "patterns have are [2 3]")
	s.WantError(s.author, "pattern.search", `{"embedding":[0,0]}`, "invalid", "all zeros")
	s.WantError(s.author, "pattern.search", `{"after":"b"}`, "invalid", "earlier page")
}

func TestFiltersAloneRankByRecordInPages(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("a", `"name":"one","interests":["Latencies"],"tags":["SQL","orm"]`)
	s.add("b", `"name":"two","interests":["speed","security","latency"],"tags":["sql"],"confidence":0.9`)
	s.add("c", `"name":"three","interests":["speed"],"type":"Habit"`)
	s.Do(s.Admin, "pattern.outcome", `{"ids":["c"],"success":true}`)
	s.finds(`{"interests":["latency"]}`, "b a")
	s.finds(`{"tags":["sql","ORM"]}`, "a")
	s.finds(`{"type":"habit"}`, "c")
	s.finds(`{"query":"one two","interests":["secure","latency"]}`, "b")

	s.Do(s.Admin, "policy.set", `{"priorities":["cost","speed"],"aliases":{"latency":["speed"]}}`)
	next := s.finds(`{"interests":["latency"],"limit":2}`, "c b")
	if s.finds(`{"interests":["latency"],"limit":2,"after":"`+next+`"}`, "a") != "" {
		t.Error("the last page has a cursor")
	}
	page := s.Want(s.author, "interest.list", `{"limit":2}`,
		`{"items":[{"name":"cost","priority":1,"patterns":0,"aliases":[]},{"name":"latency","priority":2,"patterns":3,"aliases":["speed"]}]}`)
	s.Want(s.author, "interest.list", fmt.Sprintf(`{"after":%q}`, page["next"]), `{"items":[{"name":"security","patterns":1}],"next":""}`)
}

func TestSearchFollowsAPatternsLifeAndARestart(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("a", `"name":"alpha","subjects":["patient-1"]`)
	s.Do(s.Admin, "pattern.outcome", `{"ids":["a"],"success":true}`)
	s.Do(s.author, "pattern.stage", s.draft("b", `"name":"alpha","ttl":"1m"`))
	s.finds(`{"query":"alpha"}`, "a")
	s.Trail(`{"op":"pattern.search","subject":"patient-1"}`, 1)
	s.finds(`{"query":"alpha","status":"staged"}`, "b")
	s.Clock.Advance(2 * time.Minute)
	s.finds(`{"query":"alpha","status":"staged"}`, "")

	s.Do(s.author, "pattern.revise", `{"id":"a","name":"beta","reasoning":"clearer"}`)
	s.finds(`{"query":"beta"}`, "")
	s.Do(s.Admin, "pattern.promote", `{"id":"a"}`)
	s.Restart()
	s.finds(`{"query":"alpha"}`, "")
	s.Want(s.author, "pattern.search", `{"query":"beta"}`, `{"items":[{"score":1.083333,"pattern":{"version":2}}]}`)
	s.Do(s.Admin, "pattern.deprecate", `{"id":"a"}`)
	s.finds(`{}`, "")
	s.finds(`{"status":"deprecated"}`, "a")
	s.Do(s.Admin, "pattern.delete", `{"id":"a"}`)
	s.finds(`{"status":"deprecated"}`, "")
}

func TestOnlyTheStartOfALongTextIsIndexed(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	s.add("a", `"name":"long","code":"first `+strings.Repeat("ж ", 6000)+`last"`)
	s.finds(`{"query":"first"}`, "a")
	s.finds(`{"query":"last"}`, "")
	s.WantError(s.author, "pattern.search", `{"query":"`+strings.Repeat("a ", 9000)+`"}`, "too_large", "16384")
}

func TestStagingANearDuplicateNamesItsTwins(t *testing.T) {
	t.Parallel()
	s := newShelf(t)
	const usual = `"reasoning":"it has worked well for us in production"`
	s.add("pool", `"name":"Pool database connections",`+usual+`,"embedding":[1,0,0],"subjects":["patient-1"]`)
	for fields, twins := range map[string]string{
		`"name":"POOL database-connections!","reasoning":"other grounds"`: `[{"id":"pool","name":"Pool database connections","status":"active","similarity":1}]`,
		`"name":"Pool Redis connections",` + usual:                        `[{"id":"pool","similarity":0.909}]`,
		`"name":"Keep sockets open","embedding":[24,7,0]`:                 `[{"id":"pool","similarity":0.96}]`,
		`"name":"Escape HTML",` + usual:                                   "null",
		`"name":"Close database cursors","embedding":[4,3,0]`:             "null",
	} {
		s.Want(s.author, "pattern.stage", s.draft("copy", fields), `{"status":"staged","twins":`+twins+`}`)
		s.Want(s.author, "pattern.get", `{"id":"copy"}`, `{"twins":`+twins+`}`)
		s.Want(s.author, "pattern.list", `{"status":"staged"}`, `{"items":[{"twins":`+twins+`}]}`)
		s.Want(s.Admin, "queue.list", "", `{"items":[{"twins":`+twins+`}]}`)
		s.Want(s.Admin, "queue.list", `{"brief":true}`, `{"items":[{"twins":null}]}`)
		s.Do(s.Admin, "pattern.delete", `{"id":"copy"}`)
	}
	s.Trail(`{"op":"queue.list","subject":"patient-1"}`, 3)

	s.Want(s.author, "pattern.revise", `{"id":"pool","reasoning":"still true"}`, `{"twins":null}`)
	s.Do(s.author, "pattern.stage", s.draft("first", `"name":"Retry with jitter"`))
	s.Want(s.author, "pattern.stage", s.draft("second", `"name":"retry with jitter"`), `{"twins":[{"id":"first","status":"staged"}]}`)
	s.Do(s.Admin, "pattern.reject", `{"id":"first"}`)
	s.Want(s.author, "pattern.get", `{"id":"second"}`, `{"twins":null}`)
}
