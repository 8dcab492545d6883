package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"folkmoot/node/internal/core/embedder"
	"folkmoot/node/internal/op"
)

const sameEmbedder = "give every member the same --embedder and --embedder-model"

// embedding has no finding for a cluster that has never had an embedder.
func embedding(tx *op.Tx) (findings []Finding) {
	s := embedder.StatusOf(tx)
	warn := func(detail, advice string) { findings = append(findings, Finding{checkEmbedder, Warn, detail, advice}) }
	switch {
	case s.Size == 0 && s.Own:
		warn("no record is embedded yet, since the cluster has yet to learn the model", "run this again in a moment")
	case s.Size == 0:
	case !s.Own && !s.Offered:
		return []Finding{fine(checkEmbedder, "no member has one, so searches go by words; the vectors of %s are kept", modelOf(s))}
	case !s.Own:
		warn("this member has none, so it searches by words alone", sameEmbedder)
	case s.Differs:
		warn("this member's model is not the cluster's, so it searches by words alone", sameEmbedder)
	}
	if s.Trouble != "" {
		findings = append(findings, Explained(checkEmbedder, Warn, s.Trouble, embedderAdvice))
	}
	if s.Refused > 0 {
		warn(fmt.Sprintf("it refused a text of %d of the records, which words still find", s.Refused),
			"look at the embedder's log; each is tried again within an hour")
	}
	if s.Size > 0 {
		findings = append(findings, progress(s))
	}
	return findings
}

func modelOf(s embedder.Status) string {
	return fmt.Sprintf("%s (%d numbers)", cmp.Or(s.Model, "the embedder's only model"), s.Size)
}

func progress(s embedder.Status) Finding {
	if s.Queueing {
		return fine(checkEmbedder, "%d records are being queued for %s", s.Records, modelOf(s))
	}
	done := max(0, s.Records-s.Waiting-s.Refused)
	return fine(checkEmbedder, "%d of %d records are embedded with %s, and %d are waiting", done, s.Records, modelOf(s), s.Waiting)
}

const embedderAdvice = "see that the server at --embedder runs; searches go by words meanwhile, and nothing is lost"

// withProbe asks the embedder now. If that fails, it stands for the other warnings, which follow from it.
func withProbe(ctx context.Context, m *op.Member, findings []Finding) []Finding {
	err := embedder.Probe(ctx, m)
	if err == nil {
		return findings
	}
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Check == checkEmbedder && f.Status == Warn })
	return slices.Insert(findings, 0, Explained(checkEmbedder, Warn, err.Error(), embedderAdvice))
}
