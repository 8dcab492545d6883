package scripting

import (
	"fmt"
	"strings"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/scripting/codec"
	"folkmoot/node/internal/redis/scripting/sandbox"
)

// maxReaders bounds the read-only scripts that run at once on a member, and so their memory.
const maxReaders = 4

// maxReadersOfOne leaves a place for the other identities.
const maxReadersOfOne = maxReaders - 1

var (
	errBusy    = op.Unavailable("this member is already running %d read-only scripts, or %d of yours; try again", maxReaders, maxReadersOfOne)
	errNotBusy = &op.Error{Kind: op.KindPrecondition, Code: "NOTBUSY", Message: "No scripts in execution right now."}
)

var machines = sync.Pool{New: func() any {
	return sandbox.New(map[string]sandbox.Library{
		"redis": redisLibrary, "cjson": codec.JSON, "cmsgpack": codec.MessagePack, "struct": codec.Struct, "bit": codec.Bit,
	})
}}

// run is one execution of a script or a function.
type run struct {
	tx       *op.Tx
	name     string // a script's SHA-1, or a function's name
	readOnly bool
	started  time.Time
	machine  *sandbox.Machine // set while it is among the active runs

	call   op.Call  // the command that is running
	words  [][]byte // of that command
	db     int
	format reply.Format // in which the script sees replies
	// declared are the script's KEYS, once usesUndeclared has needed them.
	declared map[string]bool
	// loading collects functions while a library's own code runs, and is nil otherwise.
	loading *registry
}

func newRun(tx *op.Tx, name string, noWrites bool) *run {
	return &run{tx: tx, name: name, readOnly: noWrites || !tx.Call.Row.Writes, db: tx.Call.DB, format: reply.RESP2}
}

func runOf(m *sandbox.Machine) *run { return m.Host.(*run) }

func (r *run) isFunction() bool { return strings.HasPrefix(r.tx.Call.Row.Name, "f") }

// execute returns a script's own error as a reply, so that what it did before
// stands, as in Redis. A passed limit is a Go error, which undoes everything.
func (r *run) execute(body func(*sandbox.Machine) lua.LValue) (answer reply.Reply, err error) {
	failure, err := r.protected(func(m *sandbox.Machine) { answer = r.toReply(m, body(m), 1) })
	if failure == nil {
		return answer, err
	}
	chunk := "user_script"
	if r.isFunction() {
		chunk = "user_function"
	}
	return reply.Error(fmt.Sprintf("%s script: %s, on @%s:%d.", errorText(failure.Value), r.name, chunk, failure.Line)), nil
}

func (r *run) protected(body func(*sandbox.Machine)) (*sandbox.Failure, error) {
	active := memberRuns.Of(r.tx.Member())
	if !active.enter(r) {
		return nil, errBusy
	}
	defer active.leave(r)
	return r.machine.Run(r, func() { body(r.machine) })
}

func errorText(raised lua.LValue) string {
	const maxErrorBytes = 64 << 10
	text, ok := sandbox.AsText(raised)
	if t, isTable := raised.(*lua.LTable); isTable {
		if text, ok = sandbox.AsText(t.RawGetString("err")); ok {
			return text[:min(len(text), maxErrorBytes)]
		}
		return "ERR unknown error"
	}
	if !ok {
		text = raised.String()
	}
	return "ERR " + text[:min(len(text), maxErrorBytes)]
}

var memberRuns = op.PerMember[activeRuns]{New: func() *activeRuns {
	return &activeRuns{readers: make(chan struct{}, maxReaders), runs: map[*run]bool{}}
}}

// activeRuns is what one member is running.
type activeRuns struct {
	readers chan struct{}
	own     quota.Slots

	sync.Mutex
	runs map[*run]bool
}

func (a *activeRuns) enter(r *run) bool {
	if !r.tx.InBatch() { // the leader runs one at a time, and must not wait
		late := time.After(2 * sandbox.MaxTime)
		select {
		case a.ownOf(r) <- struct{}{}:
		case <-late:
			return false
		}
		select {
		case a.readers <- struct{}{}:
		case <-late:
			<-a.ownOf(r)
			return false
		}
	}
	r.machine = machines.Get().(*sandbox.Machine)
	a.Lock()
	defer a.Unlock()
	r.started, a.runs[r] = time.Now(), true
	return true
}

func (a *activeRuns) ownOf(r *run) chan struct{} {
	return a.own.Of(r.tx.Caller.Name, maxReadersOfOne)
}

func (a *activeRuns) leave(r *run) {
	a.Lock()
	defer a.Unlock()
	if delete(a.runs, r); !r.tx.InBatch() {
		<-a.readers
		<-a.ownOf(r)
	}
	// Only now can no kill reach the machine. One that still has its host was not wiped.
	if !r.machine.Spent() && r.machine.Host == nil {
		machines.Put(r.machine)
	}
}

// eachRun visits the member's running functions or scripts that are the caller's own, or all for a steward.
func eachRun(tx *op.Tx, functions bool, visit func(*run)) {
	active := memberRuns.Of(tx.Member())
	active.Lock()
	defer active.Unlock()
	for r := range active.runs {
		if r.isFunction() == functions && (r.tx.Caller.Name == tx.Caller.Name || mayOverrule(tx.Caller)) {
			visit(r)
		}
	}
}

// kill may stop a script that has written, since all that it did is undone.
func kill(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	container := strings.TrimSuffix(tx.Call.Row.Name, "|kill")
	killed := false
	eachRun(tx, container == "function", func(r *run) {
		r.machine.Halt(op.Invalid("Script killed by user with %s KILL... It had no effect.", strings.ToUpper(container)))
		killed = true
	})
	if !killed {
		return nil, errNotBusy
	}
	return reply.OK, nil
}
