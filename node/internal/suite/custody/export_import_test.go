package custody_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

func TestADamagedFileIsRefusedBeforeAnythingIsImported(t *testing.T) {
	t.Parallel()
	from, to := startSite(t), startSite(t)
	from.redis("admin").Check(`EVAL "for i=1,600 do redis.call('SET','k'..i,i) end redis.call('SET','last','word')" 0`, "(nil)")
	file := from.export("")
	all := strings.SplitAfter(file, "\n")
	for words, damaged := range map[string]string{
		"cut short":              file[:len(file)-10],
		"does not end in":        strings.Join(all[:len(all)-2], ""),
		"its trailer":            file[:40],
		"added to":               file + all[1],
		"where its trailer says": strings.Replace(file, all[5], "", 1),
		"match the digest":       strings.Replace(file, "word", "ward", 1),
		"not a Folkmoot export":  "",
		"folkmoot restore":       strings.Repeat("\x00\xff", 100_000),
		"use a newer folkmoot":   resealed(file, `"version":1`, `"version":2`),
		"no such table":          resealed(file, `"table":"key","key":"0/last"`, `"table":"signing","key":"0/last"`),
		`unknown field "more"`:   resealed(file, `"string":"word"`, `"string":"word","more":1`),
		"a database from 0":      resealed(file, `"0/last"`, `"16/last"`),
		"belongs under":          resealed(file, `"key":"admin"`, `"key":"other"`),
		"counter":                resealed(file, `"counters":{`, `"counters":{"collection":1`),
	} {
		to.refuses(damaged, export.Options{}, op.KindInvalid, "nothing was imported", words)
	}
	r := to.redis("admin")
	to.load(file, export.Options{DryRun: true})
	r.Check("DBSIZE", "0")
	to.load("\ufeff\r\n"+strings.ReplaceAll(strings.TrimSpace(file), "\n", "\r\n\r\n"), export.Options{})
	r.Check("DBSIZE", "601")
}

func TestWhatIsInUseIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	from, to := startSite(t), startSite(t)
	for s, whose := range map[*site]string{&from: "theirs", &to: "ours"} {
		s.Do(s.Admin, "task.add", `{"team":"t","type":"`+whose+`"}`)
		s.Do(s.Admin, "session.create", `{"name":"ward"}`)
		s.Do(s.Admin, "session.share", `{"session":"ward","key":"`+whose+`","value":1}`)
		s.Do(s.Admin, "doc.write", `{"path":"a.md","content":"`+whose+`\n"}`)
		s.redis("admin").Check("MSET same 1 differs "+whose, "OK")
	}
	from.Do(from.Admin, "task.add", `{"team":"t","type":"second"}`)
	r := from.redis("admin")
	const appends = 260 // so that the document takes more than one step
	r.Send(strings.Repeat(`DOC.APPEND '{"path":"a.md","content":"more"}'`+"\r\n", appends))
	for range appends {
		r.Expect(`"…`)
	}
	file, before := from.export(""), records(to.export(""))

	const inUse = 1 + 2 + 2 + 2*(appends+1) + 1
	to.refuses(file, export.Options{}, op.KindConflict, "nothing was imported", fmt.Sprint(inUse, " of the records"), `task "task_1"`, "--skip-existing")
	wantSame(t, before, records(to.export("")))
	for _, dry := range []bool{true, false} {
		if got := to.load(file, export.Options{SkipExisting: true, DryRun: dry}); got.InUse != inUse || got.Imported != 1 {
			t.Errorf("dry run %v: %+v", dry, got)
		}
	}
	wantText(t, to.export(""), append(before, "second"), []string{"theirs", "more"})
	to.Want(to.Admin, "task.add", `{"team":"t","type":"t"}`, `{"id":"task_3"}`)
}

func TestAnImportHeedsErasuresHoldsAndTheQuota(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	const visit = `{"key":"visit","value":1,"subjects":["jane"]}`
	s.Do(s.Admin, "memory.stash", visit)
	s.redis("admin").Check("SET jane:1 x", "OK")
	older := s.export("")
	for _, selector := range []string{`"subject":"jane"`, `"prefix":"jane:"`} {
		s.Do(s.Admin, "erase.request", `{"reason":"r",`+selector+`}`)
	}
	s.refuses(older, export.Options{SkipExisting: true}, op.KindConflict, "has erased what 2", `memory "admin/visit"`, "--with-erased")
	s.refuses(resealed(older, `"labels":["author:admin","subject:jane"],`, ""), export.Options{}, op.KindConflict, "has erased what 2")

	// What was written after the erasure is new data.
	s.Do(s.Admin, "memory.stash", visit)
	newer := s.export(`{"subject":"jane"}`)
	s.Do(s.Admin, "memory.forget", `{"key":"visit"}`)
	if r := s.load(newer, export.Options{}); r.Imported != 1 || r.Erased != 0 {
		t.Errorf("%+v", r)
	}
	if r := s.load(older, export.Options{WithErased: true}); r.Imported != 1 || r.Erased != 1 {
		t.Errorf("%+v", r)
	}
	s.WantTrail(`{"resource":"import:with-erased"}`, `[{"op":"import.apply"}]`)

	s.Clock.Advance(2 * time.Hour)
	if r := s.load(newer, export.Options{Again: true}); r.Expired != 1 {
		t.Errorf("%+v", r)
	}
	s.Do(s.Admin, "hold.place", `{"subject":"jane"}`)
	s.load(newer, export.Options{Again: true})
	s.Clock.Advance(time.Hour)
	s.Want(s.Admin, "memory.retrieve", `{"key":"visit"}`, `{"value":1}`)

	s.redis("admin").Check(`EVAL "for i=1,8 do redis.call('SET','k'..i,string.rep('x',200000)) end" 0`, "(nil)")
	large, small := s.export(`{"prefix":"k"}`), s.beside()
	small.Do(small.Admin, "policy.set", `{"quota":"1MiB"}`)
	for _, dry := range []bool{true, false} {
		small.refuses(large, export.Options{DryRun: dry}, op.KindFull, "nothing was imported", "need about 1.5 MiB", "--quota")
	}
	small.redis("admin").Check("DBSIZE", "0")

	// The room is there at the check, and gone when the records come.
	small.Do(small.Admin, "policy.set", `{"quota":"2MiB"}`)
	_, err := send(large, func(body []byte) ([]byte, error) {
		if bytes.HasPrefix(body, []byte(`{"do":"apply"`)) {
			small.Do(small.Admin, "policy.set", `{"quota":"1MiB"}`)
		}
		return small.step(body)
	}, export.Options{})
	wantError(t, err, op.KindFull, "stopped after 5 of 8 records, of which it stored 5", "--quota")
	wantText(t, err.Error(), nil, []string{"nothing"})
	small.redis("admin").Check("DBSIZE", "5")
	small.Do(small.Admin, "policy.set", `{"quota":"2MiB"}`)
	if r := small.load(large, export.Options{}); r.Earlier != 5 || r.Imported != 8 {
		t.Errorf("%+v", r)
	}
}

