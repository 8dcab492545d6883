package contracts

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// OpenRun is what a check needs to know of a run that is open. Package run keeps the rest.
type OpenRun struct {
	ID     string `json:"run"`
	Role   string `json:"role"`
	Runner string `json:"runner"`
	Gate   string `json:"gate,omitempty"` // that waits for its decider
}

var (
	openRuns = table.Declare(table.New[OpenRun]("run.open"), table.Spec[OpenRun]{
		Export: table.Export{Never: "an open run is imported as lapsed"},
	})
	byRunner = table.NewIndex(openRuns, "runner", func(r OpenRun) []string { return []string{r.Role + "/" + r.Runner} })

	// changedKeys are keyed by run/resource. Each holds its Redis key's label, by which an erasure finds the name.
	// Under run/sent_back/ are those that the run has not changed since it was last sent back.
	changedKeys = table.Declare(table.New[op.Label]("run.key"), table.Spec[op.Label]{
		Parent:    openRuns,
		ParentKey: func(key string, _ op.Label) string { return strings.SplitN(key, "/", 2)[0] },
		Labels:    func(l op.Label) []op.Label { return []op.Label{l} },
		Export:    table.Export{Never: "they are kept only while their run is open"},
	})
	writeCounts = table.NewSpace("run.writes") // in the tag, by run
)

// KeepRunOpen lets a runner write in its role until the run's lease ends.
func KeepRunOpen(tx *op.Tx, r OpenRun, until op.Instant) { openRuns.PutUntil(tx, r.ID, r, until) }

// CloseRun undoes KeepRunOpen, and forgets which keys the run has changed.
func CloseRun(tx *op.Tx, run string) { openRuns.Delete(tx, run) }

// RivalRuns yields the ids of the open runs that keep the caller from beginning one in a role.
func RivalRuns(tx *op.Tx, role *contract.Role) iter.Seq[string] {
	rivals := table.Prefix(role.Name + "/")
	if role.Personal() {
		rivals = table.Only(role.Name + "/" + tx.Caller.Name)
	}
	return func(yield func(string) bool) {
		byRunner.Entries(tx, rivals)(func(_, run string) bool { return yield(run) })
	}
}

// runState passes over a gate that the contract has dropped, since nobody can decide on it.
func runState(tx *op.Tx, role, identity string) contract.RunState {
	id, open := byRunner.Lookup(tx, role+"/"+identity)
	run, _ := openRuns.GetUnchecked(tx, id)
	if r := Current(tx).Role(role); r == nil || !slices.Contains(r.Gates, run.Gate) {
		run.Gate = ""
	}
	return contract.RunState{Open: open, Gate: run.Gate}
}

// CountWrite counts a write that the caller makes in a role, and returns its run, or "" if none is open.
func CountWrite(tx *op.Tx, role string) (run string) {
	run, open := byRunner.Lookup(tx, role+"/"+tx.Caller.Name)
	if open {
		SetWrites(tx, run, Writes(tx, run)+1)
	}
	return run
}

// Writes returns how many writes a run has made.
func Writes(tx *op.Tx, run string) uint64 {
	r, _ := writeCounts.Get(tx, run)
	return r.Tag
}

// SetWrites sets what Writes returns. With zero, nothing stays stored.
func SetWrites(tx *op.Tx, run string, n uint64) {
	if n == 0 {
		writeCounts.Delete(tx, run)
	} else {
		writeCounts.Put(tx, run, nil, n, op.Never)
	}
}

// NoteKeyChange is CountWrite for a Redis key, whose name it also keeps for run.show.
func NoteKeyChange(tx *op.Tx, role string, key contract.Target) {
	switch run := CountWrite(tx, role); {
	case run == "":
	case !changedKeys.Has(tx, run+"/"+key.String()):
		changedKeys.Put(tx.AsServer(), run+"/"+key.String(), op.KeyLabel(key.Name))
	case KeyIsAsSentBack(tx, run, key.String()):
		changedKeys.Delete(tx.AsServer(), run+sentBackMark+key.String())
	}
}

const sentBackMark = "/sent_back/"

func changedKeysOf(run string) table.Span { return table.Prefix(run + "/key:") }

// NoteSentBack starts to tell the first of a run's changed keys from those that it changes afterwards.
func NoteSentBack(tx *op.Tx, run string, most int) {
	server := tx.AsServer()
	for _, key := range ChangedKeys(server, run, most) {
		label, _ := changedKeys.Get(server, run+"/"+key)
		changedKeys.Put(server, run+sentBackMark+key, label)
	}
}

// KeyIsAsSentBack reports whether a run had changed a key when it was last sent back, and has not since.
func KeyIsAsSentBack(tx *op.Tx, run, key string) bool {
	return changedKeys.Has(tx, run+sentBackMark+key)
}

// CountChangedKeys counts the keys that an open run has changed, whoever may read them.
func CountChangedKeys(tx *op.Tx, run string) int { return changedKeys.Count(tx, changedKeysOf(run)) }

// ChangedKeys returns the first of the keys that an open run has changed, as a contract names them.
func ChangedKeys(tx *op.Tx, run string, most int) (keys []string) {
	for key := range changedKeys.Keys(tx, changedKeysOf(run)) {
		if !changedKeys.MayRead(tx, key) {
			continue
		}
		if keys = append(keys, key[len(run)+1:]); len(keys) == most {
			break
		}
	}
	return keys
}
