package engine

import (
	"context"

	"folkmoot/node/internal/op"
)

const (
	// A pipeline is cut short past these, and its door sends the rest next.
	maxTogether    = 1024
	maxResultBytes = 1 << 20
	// maxPlanned is lower, since the calls that a batch has no room for are planned again.
	maxPlanned = 256
)

// Do implements op.Path.
func (e *Engine) Do(ctx context.Context, who op.Principal, calls []op.Call) []op.Result {
	calls, writes := together(calls)
	if err := e.awaitMigration(ctx); err != nil {
		return failAll(calls, err)
	}
	who.Unguarded = e.unguarded && who != op.Server
	started := stopwatch()
	var results []op.Result
	if writes {
		results = e.write(ctx, who, calls)
	} else {
		results = e.read(ctx, who, calls)
	}
	if call := &calls[0]; call.Row.Finish != nil && results[0].Err == nil {
		results[0] = e.finish(ctx, who, call, results[0].Body)
	}
	if e.meter != nil {
		e.meter(who.Door, calls, results, writes, stopwatch()-started)
	}
	return results
}

// together returns the calls that can travel as one, and whether that is to the
// leader. Reads among writes go along, so that a pipeline shares one entry.
//
// Only the first call can wait, and then no other is run. A later one that asks to wait is undone, and
// ends the results, so its door sends it next. A read waits on its own member, so no write follows it.
func together(calls []op.Call) (prefix []op.Call, writes bool) {
	here, bytes, planned := false, 0, 0
	for i := range min(len(calls), maxTogether) {
		calls[i].PreferRead()
		row := calls[i].Row
		alone := row.Finish != nil || row.PlansAfterWrites()
		staysHere := row.Here || row.Unconfirmed || i == 0 && !row.Writes && calls[0].MayWait()
		if i > 0 && (alone || staysHere && writes || row.Writes && here || bytes > maxBatchBytes) {
			break
		}
		prefix, writes, here = calls[:i+1], writes || row.Writes, here || staysHere
		if row.Plans() {
			planned++
		}
		if bytes += argBytes(calls[i : i+1]); alone || planned == maxPlanned {
			break
		}
	}
	return prefix, writes
}

func argBytes(calls []op.Call) (bytes int) {
	for i := range calls {
		for _, arg := range calls[i].Args {
			bytes += len(arg)
		}
	}
	return bytes
}

// failAll gives each call the error. If the first can wait and certainly had no effect, it alone
// fails, because ending a wait must not fail the calls behind it.
func failAll(calls []op.Call, err error) []op.Result {
	if len(calls) > 1 && calls[0].MayWait() && op.AsError(err).Kind != op.KindUnknown {
		calls = calls[:1]
	}
	results := make([]op.Result, len(calls))
	for i := range results {
		results[i].Err = op.AsError(err)
	}
	return results
}
