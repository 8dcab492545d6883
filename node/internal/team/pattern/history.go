package pattern

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// keepPast stores a superseded version or a rejected revision.
func keepPast(tx *op.Tx, p Pattern) {
	key := pastKey(p.ID, p.Version)
	if p.Status == Rejected {
		prefix := rejectedPrefix(p.ID, p.Version)
		for n := past.Count(tx, table.Prefix(prefix)); key == pastKey(p.ID, p.Version) || past.Has(tx, key); n++ { // an erasure leaves gaps
			key = fmt.Sprintf("%s%06d", prefix, n)
		}
	}
	past.Put(tx, key, p)
}

// atVersion returns a version of the current pattern p. Zero is p itself.
func atVersion(tx *op.Tx, p Pattern, version int) (Pattern, error) {
	if version == 0 || version == p.Version {
		return p, nil
	}
	if earlier, ok := past.Get(tx, pastKey(p.ID, version)); ok {
		return earlier, nil
	}
	if next, ok := revisions.Get(tx, p.ID); ok && next.Version == version {
		return next, nil
	}
	return Pattern{}, op.NotFound("%s has no version %d; its current one is %d, and pattern.history shows them all",
		p.ID, version, p.Version)
}

// versions yields all that there is of the current pattern p, oldest first, after a cursor.
func versions(tx *op.Tx, p Pattern, after string) iter.Seq2[string, Pattern] {
	return func(yield func(string, Pattern) bool) {
		all, current := table.Prefix(p.ID+"/").After(after), pastKey(p.ID, p.Version)
		scan := func(span table.Span) bool {
			for key, earlier := range past.Scan(tx, span) {
				if !yield(key, earlier) {
					return false
				}
			}
			return true
		}
		if after < current && (!scan(table.Span{From: all.From, To: current}) || !yield(current, p)) || !scan(all.After(current)) {
			return
		}
		if next, waits := revisions.Visit(tx, p.ID); waits && after < pastKey(p.ID, next.Version) {
			yield(pastKey(p.ID, next.Version), next)
		}
	}
}

var historyOp = op.Read(op.Spec{
	Name: "pattern.history",
	Help: "List every version of a pattern, oldest first, with who changed it and why.",
	Tier: tiers.Observer, Resource: "pattern:id",
}, history)

type historyInput struct {
	Ref
	op.Page
}

func history(tx *op.Tx, in historyInput) (op.List[Pattern], error) {
	p, err := find(tx, in.ID)
	if err != nil {
		return op.List[Pattern]{}, err
	}
	return showPage(tx, in.Page, versions(tx, p, in.After), nil), nil
}

var diffOp = op.Read(op.Spec{
	Name: "pattern.diff",
	Help: "Show the difference between two versions of a pattern.",
	Tier: tiers.Observer, Resource: "pattern:id",
}, diff)

type diffInput struct {
	Ref
	From int `json:"from,omitempty" help:"the older version (default the one before to)"`
	To   int `json:"to,omitempty" help:"the newer version (default the revision that waits, or else the current version)"`
}

type difference struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	Diff string `json:"diff" help:"in the unified format"`
	op.About
}

func diff(tx *op.Tx, in diffInput) (difference, error) {
	p, err := find(tx, in.ID)
	if err != nil {
		return difference{}, err
	}
	newer, err := atVersion(tx, p, cmp.Or(in.To, shown(tx, p).Pending))
	if err != nil {
		return difference{}, err
	}
	if in.From == 0 && newer.Revises == 0 {
		return difference{}, op.NotFound("version %d is the first of %s, so there is nothing before it; pattern.get shows it",
			newer.Version, p.ID)
	}
	older, err := atVersion(tx, p, cmp.Or(in.From, newer.Revises))
	if err != nil {
		return difference{}, err
	}
	return difference{older.Version, newer.Version, udiff.Unified(older.caption(), newer.caption(), older.lines(), newer.lines()), older.And(newer.About)}, nil
}

func (p Pattern) caption() string {
	return fmt.Sprintf("%s version %d, by %s", p.ID, p.Version, p.ChangedBy)
}

// lines lays the content out to be compared. Values are indented, so that none can pass for a field.
func (c Content) lines() string {
	var context bytes.Buffer
	_ = json.Indent(&context, c.Context, "", "  ") // fails only if there is none
	var subjects, embedding string
	for _, subject := range c.Subjects {
		subjects += string(subject) + "\n"
	}
	if len(c.Embedding) > 0 {
		embedding = fmt.Sprintf("%d numbers, digest %s", len(c.Embedding), Pattern{Content: Content{Embedding: c.Embedding}}.digest())
	}

	var out strings.Builder
	for _, field := range [][2]string{
		{"type", c.Type}, {"name", c.Name}, {"confidence", fmt.Sprint(c.Confidence)}, {"reasoning", c.Reasoning},
		{"description", c.Description}, {"code", c.Code}, {"context", context.String()},
		{"interests", strings.Join(c.Interests, "\n")}, {"tags", strings.Join(c.Tags, "\n")}, {"subjects", subjects}, {"embedding", embedding},
	} {
		if field[1] != "" {
			fmt.Fprintf(&out, "%s:\n  %s\n", field[0], strings.ReplaceAll(strings.TrimSuffix(field[1], "\n"), "\n", "\n  "))
		}
	}
	return out.String()
}
