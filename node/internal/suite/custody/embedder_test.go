package custody_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/core/embedder/embeddertest"
	"folkmoot/node/internal/nodetest"
)

func TestRecordsAreEmbeddedInBatchesOnceForTheCluster(t *testing.T) {
	t.Parallel()
	mock := embeddertest.New(t)
	c := nodetest.StartCluster(t, 3, mock.Flags("small"))
	w, open := newTeam(t, c.Follower()), gate(t, mock, "note")
	for i := range 70 {
		w.remember(fmt.Sprintf("note %d.", i))
	}
	awaitDoctor(t, w.Member, "0 of 70 records are embedded", "70 are waiting")
	open()
	awaitEmbedded(t, w.Member, 70, "small")
	if requests := len(mock.Requests("note")); requests > 4 {
		t.Errorf("70 texts took %d requests", requests)
	}

	// Whichever member did the work, the others take over from it, and repeat none.
	for i, m := range c.Members {
		m.Stop()
		other := c.Members[(i+1)%3]
		other.Do(other.Admin, "memory.remember", fieldsOf("text", fmt.Sprintf("note %d.", 70+i)))
		awaitEmbedded(t, other, 71+i, "small")
		m.Restart()
	}
	for i := range 73 {
		if requests := len(mock.Requests(fmt.Sprintf("note %d.", i))); requests != 1 {
			t.Errorf("note %d was sent %d times", i, requests)
		}
	}
}

func TestAMemberWhoseEmbedderFailsLeavesTheWorkToAnother(t *testing.T) {
	t.Parallel()
	w, first := startEmbedding(t)
	w.remember("one")
	awaitEmbedded(t, w.Member, 1, "small")
	second := embeddertest.New(t)
	w.Join("m2", second.Flags("small"))
	first.SetHook(func(*embeddertest.Request) (int, string) { return http.StatusInternalServerError, "out of memory" })
	w.remember("two")
	awaitDoctor(t, w.Member, "2 of 2 records", "warn: it answered 500: out of memory")
	if len(second.Requests("two")) != 1 || len(second.Requests("one")) != 0 {
		t.Errorf("the second embedder had %v", second.Requests(""))
	}
}

func TestOnlyAChangedTextIsEmbeddedAgain(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	w.Do(w.ann, "task.add", `{"team":"ward","type":"count","description":"Count the beds"}`)
	w.writeAbout("doc.write", "ward.md", "# North\nSix beds\n# South\nFour beds\n")
	awaitEmbedded(t, w.Member, 2, "small")
	w.Do(w.ann, "task.claim", `{"team":"ward"}`)
	w.Do(w.ann, "doc.append", `{"path":"ward.md","section":"South","content":"One cot"}`)
	awaitEmbedded(t, w.Member, 2, "small")
	for words, want := range map[string]int{"Count the beds": 1, "Six beds": 1, "Four beds": 2, "One cot": 1} {
		if requests := len(mock.Requests(words)); requests != want {
			t.Errorf("%q was sent %d times, want %d", words, requests, want)
		}
	}
}

func TestLongTextsAreCutAndBadOnesHoldUpNoOther(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	var mended, down atomic.Bool
	down.Store(true)
	mock.SetHook(func(r *embeddertest.Request) (int, string) {
		switch {
		case down.Load():
			return http.StatusServiceUnavailable, "loading"
		case slices.ContainsFunc(r.Input, func(text string) bool { return len(text) > 200 }):
			return http.StatusInternalServerError, "input is too large to process"
		case r.Has("invalid") && !mended.Load():
			return http.StatusBadRequest, "cannot take " + r.Input[0]
		case r.Has("poison") && !mended.Load():
			return http.StatusInternalServerError, "cannot take " + r.Input[0]
		}
		return 0, ""
	})
	for _, words := range []string{"first", "invalid", "poison", "long " + strings.Repeat("é", 1000), "last"} {
		w.remember(words)
	}
	awaitDoctor(t, w.Member, "warn: it answered 503: loading")
	down.Store(false)
	awaitDoctor(t, w.Member, "3 of 5 records", "0 are waiting", "warn: it refused a text of 2 of the records")
	sent := mock.Requests("long é")
	if fitted := sent[len(sent)-1].Input[0]; len(fitted) < 150 || len(fitted) > 200 || !strings.HasSuffix(fitted, "é") {
		t.Errorf("the long text became %q", fitted)
	}
	mended.Store(true)
	w.Restart()
	awaitEmbedded(t, w.Member, 5, "small")
}

func TestAnErasedTextIsInNoVectorOnAnyMember(t *testing.T) {
	t.Parallel()
	mock := embeddertest.New(t)
	c := nodetest.StartCluster(t, 3, mock.Flags("small"))
	w := newTeam(t, c.Leader())
	w.grantAll()
	w.remember("Zebra has a rash", "A")
	w.remember("Yak has a cough", "B")
	w.writeAbout("doc.write", "ward.md", "Six beds\n")
	w.writeAbout("doc.append", "ward.md", "Zebra is in bed 4\n", "A")
	awaitEmbedded(t, w.Member, 3, "small")
	var erased []string
	for _, r := range mock.Requests("Zebra") {
		erased = append(erased, slices.DeleteFunc(r.Input, func(text string) bool { return !strings.Contains(text, "Zebra") })...)
	}
	var needles []string
	for _, words := range erased {
		needles = append(needles, vectorBytes(words))
	}
	if len(erased) != 2 || w.Remnants(needles[0]) == nil || w.Remnants(needles[1]) == nil {
		t.Fatalf("the vectors of %q are not there to begin with", erased)
	}

	// From here on the worker is stuck, so the erasure has no help from it. Its late answer must not be stored either.
	open := gate(t, mock, "Zebra")
	w.remember("Zebra is better", "A")
	awaitRequest(t, mock, "Zebra is better")
	needles = append(needles, vectorBytes("Zebra is better"))
	w.await(w.erase(`"subject":"A"`))
	wantNone := func() {
		t.Helper()
		for _, m := range c.Members {
			if files := nodetest.Remnants(t, m.Config.DataDir, "", needles...); files != nil {
				t.Errorf("%s has an erased vector in %v", m.Name(), files)
			}
		}
	}
	wantNone()
	open()
	awaitEmbedded(t, w.Member, 2, "small")
	wantNone()
	if w.Remnants(vectorBytes("Yak has a cough")) == nil {
		t.Error("another's vector has gone too")
	}
}

