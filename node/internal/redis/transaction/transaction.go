// Package transaction is the server's side of MULTI: the door queues commands,
// and EXEC runs them as one call.
package transaction

import (
	"fmt"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

// Rows are EXEC and WATCH, and the rows that the door uses beside them.
var Rows = []*op.Row{
	{
		Spec:   op.Spec{Name: redisproto.RowExec, Tier: tiers.Observer, Help: "Run the commands queued since MULTI as one, unless a watched key has changed."},
		Syntax: &execTerms, Writes: true, Run: exec,
	},
	{Spec: op.Spec{Name: redisproto.RowExecReads, Tier: tiers.Observer, Unlisted: true}, Syntax: &execTerms, Run: exec},
	{Spec: op.Spec{Name: redisproto.RowQueue, Tier: tiers.Observer, Unlisted: true}, Run: queue},
	redisproto.Command(
		op.Spec{Name: redisproto.RowWatch, Tier: tiers.Observer, Help: "Make the next EXEC do nothing if one of the keys changes first."},
		redisproto.Syntax{Group: "transactions", Arity: -2, Flags: "noscript loading stale fast allow_busy", FirstKey: 1, LastKey: -1, KeyStep: 1},
		watch,
	),
}

var execTerms = redisproto.Syntax{Group: "transactions", Arity: 1, Flags: "noscript loading stale skip_slowlog"}

func watch(tx *op.Tx, names [][]byte) (reply.Reply, error) {
	var marks []byte
	for _, name := range names {
		key := keyspace.Selected(tx).Read(name, keyspace.Any)
		marks = key.AppendMark(marks)
	}
	return reply.Encoded(marks), nil
}

func queue(tx *op.Tx) (reply.Reply, error) {
	row := tx.Member().Catalog.Row(string(tx.Call.Args[0]))
	err := row.Need().Check(tx.Caller.Subject, row.Name)
	if err == nil {
		return reply.OK, nil
	}
	tx.Trace.Op, tx.Trace.Resources = row.Name, []string{}
	if !tx.Call.Stale {
		for _, resource := range tx.Call.Args[1:] {
			tx.Trace.Resources = append(tx.Trace.Resources, string(resource))
		}
		if len(tx.Trace.Resources) == 0 {
			tx.Trace.Resources = nil
		}
	}
	return nil, op.Denied("%v", err)
}

func exec(tx *op.Tx) (reply.Reply, error) {
	tx.Trace.Op = redisproto.RowExec
	t, err := redisproto.DecodeTransaction(tx.Member().Catalog, tx.Call)
	if err != nil {
		return nil, err
	}
	if err := checkTier(tx, t.Calls); err != nil {
		return nil, &op.Error{Kind: op.KindDenied, Code: "EXECABORT", Message: "Transaction discarded because of: NOPERM " + err.Error()}
	}
	if keyspace.AnyChanged(tx, t.Watches) {
		return reply.NullArray{}, nil
	}
	return runAll(tx, t.Calls)
}

// maxObserverCalls bounds a transaction in which an observer makes one of the native writes that are open to it.
const maxObserverCalls = 16

// checkTier asks again, since the caller's tier may have fallen since the commands were queued.
//
// A transaction that writes holds up the leader. So an observer's must be short, and have
// none of the reads, such as scripts, that a pipeline would keep away from the leader.
func checkTier(tx *op.Tx, calls []op.Call) error {
	writes := tx.Call.Row.Writes
	for _, call := range calls {
		row, need := call.Row, call.Row.Need()
		if writes && row.Here || row.Writes && row.Native == nil {
			need.Tier = max(need.Tier, tiers.Contributor)
		}
		if err := need.Check(tx.Caller.Subject, row.Name); err != nil {
			tx.Trace.Op, tx.Trace.Resources = row.Name, call.Resources()
			return err
		}
	}
	if writes && len(calls) > maxObserverCalls {
		action := fmt.Sprintf("a transaction that writes and has more than %d commands", maxObserverCalls)
		return tiers.Need{Tier: tiers.Contributor}.Check(tx.Caller.Subject, action)
	}
	return nil
}

func runAll(tx *op.Tx, calls []op.Call) (reply.Reply, error) {
	replies, room := make(reply.Array, len(calls)), tx.Member().Limits.ReplyBytes()
	for i := range calls {
		answer, err := tx.Invoke(&calls[i])
		if failure := op.AsError(err); failure != nil && failure.PastCap {
			return nil, op.TooLarge("the transaction had no effect: %v", failure)
		} else if failure != nil {
			answer = redisproto.ErrorReply(failure)
		}
		encoded := answer.AppendTo(nil, tx.Call.Format)
		if room -= len(encoded); room < 0 {
			return nil, op.TooLarge("the transaction had no effect: its replies pass %d MiB; ask for less at a time", tx.Member().Limits.ReplyBytes()>>20)
		}
		replies[i] = reply.Encoded(encoded)
	}
	return replies, nil
}
