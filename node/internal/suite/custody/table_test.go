package custody_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/ttlstore"
)

func TestANewTableGetsPagingExportErasureHoldsAndAuditLabels(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for i := 1; i <= 11; i++ {
		s.Do(s.Admin, "referral.add", fmt.Sprintf(`{"clinic":"eyes","subjects":["p%d"]}`, i))
	}
	s.Do(s.Admin, "referral.add", `{"clinic":"ears","subjects":["p10"]}`)

	s.Want(s.Admin, "referral.list", `{"clinic":"eyes","after":"ref_8","limit":2}`, `{"items":[{"id":"ref_9"},{"id":"ref_10"}],"next":"ref_10"}`)
	s.WantTrail(`{"subject":"p9"}`, `[{"op":"referral.add"},{"op":"referral.list"}]`)
	s.WantTrail(`{"subject":"p11"}`, `[{"op":"referral.add"}]`) // it was read to find the page's end, and not shown

	other := s.beside()
	other.load(s.export(`{"subject":"p10"}`), export.Options{})
	other.Want(other.Admin, "referral.list", `{"clinic":"eyes"}`, `{"items":[{"id":"ref_10","from":"admin"}]}`)
	other.Want(other.Admin, "referral.add", `{"clinic":"eyes"}`, `{"id":"ref_13"}`)

	s.Want(s.Admin, "hold.place", `{"subject":"p10"}`, `{"counts":{"referrals":2}}`)
	s.WantError(s.Admin, "erase.request", `{"agent":"admin","reason":"asked"}`, "denied", "legal hold")
	s.Do(s.Admin, "hold.release", `{"subject":"p10"}`)
	s.Want(s.Admin, "erase.request", `{"subject":"p10","reason":"asked"}`, `{"counts":{"referrals":2}}`)
	s.Want(s.Admin, "referral.list", `{"clinic":"eyes","after":"ref_9"}`, `{"items":[{"id":"ref_11"}]}`)
	s.Want(s.Admin, "referral.list", `{"clinic":"ears"}`, `{"items":[]}`)
}

func TestTheArchitecturePageQuotesTheExample(t *testing.T) {
	t.Parallel()
	page, pageErr := os.ReadFile("../../../../docs/architecture.md")
	example, exampleErr := os.ReadFile("table_example_test.go")
	if pageErr != nil || exampleErr != nil {
		t.Fatal(pageErr, exampleErr)
	}
	blocks := strings.Split(string(page), "```go\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("the page has no example")
	}
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(string(example), code) {
			t.Errorf("table_example_test.go does not hold:\n%s", code)
		}
	}
}

// A ward has beds, which are its parts, and a bed can be leased. These use the rest of what a Spec declares.

type ward struct {
	Name string `json:"name"`
}

type bed struct {
	Ward  string   `json:"ward"`
	Name  string   `json:"name"`
	For   []string `json:"for,omitempty"`
	Note  string   `json:"note,omitempty"`
	Freed int      `json:"freed,omitempty"`
	table.Lease
	op.About
}

var (
	wards = table.Declare(table.New[ward]("test.ward"), table.Spec[ward]{
		Lifetime: func(ward) time.Duration { return time.Hour },
		Export:   table.Export{Never: "it is a test's"},
	})
	beds = table.Declare(table.New[bed]("test.bed"), table.Spec[bed]{
		Kind:      "beds",
		Parent:    wards,
		ParentKey: func(_ string, b bed) string { return b.Ward },
		Audience:  func(b bed) []string { return b.For },
		Lease:     func(b bed) table.Lease { return b.Lease },
		Lapse:     func(_ *op.Tx, b *bed) { b.End(); b.Freed++ },
		Changed:   failWhileJammed,
		Export:    table.Export{Never: "it is a test's"},
	})
)

// failWhileJammed fails each write of a bed while there is a ward named jam.
func failWhileJammed(tx *op.Tx, _, _ *bed) {
	if wards.Has(tx, "jam") {
		tx.Check(op.Conflict("the beds are jammed"))
	}
}

type bedInput struct {
	Ward  string   `json:"ward"`
	Name  string   `json:"name,omitempty"`
	Count int      `json:"count,omitempty"`
	For   []string `json:"for,omitempty"`
	Lease op.TTL   `json:"lease,omitempty"`
	op.About
}

func wardRow[Out any](name string, run func(*op.Tx, bedInput) Out) *op.Row {
	spec := op.Spec{Name: name, Tier: tiers.Observer, Resource: "ward:ward"}
	return op.Write(spec, func(tx *op.Tx, in bedInput) (Out, error) { return run(tx, in), nil })
}

type census struct {
	Beds   int `json:"beds"`
	Leased int `json:"leased"`
}