func TestAVectorGoesWithItsTextThoughThereIsNoEmbedderAnyMore(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	w.Do(w.ann, "memory.remember", `{"text":"expiring","ttl":"1m"}`)
	forgotten := w.remember("forgotten")
	w.writeAbout("doc.write", "ward.md", "overwritten")
	w.remember("kept")
	awaitEmbedded(t, w.Member, 4, "small")
	sent := mock.Requests("overwritten")[0].Input
	overwritten := sent[slices.IndexFunc(sent, func(text string) bool { return strings.Contains(text, "overwritten") })]

	w.Config.Embedder, w.Config.EmbedderModel = "", ""
	w.Restart()
	awaitDoctor(t, w.Member, "ok: no member has one", "the vectors of small (64 numbers) are kept")
	w.Do(w.ann, "memory.forget", fieldsOf("id", forgotten))
	w.writeAbout("doc.write", "ward.md", "new")
	w.Clock.Advance(2 * time.Minute)
	w.remember("erased", "A")
	w.await(w.erase(`"subject":"A"`)) // which leaves nothing deleted in the files
	for words, want := range map[string]bool{"expiring": false, "forgotten": false, overwritten: false, "kept": true} {
		if files := w.Remnants(vectorBytes(words)); (files != nil) != want {
			t.Errorf("the vector of %q is in %v", words, files)
		}
	}

	mock.Flags("small")(&w.Config)
	w.Restart()
	awaitEmbedded(t, w.Member, 2, "small")
	if len(mock.Requests("kept")) != 1 {
		t.Error("a vector was made again")
	}
}

func TestWhatIsSentIsAuditedUnderItsSubjectsFirst(t *testing.T) {
	t.Parallel()
	w, mock := startEmbedding(t)
	gate(t, mock, "rash")
	w.remember("a rash", "MRN-1")
	awaitRequest(t, mock, "rash")
	w.Want(w.Admin, "audit.list", `{"op":"embedder.send","subject":"MRN-1"}`, `{"items":[{"actor":"folkmoot","resource":"embedder:small"}]}`)
}

func TestTheEmbeddersKeyIsSentAndNeverShown(t *testing.T) {
	t.Parallel()
	mock, file := embeddertest.New(t), filepath.Join(t.TempDir(), "key")
	mock.SetHook(func(r *embeddertest.Request) (int, string) {
		if r.Key != "right" {
			return http.StatusUnauthorized, r.Key + " is no key"
		}
		return 0, ""
	})
	nodetest.Must(t, os.WriteFile(file, []byte("wrong\n"), 0o600))
	w := newTeam(t, nodetest.Start(t, mock.Flags("small"), func(c *node.Config) { c.EmbedderKeyFile = file }))
	w.remember("one")
	awaitDoctor(t, w.Member, "warn: it answered 401: [key] is no key; check its --embedder-key-file")
	nodetest.Must(t, os.WriteFile(file, []byte("right\n"), 0o600))
	awaitEmbedded(t, w.Member, 1, "small")
}

// Each of these is refused before the member opens any connection.
func TestBadEmbedderFlagsAreRefused(t *testing.T) {
	t.Parallel()
	for words, c := range map[string]node.Config{
		"add --embedder http://HOST/v1":        {EmbedderModel: "small"},
		"--embedder: write it as http://":      {Embedder: "embedder.invalid:8080"},
		"use --embedder-key-file":              {Embedder: "https://key@embedder.invalid/v1"},
		"--embedder-key-file cannot be read":   {Embedder: "https://embedder.invalid/v1", EmbedderKeyFile: filepath.Join(t.TempDir(), "none")},
		"--embedder-model is longer":           {Embedder: "https://embedder.invalid/v1", EmbedderModel: strings.Repeat("m", 300)},
		"records go to the embedder without T": {Embedder: "http://embedder.invalid/v1", Profile: "hipaa", KeyFile: filepath.Join(t.TempDir(), "key")},
	} {
		// The folder cannot be made, so the member would not start even if its flags were taken.
		c.DataDir = filepath.Join(os.DevNull, "data")
		if n, err := node.Start(t.Context(), c); err == nil {
			t.Errorf("it started in spite of %q: %v", words, n.Close())
		} else if !strings.Contains(err.Error(), words) {
			t.Errorf("got %q, want %q", err, words)
		}
	}
}

func TestTheHipaaProfileAllowsAnEmbedderOnLoopback(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, embeddertest.New(t).Flags("small"), func(c *node.Config) {
		c.Profile, c.TLSNames, c.KeyFile = "hipaa", []string{"ward.example"}, filepath.Join(t.TempDir(), "key")
	})
	m.Do(m.Admin, "memory.remember", `{"text":"a rash"}`)
	awaitEmbedded(t, m, 1, "small")
}
