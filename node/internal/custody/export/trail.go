package export

import (
	"context"
	"io"
	"slices"

	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// maxNoted bounds the subjects of one audit record. An export with more has several.
const maxNoted = 1000

type noteInput struct {
	Export taken      `json:"export"`
	Labels []op.Label `json:"labels,omitempty" items:"1000"`
}

// noteOp writes the audit record of an export, under some of the people in it.
var noteOp = op.Write(op.Spec{Name: "export.note", Tier: tiers.Steward, Resource: "export", Unlisted: true}, note)

func note(tx *op.Tx, in noteInput) (op.None, error) {
	tx.Trace.Op = takeOp.Name
	tx.Inherit(in.Labels...)
	if t, err := in.Export.Selector.Resolve(tx); err != nil { // take has checked it, so there is none
		tx.About("export", lines.Everything+"/"+in.Export.ID)
	} else {
		tx.About("export", t.Kind+"/"+in.Export.ID)
		tx.Touch(t.Kind, t.Name)
		tx.Inherit(t.Label)
	}
	switch {
	case in.Export.Plaintext:
		tx.Touch("export", "plaintext")
	case len(in.Export.Recipients) > 0:
		tx.Touch("export", "encrypted")
	}
	return op.None{}, nil
}

// witness is the writer through which an export leaves. No byte passes until
// the trail durably has the export under each person whose data may be in it.
type witness struct {
	out     io.Writer
	note    func(subjects []op.Label) error
	begun   bool
	seen    map[op.Label]bool // canonical
	unnoted []op.Label
}

func (s *Service) witness(ctx context.Context, who op.Principal, t taken, out io.Writer) *witness {
	return &witness{out: out, seen: map[op.Label]bool{}, note: func(subjects []op.Label) error {
		_, err := op.DoOne(ctx, s.path, who, op.NewCall(noteOp, noteInput{t, subjects}))
		return err
	}}
}

// see takes the labels of a record that is about to be written.
func (w *witness) see(labels []op.Label) {
	for _, label := range labels {
		if label.IsSubject() && !w.seen[label.Canonical()] {
			w.seen[label.Canonical()], w.unnoted = true, append(w.unnoted, label)
		}
	}
}

func (w *witness) Write(p []byte) (int, error) {
	for !w.begun || len(w.unnoted) > 0 {
		n := min(len(w.unnoted), maxNoted)
		if err := w.note(w.unnoted[:n]); err != nil {
			return 0, err
		}
		w.begun, w.unnoted = true, slices.Delete(w.unnoted, 0, n)
	}
	return w.out.Write(p)
}
