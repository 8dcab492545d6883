package custody_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/core/embedder/embeddertest"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// The query has no word of the text that it means.
const meant, meaning = "checkout slow", `{"query":"sluggish payment","limit":1}`

func wantByMeaning(m *nodetest.Member) {
	m.Want(m.Admin, "memory.recall", meaning, `{"items":[{"text":"`+meant+`","why":"no word matches; cosine 1.00"}],"notice":null}`)
}

// wantByWords checks that a member finds a text by its words alone, and says why.
func wantByWords(t *testing.T, m *nodetest.Member, why string) {
	t.Helper()
	found := m.Want(m.Admin, "memory.recall", `{"query":"checkout"}`, `{"items":[{"text":"`+meant+`"}]}`)
	wantText(t, text(found), []string{"searched by words alone", why}, []string{"cosine"})
}

func awaitNoNotice(t *testing.T, m *nodetest.Member) {
	t.Helper()
	nodetest.Eventually(t, "a recall by meaning", func() bool { return m.Do(m.Admin, "memory.recall", meaning)["notice"] == nil })
}

func TestEveryMemberFindsByMeaningWhatItsCallerMayRead(t *testing.T) {
	t.Parallel()
	mock := embeddertest.New(t)
	c := nodetest.StartCluster(t, 3, mock.Flags("small"))
	w := newTeam(t, c.Leader())
	w.remember("the beds are full")
	w.remember(meant)
	w.remember("doctor drug", "MRN-1")
	for id, name := range map[string]string{"beds": "count beds", "slow": meant} {
		w.Do(w.ann, "pattern.stage", fieldsOf("id", id, "name", name, "type", "fix", "reasoning", name, "confidence", 0.5))
	}
	reader := w.Agent("reader", "observer")
	c.Follower().Restart() // which builds its index from the stored vectors
	for _, m := range c.Members {
		awaitEmbedded(t, m, 5, "small")
		awaitNoNotice(t, m)
		m.Want(reader, "memory.recall", `{"query":"sluggish payment","kinds":["memory"],"limit":1}`, `{"items":[{"text":"`+meant+`"}]}`)
		m.Want(reader, "pattern.search", `{"query":"sluggish payment","status":"staged","limit":1}`,
			`{"items":[{"id":"slow","reasoning":"no word matches; cosine 1.00; no outcomes yet"}]}`)
		m.Want(w.ann, "memory.recall", `{"query":"physician medicine","limit":1}`, `{"items":[{"text":"doctor drug"}]}`)
		wantText(t, text(m.Do(reader, "memory.recall", `{"query":"physician medicine"}`)), []string{"beds"}, []string{"drug"})
	}
	if len(mock.Requests("doctor drug")) != 1 {
		t.Error("a record was embedded twice")
	}
}

func TestAQueryIsEmbeddedOnceByItsOwnMemberAndOnlyIfItIsAllowed(t *testing.T) {
	t.Parallel()
	w, leaders := startEmbedding(t)
	own := embeddertest.New(t)
	follower := w.Join("m2", own.Flags("small"))
	w.remember(meant)
	awaitEmbedded(t, follower, 1, "small")
	awaitNoNotice(t, follower)

	_ = follower.Refused("", "memory.recall", `{"query":"unasked"}`)
	_ = follower.Refused(w.ann, "memory.recall", `{"query":"unasked","kinds":["none"]}`)
	follower.Do(w.ann, "memory.recall", `{"query":"unasked","embedding":[1,0]}`)
	conn := redistest.Dial(t, follower.RedisAddr())
	conn.Check("AUTH "+w.ann, "OK")
	recall := redistest.Frame("MEMORY.RECALL", `{"query":"sluggish pipelined"}`)
	conn.Send(redistest.Frame("SET", "a", "1") + redistest.Frame("PING") + recall + redistest.Frame("SET", "a", "2"))
	wantText(t, fmt.Sprint(conn.Reply(), conn.Reply(), conn.Reply(), conn.Reply()), []string{meant, "cosine"}, []string{"notice"})
	conn.Send(redistest.Frame("MULTI") + redistest.Frame("MEMORY.RECALL", `{"query":"unasked checkout"}`) + redistest.Frame("EXEC"))
	wantText(t, fmt.Sprint(conn.Reply(), conn.Reply(), conn.Reply()), []string{meant, "searched by words alone"}, nil)

	if len(own.Requests("pipelined")) != 1 || len(leaders.Requests("pipelined"))+len(own.Requests("unasked"))+len(leaders.Requests("unasked")) != 0 {
		t.Errorf("the embedders had %v and %v", own.Requests(""), leaders.Requests(""))
	}
	w.WantTrail(`{"op":"memory.recall","actor":"ann","outcome":"ok"}`, `[{},{},{}]`)
}