func init() {
	catalog.Extra = append(catalog.Extra, op.Feature{Observers: []func(*op.Member) op.Observer{meters.Observer}, Rows: []*op.Row{
		wardRow("ward.open", func(tx *op.Tx, in bedInput) op.None {
			wards.Put(tx, in.Ward, ward{in.Ward})
			for i := range in.Count {
				b := bed{Ward: in.Ward, Name: fmt.Sprint(in.Name, i), For: in.For, Note: "by the window", About: in.About}
				if in.Lease != 0 {
					b.Lease = table.Grant(tx, "test.fence", time.Duration(in.Lease))
				}
				beds.Put(tx, b.Name, b)
			}
			return op.None{}
		}),
		wardRow("ward.close", func(tx *op.Tx, in bedInput) op.None { wards.Delete(tx, in.Ward); return op.None{} }),
		wardRow("ward.reopen", func(tx *op.Tx, in bedInput) op.None {
			wards.Delete(tx, in.Ward)
			wards.Put(tx, in.Ward, ward{in.Ward})
			beds.Put(tx, "new", bed{Ward: in.Ward, Name: "new"})
			return op.None{}
		}),
		wardRow("ward.census", func(tx *op.Tx, _ bedInput) census {
			return census{beds.Count(tx, table.All), beds.CountLeasedTo(tx, tx.Caller.Name)}
		}),
		wardRow("bed.show", func(tx *op.Tx, in bedInput) bed { b, _ := beds.Get(tx, in.Name); return b }),
		wardRow("bed.list", func(tx *op.Tx, _ bedInput) op.List[bed] {
			return op.Collect(tx, op.Page{}, beds.Scan(tx, table.All), nil)
		}),
		op.Read(op.Spec{Name: "log.meter", Tier: tiers.Observer, Here: true}, func(tx *op.Tx, _ op.None) (logged, error) {
			m := meters.Of(tx.Member())
			return logged{m.changes.Load(), m.bytes.Load()}, nil
		}),
	}})
}

func (s site) awaitBeds(n int) {
	s.t.Helper()
	nodetest.Eventually(s.t, fmt.Sprint("there are ", n, " beds"), func() bool {
		return s.Do(s.Admin, "ward.census", `{"ward":"w"}`)["beds"] == float64(n)
	})
}

func TestTheGuardRefusesAGetAndThinsAList(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	ann, bob := s.Agent("ann", "observer"), s.Agent("bob", "observer")
	s.Do(s.Admin, "ward.open", `{"ward":"w","name":"a","count":1,"for":["ann"],"subjects":["pa"]}`)
	s.Do(s.Admin, "ward.open", `{"ward":"w","name":"b","count":1,"for":["ann","bob"],"subjects":["pb"]}`)

	s.WantError(bob, "bed.show", `{"ward":"w","name":"a0"}`, "denied", "access.grant")
	s.Want(bob, "bed.list", `{"ward":"w"}`, `{"items":[{"name":"b0"}]}`)
	s.Want(ann, "bed.show", `{"ward":"w","name":"a0"}`, `{"note":"by the window"}`)
	s.WantTrail(`{"subject":"pa"}`, `[{"op":"ward.open"},{"outcome":"denied"},{"actor":"ann"}]`)
	s.WantTrail(`{"subject":"pb"}`, `[{"op":"ward.open"},{"actor":"bob","op":"bed.list"}]`)
}

func TestPartsGoWithTheirParent(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	const many = `{"ward":"w","name":"b","count":2500,"subjects":["p"]}`

	s.Do(s.Admin, "ward.open", many)
	s.Do(s.Admin, "hold.place", `{"subject":"p"}`)
	s.WantError(s.Admin, "ward.close", `{"ward":"w"}`, "denied", "legal hold")
	s.Do(s.Admin, "hold.release", `{"subject":"p"}`)
	s.Do(s.Admin, "ward.close", `{"ward":"w"}`)
	s.awaitBeds(0)

	s.Do(s.Admin, "ward.open", many)
	s.Do(s.Admin, "ward.reopen", `{"ward":"w"}`)
	s.Want(s.Admin, "bed.list", `{"ward":"w"}`, `{"items":[{"name":"new"}]}`)

	s.Clock.Advance(time.Hour)
	s.awaitBeds(0)
}

