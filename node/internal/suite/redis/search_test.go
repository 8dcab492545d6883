package redis_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// fillHashes writes more keys than an index is built from at once, or than DD deletes in a step.
func fillHashes(c *redistest.Conn, prefix string, count int) {
	c.Check(fmt.Sprintf(`EVAL "for i = 1, %d do redis.call('HSET', '%s' .. i, 'n', i) end" 0`, count, prefix), "(nil)")
}

func TestSearchesAreAsIfHiddenKeysWereNotThere(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*"}`)
	m.Do(m.Admin, "keyrule.set", `{"prefix":"staff:","read":"steward"}`)
	admin, nurse := dialAs(t, m, m.Admin), dialAs(t, m, m.Agent("nurse", "contributor"))
	m.Do(m.Admin, "access.grant", `{"to":"nurse","subject":"MRN-1"}`)
	nurse.Check("FT.CREATE notes SCHEMA text TEXT v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2 n NUMERIC", "OK")
	admin.Check(`HSET chart:MRN-1:a text "rash and fever" v "\x05"`, "2")
	admin.Check(`HSET chart:MRN-1:b text "fever fever cough" v "\x09"`, "2")
	admin.Check(`HSET open text "cough" v "\x20"`, "2")
	answers := func() (all []string) {
		for _, command := range []string{
			"FT.INFO notes", "FT.SEARCH notes * LIMIT 0 0", "FT.SEARCH notes -rash SORTBY text", "FT.SEARCH notes rash|cou* WITHSCORES",
			"FT.SEARCH notes %fever% WITHSCORES SCORER TFIDF", `FT.SEARCH notes "*=>[KNN 2 @v $q]" PARAMS 2 q "\x01" DIALECT 2`,
		} {
			all = append(all, nurse.Do(command))
		}
		return all
	}
	before := answers()
	admin.Check(`HSET chart:MRN-2:a text "rash rash rash, and a long cough" v "\x01"`, "2")
	admin.Check(`HSET staff:a text fever v "\x02"`, "2")
	admin.Check(`HSET staff:unfit n many`, "1")
	if after := answers(); !slices.Equal(before, after) || !strings.HasPrefix(after[3], "[3, ") {
		t.Errorf("hidden keys changed\n%q\nto\n%q", before, after)
	}
	admin.Check("FT.SEARCH notes * LIMIT 0 0", "[5]")

	// What a caller may read is kept between searches, so a new author and a new grant must each change it.
	nurse.Check("HSET chart:MRN-3:a text itch", "1")
	nurse.Check("FT.SEARCH notes * LIMIT 0 0", "[4]")
	admin.Check("HSET chart:MRN-3:a other 1", "1")
	nurse.Check("FT.SEARCH notes * LIMIT 0 0", "[3]")
	m.Do(m.Admin, "access.grant", `{"to":"nurse","subject":"MRN-3"}`)
	nurse.Check("FT.SEARCH notes * LIMIT 0 0", "[4]")
	nurse.Check("FT.SEARCH notes itch NOCONTENT", `[1, "chart:MRN-3:a"]`)
	m.WantTrail(`{"subject":"MRN-3"}`, `[{"op":"hset"},{"op":"hset"},{"op":"access.grant"},
		{"actor":"nurse","op":"ft.search","resource":"key:chart:MRN-3:a"}]`)

	nurse.Check("FT.DROPINDEX notes DD", "OK")
	admin.Check("KEYS *", `["chart:MRN-2:a", "staff:a", "staff:unfit"]`)
}

func TestErasureReachesIndexesAndTheirDefinitions(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*"}`)
	c := dialAs(t, m, m.Admin)
	c.Check("FT.CREATE all PREFIX 1 chart: SCHEMA text TEXT", "OK")
	c.Check("FT.CREATE one PREFIX 1 chart:MRN-1: SCHEMA xyzzy TEXT", "OK")
	c.Check("HSET chart:MRN-1:a text xyzzy", "1")
	c.Check("HSET chart:MRN-2:a text plugh", "1")
	c.Check("FT.SEARCH all xyz* NOCONTENT", `[1, "chart:MRN-1:a"]`)
	id := m.Do(m.Admin, "erase.request", `{"subject":"MRN-1","reason":"asked"}`)["id"]
	c.Check("FT.SEARCH all * LIMIT 0 0", "[1]")
	m.Want(m.Admin, "erase.status", nodetest.Object("id", id, "wait", "25s"), `{"state":"done"}`)
	c.Check("FT.SEARCH all xyz*|plugh NOCONTENT", `[1, "chart:MRN-2:a"]`)
	c.Check("FT._LIST", `["all"]`)
	if files := m.Remnants("xyzzy"); files != nil {
		t.Errorf("the text is still in %v", files)
	}
}

