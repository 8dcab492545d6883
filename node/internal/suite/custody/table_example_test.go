package custody_test

import (
	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// This is the worked example of docs/architecture.md, and all the code that its feature has.

type referral struct {
	ID     string `json:"id"`
	Clinic string `json:"clinic"`
	From   string `json:"from"`
	op.About
}

var (
	referrals = table.Declare(table.New[referral]("referral"), table.Spec[referral]{
		Kind:   "referrals",
		IDs:    table.IDs{Prefix: "ref_", Counter: "referral"},
		Key:    func(r referral) string { return r.ID },
		Author: func(r referral) string { return r.From },
	})
	byClinic = table.NewIndex(referrals, "clinic", func(r referral) []string { return []string{r.Clinic} })
)

type referInput struct {
	Clinic string `json:"clinic" help:"where the person is sent"`
	op.About
}

var referOp = op.Write(op.Spec{Name: "referral.add", Help: "Refer a person.", Tier: tiers.Contributor, Resource: "clinic:clinic"},
	func(tx *op.Tx, in referInput) (referral, error) {
		r := referral{ID: referrals.NextID(tx), Clinic: in.Clinic, From: tx.Caller.Name, About: in.About}
		referrals.Put(tx, r.ID, r)
		return r, nil
	})

type referralsInput struct {
	Clinic string `json:"clinic" help:"whose referrals"`
	op.Page
}

var referralsOp = op.Read(op.Spec{Name: "referral.list", Help: "List a clinic's referrals.", Tier: tiers.Observer, Resource: "clinic:clinic"},
	func(tx *op.Tx, in referralsInput) (op.List[referral], error) {
		return op.Collect(tx, in.Page, byClinic.Find(tx, in.Clinic, in.After), nil), nil
	})

var referralFeature = op.Feature{Rows: []*op.Row{referOp, referralsOp}}

func init() { catalog.Extra = append(catalog.Extra, referralFeature) }
