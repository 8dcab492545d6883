package op

import "slices"

// Only is the one thing that a narrow identity may read. Such an identity has no tier, so
// whatever does not know of Only refuses it. The zero value is an ordinary identity's.
type Only string

// What an identity can be kept to.
const (
	OnlyAudit   Only = "audit"
	OnlyMetrics Only = "metrics"
)

// These are values for Spec.OpenTo.
var (
	Auditors    = []Only{OnlyAudit}
	AnyIdentity = []Only{OnlyAudit, OnlyMetrics}
)

// May returns nil if the caller may run the row.
func (c Caller) May(row *Row) error {
	err := row.Need().Check(c.Subject, row.Name)
	switch {
	case err == nil || slices.Contains(row.OpenTo, c.Only):
		return nil
	case c.Only != "":
		return c.Only.Refusal(c.Name)
	}
	return Denied("%v", err)
}

// Refusal tells the named identity that it is kept to this.
func (o Only) Refusal(name string) error {
	return Denied("%s was added with only: %s, and may use nothing else; a human steward can make another identity with identity.add", name, o)
}
