package audit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/datadir/seal"
	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// begin returns a transaction in which blocks can be rewritten, as no operation allows.
func begin(t *testing.T) (*op.Tx, *ttlstore.Tx) {
	store, err := ttlstore.Open(filepath.Join(t.TempDir(), "store"), ttlstore.Options{Sealer: seal.New()})
	if err != nil {
		t.Fatal(err)
	}
	writer, err := store.Begin(1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { writer.Close(); _ = store.Close() })
	scope := op.Scope{Member: &op.Member{Limits: op.DefaultLimits, Catalog: &op.Catalog{}}, View: writer.View, Writer: writer}
	tx := scope.Begin(op.ServerCaller, &op.Call{Row: deliverOp})
	signing.Feature.Seeds[0](tx)
	return tx, writer
}

func chainOfSix(t *testing.T) (*op.Tx, *ttlstore.Tx) {
	tx, writer := begin(t)
	for range 3 {
		r := Record{Actor: "ann", Op: "get", Resource: "key:patient:7", Labels: []op.Label{op.SubjectLabel("p7")}, Outcome: OK, Door: "redis"}
		Append(tx, []Record{r, r})
	}
	return tx, writer
}

func rewrite(tx *op.Tx, seq uint64, change func(*block)) {
	b, _ := blockAt(tx, seq)
	number := b.last()
	change(&b)
	tx.PutBlock(number, codec.Encode(b))
}

func TestBulkTheChainRevealsAnyEdit(t *testing.T) {
	for name, edit := range map[string]func(*block){
		"time":     func(b *block) { b.Links[0].AtMillis++ },
		"op":       func(b *block) { b.Links[0].Op = "set" },
		"outcome":  func(b *block) { b.Links[1].Outcome = "denied" },
		"door":     func(b *block) { b.Links[1].Door = "http" },
		"count":    func(b *block) { b.Links[1].Count = 1 },
		"actor":    func(b *block) { b.Links[0].Actor.Words[0] = "bob" },
		"resource": func(b *block) { b.Links[0].About.Words[0] = "key:other" },
		"label":    func(b *block) { b.Links[0].About.Words = b.Links[0].About.Words[:1] },
		"order":    func(b *block) { b.Links[0], b.Links[1] = b.Links[1], b.Links[0] },
		"removal":  func(b *block) { b.Links = b.Links[:1] },
		"words beside a bare commitment": func(b *block) {
			b.Links[0].Actor = text{Words: []string{"bob"}, Commitment: b.Links[0].Actor.commitment()}
		},
	} {
		for _, seq := range []uint64{3, 5} {
			tx, _ := chainOfSix(t)
			rewrite(tx, seq, edit)
			if v, _ := verify(tx, verifyInput{}); v.OK || v.Problem == "" {
				t.Errorf("%s at %d: %+v", name, seq, v)
			}
		}
	}
	for _, last := range []uint64{2, 4, 6} {
		tx, writer := chainOfSix(t)
		writer.DeleteBlock(last)
		if v, _ := verify(tx, verifyInput{}); v.OK {
			t.Errorf("without the block that ends at %d: %+v", last, v)
		}
	}
}

func TestNamesCanBeDroppedAndTheChainStillVerifies(t *testing.T) {
	tx, _ := chainOfSix(t)
	before, _ := verify(tx, verifyInput{})
	rewrite(tx, 3, func(b *block) {
		for i := range b.Links {
			l := &b.Links[i]
			l.Actor, l.About = text{Commitment: l.Actor.commitment()}, text{Commitment: l.About.commitment()}
		}
		if string(b.Links[0].Actor.Commitment) == string(b.Links[1].Actor.Commitment) {
			t.Error("two commitments to one name are alike, so a guess could be checked")
		}
	})
	if after, _ := verify(tx, verifyInput{}); after != before || !after.OK || after.Records != 6 {
		t.Errorf("before %+v, after %+v", before, after)
	}
	if data := string(tx.Block(3)); strings.Contains(data, "ann") || strings.Contains(data, "patient") {
		t.Error("the block still has the names")
	}
	if page, _ := list(tx, listInput{}); page.Items[2].Actor != op.Erased || page.Items[2].Op != "get" || page.Items[4].Actor != "ann" {
		t.Errorf("got %+v", page.Items)
	}
}

