package backup

import (
	"maps"
	"slices"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Restoring is the first call of a cluster that was made from a backup.
func Restoring(m archive.Manifest, fileBytes int64) op.Call {
	return op.NewCall(restoreOp, restored{m, fileBytes})
}

type restored struct {
	From  archive.Manifest `json:"from"`
	Bytes int64            `json:"bytes"`
}

var restoreOp = op.Write(op.Spec{Name: "cluster.restore", Internal: true}, func(tx *op.Tx, in restored) (op.None, error) {
	tx.About("backup", in.From.ID)
	forgetMembers(tx)
	cluster.ForgetAuthority(tx)
	begun.Delete(tx, in.From.ID)
	lastFailure.Delete(tx, "")
	for member := range ledgerFailures.Keys(tx, table.All) {
		ledgerFailures.Delete(tx, member)
	}
	noteGood(tx, in.From, in.Bytes, true)
	return op.None{}, nil
})

// ReplacingKey is for a restore whose ledger shows that the backup's signing key has been replaced since.
func ReplacingKey() op.Call { return op.NewCall(replaceKeyOp, op.None{}) }

var replaceKeyOp = op.Write(op.Spec{Name: "signing.replace", Resource: "cluster", Internal: true}, func(tx *op.Tx, _ op.None) (op.None, error) {
	signing.Replace(tx)
	return op.None{}, nil
})

// Recovering is the first call of a survivor that has given up the other members, whose names it takes by id.
func Recovering(survivor string, givenUp map[string]string) op.Call {
	return op.NewCall(recoverOp, recovered{survivor, givenUp})
}

type recovered struct {
	Survivor string            `json:"survivor"`
	GivenUp  map[string]string `json:"given_up,omitempty"`
}

var recoverOp = op.Write(op.Spec{Name: "cluster.recover", Internal: true}, func(tx *op.Tx, in recovered) (op.None, error) {
	tx.About("survivor", in.Survivor)
	for _, name := range slices.Sorted(maps.Values(in.GivenUp)) {
		tx.Touch("member", name)
	}
	cluster.GiveUp(tx, in.GivenUp)
	forgetMembers(tx)
	return op.None{}, nil
})

func forgetMembers(tx *op.Tx) {
	cluster.ForgetMembers(tx)
	audit.ForgetMembers(tx)
}
