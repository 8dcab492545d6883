package redisproto

import (
	"encoding/binary"

	"folkmoot/node/internal/op"
)

// The rows through which the Redis door runs a transaction.
const (
	// RowWatch answers with a Mark for each key, all of one length, end to end.
	RowWatch = "watch"
	// RowQueue takes a row's name and a call's resources, and refuses as that row would refuse
	// the caller's tier. It runs nothing. A refusal of a Stale call is not final, and not recorded.
	RowQueue = "exec.queue"
	// RowExec takes Transaction.Args. RowExecReads is the same where no call writes.
	RowExec      = "exec"
	RowExecReads = "exec.reads"
)

// Watch is a key that must not have changed if a transaction is to run.
type Watch struct {
	DB   int
	Key  []byte
	Mark []byte // how the key stood when WATCH ran
}

// Transaction is what EXEC carries.
type Transaction struct {
	Watches []Watch
	Calls   []op.Call
}

// Args lays the transaction out as the arguments of one call, without copying those that it holds.
// Each part is a head, of a database, a count and a row's name, and then that many words.
func (t *Transaction) Args() [][]byte {
	args := make([][]byte, 0, 3*(len(t.Watches)+len(t.Calls)))
	add := func(db int, row string, words ...[]byte) {
		head := binary.BigEndian.AppendUint32(append(make([]byte, 0, partHeadBytes+len(row)), byte(db)), uint32(len(words)))
		args = append(append(args, append(head, row...)), words...)
	}
	for _, w := range t.Watches {
		add(w.DB, RowWatch, w.Key, w.Mark)
	}
	for _, call := range t.Calls {
		add(call.DB, call.Row.Name, call.Args...)
	}
	return args
}

const partHeadBytes = 5

// DecodeTransaction reverses Transaction.Args, for the call that carries them.
func DecodeTransaction(c *op.Catalog, exec *op.Call) (t Transaction, err error) {
	for args := exec.Args; len(args) > 0; {
		head := args[0]
		end := 1 + int(binary.BigEndian.Uint32(head[1:]))
		db, row, words := int(head[0]), c.Public(string(head[partHeadBytes:])), args[1:end:end]
		switch args = args[end:]; {
		case row == nil:
			return t, op.Invalid("the leader runs a version without %s; upgrade it first", head[partHeadBytes:])
		case row.Name == RowWatch:
			t.Watches = append(t.Watches, Watch{DB: db, Key: words[0], Mark: words[1]})
		default:
			t.Calls = append(t.Calls, op.Call{Row: row, Args: words, Format: exec.Format, DB: db})
		}
	}
	return t, nil
}
