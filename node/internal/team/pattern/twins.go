package pattern

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
)

const maxTwins = 5

// Twin is a pattern that says nearly what a staged one says.
type Twin struct {
	ID         string  `json:"id"`
	Name       string  `json:"name"`
	Status     Status  `json:"status"`
	Similarity float64 `json:"similarity"`
}

// withTwins decodes no other pattern, since it runs on the leader for every stage.
func withTwins(tx *op.Tx, p Pattern) Pattern {
	if p.Status != Staged {
		return p
	}
	entry := new(search.Analyzer).Analyze(p.wording())
	visible := func(id string) bool { return MayRead(tx, id) }
	for _, found := range indexOf(tx).Twins(entry, classes[Staged]|classes[Active], visible) {
		twin := Twin{found.ID, found.Name, Active, found.Similarity}
		if found.Class == classes[Staged] {
			twin.Status = Staged
		}
		if len(p.Twins) == maxTwins || !byStatus.Has(tx, string(twin.Status), twin.ID) || !visible(twin.ID) {
			continue
		}
		p.Twins = append(p.Twins, twin)
		for _, subject := range found.Subjects { // its name is disclosed
			tx.Inherit(op.SubjectLabel(subject))
		}
		if tx.Call.Row.Writes { // and kept with the result, under a request_id
			tx.Inherit(op.PatternLabel(twin.ID))
		}
	}
	return p
}