func TestADeadOrSlowEmbedderLosesAndBlocksNothing(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	awaitEmbedded(t, w.Member, 0, "small")
	mock.SetHook(func(r *embeddertest.Request) (int, string) {
		return http.StatusBadGateway, "nobody takes " + r.Input[0]
	})
	w.remember(meant)
	wantByWords(t, w.Member, "not answering")
	wantText(t, text(w.Do(w.Admin, "doctor", "")), []string{"it answered 502"}, []string{meant})

	open := gate(t, mock, "")
	wantByWords(t, w.Member, "not answering")
	for range 3 {
		w.Do(w.ann, "memory.recall", `{"query":"checkout again"}`)
	}
	wantByWords(t, w.Member, "too slow")
	if len(mock.Requests("checkout again")) != 0 {
		t.Error("queries went on waiting for the embedder")
	}
	open()
	awaitEmbedded(t, w.Member, 1, "small")
	awaitNoNotice(t, w.Member)
	wantByMeaning(w.Member)
}

func TestATextThatChangesWhileItIsEmbeddedGetsNoStaleVector(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	opened := make(chan struct{})
	mock.SetHook(func(r *embeddertest.Request) (int, string) {
		if r.Has("checkout") {
			<-opened
		} else if r.Has("beds") {
			<-t.Context().Done()
		}
		return 0, ""
	})
	w.Do(w.ann, "memory.stash", `{"key":"k","value":"checkout slow"}`)
	awaitRequest(t, mock, "checkout")
	w.Do(w.ann, "memory.stash", `{"key":"k","value":"full beds"}`)
	close(opened)
	awaitRequest(t, mock, "beds") // so the first answer has been dealt with
	w.Want(w.ann, "memory.recall", meaning, `{"items":[],"notice":null}`)
	wantText(t, text(w.Do(w.ann, "memory.recall", `{"query":"full"}`)), []string{"beds", "not embedded yet"}, nil)
}

func TestAChangeOfModelEmbedsAgainAndComparesNoTwo(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	other := w.Join("m2", mock.Flags("small"))
	w.Join("m3", mock.Flags("small"))
	w.remember(meant)
	awaitEmbedded(t, other, 1, "small")

	open := gate(t, mock, meant)
	other.Config.EmbedderModel = "large"
	other.Restart()
	awaitDoctor(t, w.Member, "0 of 1 records are embedded with large", "1 are waiting", "warn: this member's model is not the cluster's")
	wantByWords(t, w.Member, "does not have the cluster's model")
	other.Want(w.ann, "memory.recall", meaning, `{"items":[],"notice":null}`)
	open()
	awaitEmbedded(t, other, 1, "large")
	wantByMeaning(other)

	// A member that restarts with the old model does not bring it back.
	w.Restart()
	awaitDoctor(t, w.Member, "1 of 1 records are embedded with large", "not the cluster's")
	if requests := mock.Requests(meant); len(requests) != 2 || requests[1].Model != "large" {
		t.Errorf("it was sent as %v", requests)
	}
}

func TestAnotherModelUnderTheSameNameIsNoticed(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	w.remember(meant)
	awaitEmbedded(t, w.Member, 1, "small")
	mock.SetHook(func(r *embeddertest.Request) (int, string) { r.Model = "swapped"; return 0, "" })
	w.Do(w.Admin, "doctor", "") // or within a minute
	nodetest.Eventually(t, "a new vector", func() bool { return len(mock.Requests(meant)) == 2 })
	awaitEmbedded(t, w.Member, 1, "small")
	wantByMeaning(w.Member)
}

func TestMoreRecordsThanOneStepAreEmbeddedWhenAnEmbedderIsAdded(t *testing.T) {
	t.Parallel()
	const records = 1100
	w, mock := newTeam(t, nodetest.Start(t)), embeddertest.New(t)
	var pipeline strings.Builder
	for i := range records {
		pipeline.WriteString(redistest.Frame("MEMORY.STASH", fieldsOf("key", fmt.Sprint(i), "value", i)))
	}
	conn := redistest.Dial(t, w.RedisAddr())
	conn.Check("AUTH "+w.ann, "OK")
	conn.Send(pipeline.String())
	for range records {
		conn.Reply()
	}
	w.remember(meant)
	w.Want(w.ann, "memory.recall", meaning, `{"items":[],"notice":null}`)
	mock.Flags("small")(&w.Config)
	w.Restart()
	awaitEmbedded(t, w.Member, records+1, "small")
	sent := 0
	for _, r := range mock.Requests("") {
		if !r.Has("Monday") {
			sent += len(r.Input)
		}
	}
	if sent != records+1 {
		t.Errorf("%d texts were sent", sent)
	}
	wantByMeaning(w.Member)
}

func TestAnImportIsEmbeddedAgain(t *testing.T) {
	t.Parallel()
	from, mock := startEmbedding(t)
	from.remember(meant)
	awaitEmbedded(t, from.Member, 1, "small")
	to := at(t, nodetest.Start(t, mock.Flags("large")))
	to.load(at(t, from.Member).export(`{}`), export.Options{})
	awaitEmbedded(t, to.Member, 1, "large")
	wantByMeaning(to.Member)
}

func TestCosinesThatAreShownAlikeAreStillRankedExactly(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.ann, "memory.remember", `{"text":"nearer","embedding":[1,0.0001]}`)
	w.Clock.Advance(time.Second) // a tie would go to the newer
	w.Do(w.ann, "memory.remember", `{"text":"further","embedding":[1,0.0002]}`)
	w.Want(w.ann, "memory.recall", `{"embedding":[1,0]}`, `{"items":[{"text":"nearer","score":1},{"text":"further","score":1}]}`)
}