// There are more keys and fields than one batch removes, so a search meets some that have expired and are still stored.
func TestASearchFindsWhatAHoldKeepsAndNothingThatHasExpired(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialAs(t, m, m.Admin)
	c.Check("FT.CREATE i SCHEMA n NUMERIC", "OK")
	c.Check(`EVAL "for i = 1, 1200 do redis.call('HSET', 'f:' .. i, 'n', 1, 'kept', 1) redis.call('HEXPIRE', 'f:' .. i, 60, 'FIELDS', 1, 'n') `+
		`redis.call('HSET', 'k:' .. i, 'n', 1) redis.call('EXPIRE', 'k:' .. i, 60) end" 0`, "(nil)")
	const count = "FT.SEARCH i '@n:[1 1]' LIMIT 0 0"
	m.Do(m.Admin, "hold.place", `{"prefix":"f:1"}`) // 312 of each
	m.Do(m.Admin, "hold.place", `{"prefix":"k:1"}`)
	c.Check(count, "[2400]")
	m.Clock.Advance(time.Hour)
	c.Check(count, "[624]")

	c.Check("MULTI", "OK")
	c.Check(`HOLD.RELEASE '{"prefix":"f:1"}'`, "QUEUED")
	c.Check(`HOLD.RELEASE '{"prefix":"k:1"}'`, "QUEUED")
	c.Check("EXEC", `["{…`)
	const agrees = `local n = 0
		for i = 1, 1200 do n = n + redis.call('HEXISTS', 'f:' .. i, 'n') + redis.call('EXISTS', 'k:' .. i) end
		return {n, redis.call('FT.SEARCH', 'i', '@n:[1 1]', 'LIMIT', 0, 0)[1]}`
	nodetest.Eventually(t, "all have expired", func() bool {
		c.Send(redistest.Frame("EVAL_RO", agrees, "0"))
		got := c.Reply()
		if stored, found, _ := strings.Cut(strings.Trim(got, "[]"), ", "); stored != found {
			t.Fatalf("the keys and the search count %s", got)
		}
		return got == "[0, 0]"
	})
}

func TestEveryMemberHasTheIndexAndDDTakesSteps(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	follower := cluster.Follower()
	c := redistest.Dial(t, cluster.Leader().RedisAddr())
	fillHashes(c, "a:", 1200)
	fillHashes(c, "b:", 900)
	c.Check("FT.CREATE i PREFIX 2 b: a: SCHEMA n NUMERIC", "OK")
	c.Check("FT.ALIASADD alias i", "OK")
	c.Check(`EVAL "return redis.call('FT.SEARCH', 'i', '@n:[900 901]', 'NOCONTENT')" 0`, `[3, "a:900", "a:901", "b:900"]`)
	follower.Restart()
	c = redistest.Dial(t, follower.RedisAddr())
	c.Check("FT.SEARCH alias * LIMIT 0 0", "[2100]")

	c.Send("HSET other n 1\r\nFT.DROPINDEX alias DD\r\nHSET a:1 n 1\r\nKEYS *\r\nFT._LIST\r\n")
	c.Expect("1", "OK", "1", `["a:1", "other"]`, "[]")
}

// One key is renamed back and forth, so an index that was ahead of a search, or behind it, would show none or two.
func TestASearchSeesOneStateWhileOthersWriteAndSearch(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	writer := redistest.Dial(t, m.RedisAddr())
	writer.Check("FT.CREATE i SCHEMA t TAG", "OK")
	writer.Check("HSET a t x", "1")
	// A script keeps its view open, so the other searches move the index on meanwhile.
	const script = `local wrong = 0
		for i = 1, 20 do
			local found = redis.call('FT.SEARCH', 'i', '@t:{x}', 'NOCONTENT')
			if found[1] ~= 1 or redis.call('EXISTS', found[2]) ~= 1 then wrong = wrong + 1 end
		end
		return wrong`
	var searchers sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		c := goClient(t, m)
		searchers.Go(func() {
			for {
				if wrong, err := c.EvalRO(t.Context(), script, nil).Int(); wrong != 0 || err != nil {
					t.Errorf("%d searches were wrong: %v", wrong, err)
					return
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	for range 30 {
		writer.Check("RENAME a b", "OK")
		writer.Check("FT.SEARCH i @t:{x} NOCONTENT", `[1, "b"]`)
		writer.Check("RENAME b a", "OK")
		writer.Check("FT.SEARCH i @t:{x} NOCONTENT", `[1, "a"]`)
	}
	close(done)
	searchers.Wait()
}

func TestSearchLimitsAndGoRedis(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	client, c := goClient(t, m), redistest.Dial(t, m.RedisAddr())
	nodetest.Must(t, client.FTCreate(t.Context(), "i", &goredis.FTCreateOptions{OnHash: true},
		&goredis.FieldSchema{FieldName: "t", FieldType: goredis.SearchFieldTypeText, Sortable: true}).Err())
	c.Check("HSET k t word", "1")
	found, err := client.FTSearchWithArgs(t.Context(), "i", "word", &goredis.FTSearchOptions{WithScores: true}).Result()
	if err != nil || found.Total != 1 || found.Docs[0].Fields["t"] != "word" || *found.Docs[0].Score <= 0 {
		t.Errorf("FT.SEARCH gave %+v, %v", found, err)
	}
	if info, err := client.FTInfo(t.Context(), "i").Result(); err != nil || info.NumDocs != 1 || !info.Attributes[0].Sortable {
		t.Errorf("FT.INFO gave %+v, %v", info, err)
	}

	for query, want := range map[string]string{
		strings.Repeat("(", 63) + "word" + strings.Repeat(")", 63): `[1, "k"]`,
		strings.Repeat("(", 64) + "word" + strings.Repeat(")", 64): "(error) ERR the query is nested more than 64 deep",
		strings.Repeat("x|", 40_000) + "x":                         "(error) ERR the query has more than 65536 terms and clauses…",
		strings.Repeat("x", 1<<20+1):                               "(error) ERR the query has 1048577 bytes, and the limit is 1048576",
	} {
		c.Send(redistest.Frame("FT.SEARCH", "i", query, "NOCONTENT"))
		c.Expect(want)
	}
	fields := []string{"FT.CREATE", "wide", "SCHEMA"}
	for i := range 1025 {
		fields = append(fields, fmt.Sprint("f", i), "TAG")
	}
	c.Send(redistest.Frame(fields...))
	c.Expect("(error) ERR an index may have at most 1024 fields")
}
