package embedder

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

const (
	// A batch is small, since a query may have to wait behind it in the embedder.
	maxBatchTexts, maxBatchBytes = 32, 32 << 10
	// maxBatchRecords also counts those that turn out to have all their vectors.
	maxBatchRecords = 256

	// A text is refused once it has failed so often by itself, each time at least so long after the last.
	maxStrikes     = 5
	betweenStrikes = time.Second
)

// batch is a part of the queue.
type batch struct {
	model   uint64 // see table.VectorModel
	records []queued
	send    []*text
	// next is the cursor after the last record, or "" if the queue has no more.
	next string
}

// queued is a record, with those of its texts that the batch deals with.
type queued struct {
	table.Ref
	texts []*text
}

type text struct {
	table.Text
	// answered is set once the embedder has embedded or refused it. A refused text has no numbers.
	answered bool
	numbers  vector.Numbers
}

// suspects are the texts that have been in a request which failed. Each is sent by itself from then on, so that it holds up no other.
type suspects map[table.Digest]suspicion

type suspicion struct {
	strikes int
	last    time.Time
}

// takeBatch reads the records that follow a cursor.
func takeBatch(tx *op.Tx, after string, known suspects) (b batch) {
	b.model = table.VectorModel(tx)
	bytes, budget := 0, table.NewBudget(tx)
	full := func() bool { return len(b.send) == maxBatchTexts || bytes >= maxBatchBytes }
	for cursor, ref := range table.Unembedded(tx, after) {
		record, lacking := queued{Ref: ref}, ref.UnembeddedUnchecked(tx)
		for _, t := range lacking {
			switch s := known[t.Digest]; {
			case s.strikes >= maxStrikes:
				record.texts = append(record.texts, &text{Text: t, answered: true})
			case !full() && time.Since(s.last) >= betweenStrikes:
				b.send, bytes = append(b.send, &text{Text: t}), bytes+len(t.Wording)
				record.texts = append(record.texts, b.send[len(b.send)-1])
			}
		}
		if len(record.texts) == len(lacking) || slices.ContainsFunc(record.texts, func(t *text) bool { return !t.answered }) {
			b.records = append(b.records, record)
		}
		if full() || len(b.records) == maxBatchRecords || !budget.Spend() {
			b.next = cursor
			break
		}
	}
	return b
}

// sending lists what the batch would send.
func (b batch) sending() (s sending) {
	for _, record := range b.records {
		if len(record.texts) > 0 {
			s.Records = append(s.Records, idOf(record.Ref))
		}
	}
	for _, t := range b.send {
		s.Texts = append(s.Texts, t.Digest)
	}
	return s
}

// outcome returns what there is to store.
func (b batch) outcome() outcome {
	out := outcome{Model: b.model}
	for _, record := range b.records {
		e := embedded{Record: idOf(record.Ref)}
		for _, t := range record.texts {
			if t.answered {
				stored, _ := t.numbers.MarshalBinary() // which never fails
				e.Digests, e.Vectors = append(e.Digests, t.Digest), append(e.Vectors, stored)
			}
		}
		if len(e.Digests) > 0 || len(record.texts) == 0 {
			out.Records = append(out.Records, e)
		}
	}
	return out
}

var errOtherModel = errors.New("it has changed its model")

// embed answers as many of the texts as it can. It fails only if the embedder does, whatever it is sent.
func (w *worker) embed(ctx context.Context, texts []*text) error {
	together := slices.DeleteFunc(slices.Clone(texts), func(t *text) bool { _, suspect := w.suspects[t.Digest]; return suspect })
	if len(together) > 1 {
		if err := w.request(ctx, together); isBusy(err) {
			return errBusy(err)
		} else if err != nil {
			for _, t := range together {
				w.suspects[t.Digest] = suspicion{}
			}
			if err := w.confirmModel(ctx); err != nil {
				return err
			}
		}
	}
	for _, t := range texts {
		if t.answered {
			continue
		}
		if err := w.embedAlone(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) embedAlone(ctx context.Context, t *text) error {
	failure := w.request(ctx, []*text{t})
	if failure == nil {
		delete(w.suspects, t.Digest)
		return nil
	} else if isBusy(failure) {
		return errBusy(failure)
	}
	s := suspicion{w.suspects[t.Digest].strikes + 1, time.Now()}
	err := w.confirmModel(ctx)
	if err == nil && (tooLong(failure) || hasStatus(failure, http.StatusBadRequest, http.StatusUnprocessableEntity)) {
		s.strikes = maxStrikes // it would say the same again
	}
	w.suspects[t.Digest], t.answered = s, s.strikes >= maxStrikes
	return err
}

// request embeds some texts in one request, or a single one in as many as it takes to cut it to fit.
// Its error may repeat a text, so it must not be logged or shown.
func (w *worker) request(ctx context.Context, texts []*text) (err error) {
	ctx, cancel := within(ctx, requestTimeout)
	defer cancel()
	wordings, embeddings := make([]string, len(texts)), make([][]float32, 1)
	for i, t := range texts {
		wordings[i] = t.Wording
	}
	if len(texts) == 1 {
		embeddings[0], err = w.client.embedToFit(ctx, wordings[0])
	} else {
		embeddings, err = w.client.embed(ctx, wordings...)
	}
	if err != nil {
		return err
	} else if len(embeddings[0]) != w.model.Load().size() {
		return errOtherModel
	}
	for i, t := range texts {
		t.answered, t.numbers = true, embeddings[i]
	}
	return nil
}

// confirmModel tells a text that fails from an embedder that does.
func (w *worker) confirmModel(ctx context.Context) error {
	m, err := w.client.identify(ctx, requestTimeout)
	if err == nil && !m.sameAs(*w.model.Load()) {
		return errOtherModel
	}
	return err
}