func TestBulkAnInterruptedImportGoesOnThroughAFollower(t *testing.T) {
	t.Parallel()
	from, cluster := startSite(t), nodetest.StartCluster(t, 3)
	r := from.redis("admin")
	r.Check("SET a first", "OK")
	for range 4 {
		r.Check(`EVAL "for i=1,250 do redis.call('RPUSH','list',i..string.rep('x',500)) redis.call('XADD','stream','*','f',string.rep('y',100)) end" 0`, "(nil)")
	}
	r.Check(`EVAL "redis.call('XGROUP','CREATE','stream','g',0) redis.call('XREADGROUP','GROUP','g','c','STREAMS','stream','>')" 0`, "(nil)")
	r.Check("SETRANGE z 1600000 x", "1600001") // past what a member reads before it knows that the caller may import
	file := from.export("")

	// The first step is applied, and its answer is lost.
	to := at(t, cluster.Follower())
	_, err := send(file, func(body []byte) ([]byte, error) {
		result, err := to.step(body)
		if err == nil && bytes.HasPrefix(body, []byte(`{"do":"apply"`)) {
			err = op.Unknown("lost")
		}
		return result, err
	}, export.Options{})
	wantError(t, err, op.KindUnknown, "run it again")
	r = to.redis("admin")
	r.Check("KEYS *", `["a"]`)
	r.Check("DEL a", "1")

	cluster.Leader().Stop()
	to = at(t, cluster.Follower())
	result, err := send(file, func(body []byte) (result []byte, _ error) {
		for range 2 { // every step is sent twice
			nodetest.Eventually(t, "a step is taken", func() bool { result, err = to.step(body); return err == nil })
		}
		return result, nil
	}, export.Options{})
	if err != nil || result.Earlier == 0 || result.Imported+result.Present != result.Records {
		t.Fatalf("%+v, %v", result, err)
	}
	from.redis("admin").Check("DEL a", "1")
	wantSame(t, records(from.export("")), records(to.export("")))
	if again := to.load(file, export.Options{}); again.Earlier != again.Records {
		t.Errorf("%+v", again)
	}
	if again := to.load(file, export.Options{Again: true}); again.Imported != 1 {
		t.Errorf("%+v", again)
	}
}

func TestAHalfImportedDocumentIsNotServed(t *testing.T) {
	t.Parallel()
	from, to := startSite(t), startSite(t)
	from.Do(from.Admin, "doc.write", `{"path":"a.md","content":"`+strings.Repeat("x", 200_000)+`"}`)
	file, applied := from.export(""), 0
	_, err := send(file, func(body []byte) ([]byte, error) {
		if applied += bytes.Count(body[:14], []byte("apply")); applied > 1 {
			return nil, op.Unavailable("down")
		}
		return to.step(body)
	}, export.Options{})
	wantError(t, err, op.KindUnavailable, "stopped after")
	to.WantError(to.Admin, "doc.append", `{"path":"a.md","content":"y"}`, "unavailable", "import")
	to.load(file, export.Options{})
	to.Want(to.Admin, "doc.append", `{"path":"a.md","content":"y"}`, `{"version":2}`)
}

func TestAnOutcomeFromALibraryFileEarnsNoTrustThroughAnExport(t *testing.T) {
	t.Parallel()
	from := startSite(t)
	const library = `{"patterns":[{"id":"p","type":"t","name":"n","reasoning":"r","confidence":0.5,"outcomes":[{"reporter":"bob","success":true}]}]}`
	from.Do(from.Admin, "pattern.import", fmt.Sprintf(`{"content":%q}`, library))
	to := from.beside()
	to.load(from.export(""), export.Options{})
	to.Want(to.Admin, "pattern.get", `{"id":"p"}`, `{"changed_by":"admin","record":{"successes":1}}`)
	to.Want(to.Admin, "trust.show", ``, `{"name":"admin","samples":{"success_rate":0}}`)
}