func TestBulkAnOverflowLeavesAGapAndARepeatedDeliveryCountsOnce(t *testing.T) {
	tx, _ := begin(t)
	buffer := NewBuffer("id", "m1")
	big := Record{Op: "get", Resource: strings.Repeat("k", 1<<20)}
	const sent = 40
	for range sent {
		buffer.Add(big)
	}
	for call, ok := buffer.Take(time.Now()); ok; call, ok = buffer.Take(time.Now()) {
		tx.Call = &call
		for range 2 {
			if _, err := call.Row.Run(tx); err != nil {
				t.Fatal(err)
			}
		}
	}
	kept, _ := list(tx, listInput{Op: "get"})
	gaps, _ := list(tx, listInput{Op: OpGap})
	if len(gaps.Items) != 1 || len(kept.Items) != maxBufferedBytes>>20 || len(kept.Items)+int(gaps.Items[0].Count) != sent {
		t.Errorf("%d records kept, and the gaps are %+v", len(kept.Items), gaps.Items)
	}
}

func TestABrokenChainIsNotSigned(t *testing.T) {
	for _, seq := range []uint64{1, 3, 5} {
		tx, _ := chainOfSix(t)
		rewrite(tx, seq, func(b *block) { b.Links[0].Op = "set" })
		if _, err := export(tx, ExportInput{}); err == nil || !strings.Contains(err.Error(), "broken") {
			t.Errorf("with record %d changed: %v", seq, err)
		}
	}
}

func TestAnExportLeavesOutWhatAnErasureHasYetToReach(t *testing.T) {
	tx, _ := chainOfSix(t)
	defer RedactWith(redactor)
	redactor.Pending = func(*op.Tx) Redaction { return func(op.Label, int64) Fate { return Goes } }
	page, err := export(tx, ExportInput{})
	if v, _ := verify(tx, verifyInput{}); err != nil || page.Items[5].Hash != v.Head || page.Items[5].Resource != op.Erased || page.Items[5].Labels != nil {
		t.Errorf("got %+v, %v", page.Items, err)
	}
}

func erasing(subject string) Redaction {
	return func(l op.Label, _ int64) Fate {
		if l == op.SubjectLabel(subject) {
			return Goes
		}
		return Stays
	}
}

func TestWhatAnIndivisibleRecordMustKeepIsCarriedOver(t *testing.T) {
	tx, _ := begin(t)
	r := Record{AtMillis: 5, Actor: "ann", Op: "memory.list", Resource: "memory:ann", Labels: op.About{Subjects: []op.Subject{"cy", "di"}}.With()}
	old := r.link(new(salts))
	old.About = newText(r.words(), false, new(salts)) // as format 1 wrote it
	end := old.follow(digest{}, 1)
	tx.PutBlock(1, codec.Encode(block{First: 1, Links: []link{old}}))
	heads.Put(tx, "", end[:], 1, op.Never)

	Redact(tx, 0, 1, erasing("di"))
	want := item{Seq: 2, At: time.UnixMilli(5).UTC(), Actor: "ann", Op: r.Op, Resource: r.Resource, CarriedFrom: 1}
	if page, _ := list(tx, listInput{Subject: "cy"}); len(page.Items) != 1 || page.Items[0] != want {
		t.Errorf("got %+v", page.Items)
	}
	if page, _ := list(tx, listInput{Subject: "di"}); len(page.Items) != 0 {
		t.Errorf("the erased has %+v", page.Items)
	}
	if v, _ := verify(tx, verifyInput{}); !v.OK {
		t.Error(v.Problem)
	}
}

func TestAnExportedLabelCannotBeChangedOrPassedOffAsErased(t *testing.T) {
	tx, _ := chainOfSix(t)
	for want, edit := range map[string]func(l link) link{
		"was changed":         func(l link) link { l.About.Words = []string{l.About.Words[0], "subject:p8"}; return l },
		"made to look erased": func(l link) link { l.About = l.About.reducedTo([]string{l.About.Words[0], op.Erased}); return l },
	} {
		page, _ := export(tx, ExportInput{})
		last, _ := page.Items[5].link()
		_, end := head(tx)
		page.Items[5] = edit(last).entry(6, end)
		var k Checker
		err := k.Checkpoint(page.Checkpoint)
		for _, e := range page.Items {
			err = cmp.Or(err, k.Record(e))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNoSaltIsUsedTwice(t *testing.T) {
	tx, _ := begin(t)
	plain := Record{Actor: "ann", Resource: "memory:ann"}
	tagged := Record{Actor: "ann", Resource: "memory:ann", Labels: op.About{Subjects: []op.Subject{"cy", "di"}}.With()}
	Append(tx, []Record{plain, tagged, plain, tagged, plain})
	seen := map[string]bool{string(make([]byte, saltBytes)): true}
	for _, l := range holding(tx, 1).Links {
		for salt := range slices.Chunk(slices.Concat(l.Actor.Salt, l.About.Salt), saltBytes) {
			seen[string(salt)] = true
		}
	}
	if want := 1 + 3*2 + 2*4; len(seen) != want {
		t.Errorf("there are %d different salts, not %d", len(seen)-1, want-1)
	}
}