func TestALeaseLapsesOnceAndOnTimeHoweverManyAreDue(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	s.Do(s.Admin, "ward.open", `{"ward":"w","name":"b","count":5000,"lease":"1m"}`)
	s.Clock.Advance(time.Minute - time.Millisecond)
	s.Want(s.Admin, "bed.show", `{"ward":"w","name":"b999"}`, `{"holder":"admin","fence":1000}`)
	s.Want(s.Admin, "ward.census", `{"ward":"w"}`, `{"leased":5000}`)

	s.Clock.Advance(time.Millisecond)
	const lapsed = `{"holder":null,"fence":1000,"freed":1}`
	s.Want(s.Admin, "bed.show", `{"ward":"w","name":"b999"}`, lapsed) // the leader comes to this one last
	nodetest.Eventually(t, "every lapse is stored", func() bool { return s.Do(s.Admin, "ward.census", `{"ward":"w"}`)["leased"] == 0.0 })
	s.Restart()
	s.Want(s.Admin, "bed.show", `{"ward":"w","name":"b999"}`, lapsed)
}

func TestALapseThatFailsIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	s.Do(s.Admin, "ward.open", `{"ward":"w","name":"b","count":1,"lease":"1m"}`)
	s.Do(s.Admin, "ward.open", `{"ward":"jam"}`)
	const lapsed = `{"holder":null,"freed":1}`
	for range 2 {
		s.Clock.Advance(time.Minute)
		s.Want(s.Admin, "ward.census", `{"ward":"w"}`, `{"leased":1}`)
		s.Want(s.Admin, "bed.show", `{"ward":"w","name":"b0"}`, lapsed)
	}
	s.Do(s.Admin, "ward.close", `{"ward":"jam"}`)
	s.Clock.Advance(time.Minute)
	s.Want(s.Admin, "ward.census", `{"ward":"w"}`, `{"leased":0}`)
	s.Want(s.Admin, "bed.show", `{"ward":"w","name":"b0"}`, lapsed)
}

// meter counts what the log has carried.
type meter struct{ changes, bytes atomic.Int64 }

type logged struct {
	Changes int64 `json:"changes"`
	Bytes   int64 `json:"bytes"`
}

var meters op.PerMember[meter]

func (*meter) Rebuild(*op.Tx) {}

// Applied leaves out the entries that only deliver audit records, which come at times of their own.
func (m *meter) Applied(_ *op.Tx, effects op.Effects) {
	metered := func(t ttlstore.Touch) bool {
		return strings.HasPrefix(t.Name(), "task") || strings.HasPrefix(t.Name(), "doc")
	}
	if slices.ContainsFunc(effects.Touched, metered) {
		m.changes.Add(int64(len(effects.Touched) - delivered(effects.Touched)))
		m.bytes.Add(int64(effects.Bytes))
	}
}

// delivered counts the changes of a delivery that happens to share an entry. They run from its receipt to the chain's new head.
func delivered(all []ttlstore.Touch) int {
	in := func(space string) func(ttlstore.Touch) bool {
		return func(t ttlstore.Touch) bool { return strings.HasPrefix(t.Name(), space+"\x00") }
	}
	first := slices.IndexFunc(all, in("audit.receipt"))
	if first < 0 {
		return 0
	}
	return 1 + slices.IndexFunc(all[first:], in("audit.head"))
}

func (s site) logs(calls func()) (changes, bytes float64) {
	before := s.Do(s.Admin, "log.meter", "")
	calls()
	after := s.Do(s.Admin, "log.meter", "")
	return after["changes"].(float64) - before["changes"].(float64), after["bytes"].(float64) - before["bytes"].(float64)
}

func TestClaimingAndCompletingATaskLogsFewChanges(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	ann := s.Agent("ann", "contributor")
	s.Do(s.Admin, "access.grant", `{"to":"ann","subject":"p1"}`)
	s.Do(s.Admin, "task.add", `{"team":"ward","type":"review","context":{"bed":4},"subjects":["p1"]}`)
	changes, _ := s.logs(func() {
		s.Do(ann, "task.claim", `{"team":"ward"}`)
		s.Do(ann, "task.complete", `{"id":"task_1","fence":1,"result":"fine"}`)
	})
	t.Log(changes, "changes")
	if changes == 0 || changes > 8 {
		t.Errorf("%v changes were logged", changes)
	}
}

func TestRenewingATaskMovesNoContext(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for i, size := range []int{1000, 1_000_000} {
		s.Do(s.Admin, "task.add", fmt.Sprintf(`{"team":"ward","type":"review","context":%q}`, strings.Repeat("x", size)))
		s.Do(s.Admin, "task.claim", `{"team":"ward"}`)
		var answer string
		_, bytes := s.logs(func() {
			answer = text(s.Do(s.Admin, "task.renew", fmt.Sprintf(`{"id":"task_%d","fence":%[1]d,"request_id":"r%[1]d"}`, i+1)))
		})
		if bytes == 0 || bytes > 2000 || len(answer) > 1000 {
			t.Errorf("with a context of %d bytes, %v were logged and %d answered", size, bytes, len(answer))
		}
	}
}
