// Package sandbox runs Lua 5.1 that nobody has vouched for.
//
// gopher-lua supplies the parser and the virtual machine. It has no limits and
// no read-only tables, so every program is rewritten to make, join and store
// values through this package (rewrite.go), and the library is this package's own.
package sandbox

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/op"
)

// MaxTime is how long one run may take. Tests of the other limits raise it, so as not to race it.
var MaxTime = 2 * time.Second

// The other limits of one run.
const (
	MaxMemoryBytes = 128 << 20
	MaxNesting     = 1000 // of calls, of syntax, and of data that is encoded or decoded

	maxProtectedCalls = 32 // inside one another
	maxResults        = 8000
	firstRegisters    = 512
	maxRegisters      = 128 << 10
	keptThreads       = 3
)

var (
	// ErrTime ends a run that has taken MaxTime.
	ErrTime  = Exceeded("ran for more than %v", MaxTime)
	errDepth = Exceeded("nested more than %d calls, or %d of pcall", MaxNesting, maxProtectedCalls)
)

// Exceeded is the error for a script that has passed a limit.
func Exceeded(format string, args ...any) *op.Error {
	return op.TooLarge("the script "+format+", so it was stopped and had no effect; do the work in smaller steps", args...)
}

// Machine runs one script at a time, and keeps nothing of it for the next.
type Machine struct {
	*lua.LState // the thread that is running
	// Host is what Run was given, for the library functions of its caller.
	Host any

	// An error closes the upvalues of every frame in its thread, even those
	// outside the pcall that catches it. So each pcall has a thread of its own.
	threads []*lua.LState
	depth   int
	used    int            // how many of the threads this run has used
	entry   *lua.LFunction // at the bottom of each thread's stack
	body    func()         // what entry runs

	nextItem *lua.LFunction // what ipairs returns

	globals *lua.LTable
	// guardedEnv holds only the hooks, so that setting any global reaches __newindex, which refuses.
	// directEnv holds the libraries too, which saves two lookups. It is for programs that set no global.
	guardedEnv, directEnv *lua.LTable

	sealed, strict *lua.LTable // the metatables that mark libraries and globals as read-only

	halt    atomic.Pointer[op.Error]
	timer   *time.Timer // sets halt
	raising bool        // the error on its way is not the virtual machine's own
	line    int         // of the latest error
	random  uint64
	local   []any
	memory
}

// Failure is an error that a script raised and did not catch.
type Failure struct {
	Value lua.LValue
	Line  int
}

// Func is a library function. It returns its number of results, as Return does.
type Func func(m *Machine) int

// Library holds a Func or a lua.LValue under each name.
type Library map[string]any

// New makes a machine with Lua's libraries and those given.
func New(libraries map[string]Library) *Machine {
	m := &Machine{LState: lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: MaxNesting,
		RegistrySize: firstRegisters, RegistryGrowStep: maxResults, RegistryMaxSize: maxRegisters,
	})}
	m.threads = []*lua.LState{m.LState}
	m.SetContext(ticker{context.Background(), m})
	m.entry, m.nextItem = m.NewFunction(m.enter), m.wrap(nextItem)
	m.timer = time.AfterFunc(math.MaxInt64, func() { m.Halt(ErrTime) })
	m.timer.Stop()
	m.install(libraries)
	return m
}

// Run calls body, which may use the machine. If it passes a limit or is halted, Run returns that error.
func (m *Machine) Run(host any, body func()) (*Failure, error) {
	m.Host, m.random = host, rand.Uint64()
	m.timer.Reset(MaxTime)
	failure := m.protect(body)
	if !m.timer.Stop() { // Its function may have yet to run, and must not halt the next script.
		m.Halt(ErrTime)
	}
	if err := m.halt.Load(); err != nil {
		return nil, err
	}

	if len(m.threads) > keptThreads {
		m.threads = append([]*lua.LState(nil), m.threads[:keptThreads]...)
	}
	for _, thread := range m.threads[:min(m.used, len(m.threads))] {
		thread.SetTop(firstRegisters) // overwrites what is left in them
		thread.SetTop(0)
	}
	clear(m.local)
	m.Host, m.body, m.local, m.used, m.memory = nil, nil, m.local[:0], 0, memory{}
	m.SetInput(lua.LNil, lua.LNil)
	return failure, nil
}

// Halt ends the run with that error, unless it has one already. Any goroutine may call it.
func (m *Machine) Halt(err *op.Error) { m.halt.CompareAndSwap(nil, err) }

// Spent reports whether the machine has been halted. It then runs nothing more.
func (m *Machine) Spent() bool { return m.halt.Load() != nil }

// SetInput sets the globals KEYS and ARGV.
func (m *Machine) SetInput(keys, args lua.LValue) {
	m.globals.RawSetString("KEYS", keys)
	m.globals.RawSetString("ARGV", args)
}

// Local returns the T that belongs to this run, which starts as given.
func Local[T any](m *Machine, initial T) *T {
	for _, value := range m.local {
		if found, ok := value.(*T); ok {
			return found
		}
	}
	fresh := new(initial)
	m.local = append(m.local, fresh)
	return fresh
}

// Function returns a program as a value that can be called.
func (m *Machine) Function(p *Program) *lua.LFunction {
	if p.setsGlobal {
		return &lua.LFunction{Env: m.guardedEnv, Proto: p.proto}
	}
	return &lua.LFunction{Env: m.directEnv, Proto: p.proto}
}

// Confined is Function for a program whose only global is one library, of which it sees only the members named.
func (m *Machine) Confined(p *Program, library string, members ...string) *lua.LFunction {
	whole, part := m.globals.RawGetString(library).(*lua.LTable), Library{}
	for _, name := range members {
		part[name] = whole.RawGetString(name)
	}
	globals := m.build(Library{library: m.build(part, m.strict)}, m.strict)
	return &lua.LFunction{Env: m.environment(globals), Proto: p.proto}
}

// Apply calls a function for its first result.
func (m *Machine) Apply(function lua.LValue, args ...lua.LValue) lua.LValue {
	m.Push(function)
	m.Call(m.Return(args...), 1)
	result := m.Get(-1)
	m.Pop(1)
	return result
}

// Stop ends the run in a way that the script cannot catch.
func (m *Machine) Stop(err *op.Error) {
	m.Halt(err)
	panic(thrown(lua.LNil))
}

// Tick ends a run that is to stop. Every loop of a length that a script chooses must call it.
func (m *Machine) Tick() {
	if m.Spent() {
		panic(thrown(lua.LNil))
	}
}

// ticker is a context only because the virtual machine calls Done before each instruction.
type ticker struct {
	context.Context
	m *Machine
}

func (t ticker) Done() <-chan struct{} {
	t.m.Tick()
	return nil
}

// thrown has a stack trace so that gopher-lua builds none: its own has a line for every tail call made.
func thrown(value lua.LValue) *lua.ApiError {
	return &lua.ApiError{Type: lua.ApiErrorRun, Object: value, StackTrace: "none"}
}

// protect runs body on the next thread, and catches its error.
func (m *Machine) protect(body func()) *Failure {
	if m.depth > maxProtectedCalls {
		m.Stop(errDepth)
	}
	if m.depth == len(m.threads) {
		thread, cancel := m.NewThread()
		cancel()
		thread.SetContext(m.Context())
		m.threads = append(m.threads, thread)
	}
	outer, held := m.LState, m.held
	m.LState, m.body = m.threads[m.depth], body
	m.depth++
	m.used = max(m.used, m.depth)
	m.Push(m.entry)
	err := m.PCall(0, 0, nil)
	m.depth--
	m.LState, m.held = outer, held
	if raised, ok := err.(*lua.ApiError); ok { //nolint:errorlint // PCall never wraps it
		return &Failure{Value: raised.Object, Line: m.line}
	}
	return nil
}

func (m *Machine) enter(thread *lua.LState) int {
	thread.Panic = m.throw
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *lua.ApiError:
			panic(cause)
		case op.Abort:
			m.Stop(op.AsError(cause.Err))
		default:
			m.Stop(op.Invalid("the script met a fault in the interpreter (%T) and had no effect", cause))
		}
	}()
	m.body()
	return 0
}

// throw is how every Lua error leaves. Its value is on top of the stack.
func (m *Machine) throw(thread *lua.LState) {
	value, own := thread.Get(-1), m.raising
	m.raising = false
	if text := lua.LVAsString(value); !own && (strings.HasSuffix(text, " stack overflow") || strings.HasSuffix(text, " registry overflow")) {
		m.Stop(errDepth)
	}
	_, m.line = m.position(1)
	panic(thrown(value))
}

// position returns where a running Lua function is: level 1 is the innermost.
func (m *Machine) position(level int) (source string, line int) {
	for i := m.depth - 1; i >= 0; i-- {
		for n := range MaxNesting {
			frame, ok := m.threads[i].GetStack(n)
			if !ok {
				break
			}
			function, _ := m.threads[i].GetInfo("fSl", frame, nil)
			if function == m.entry {
				break
			}
			if frame.CurrentLine >= 0 {
				if level--; level == 0 {
					return frame.Source, frame.CurrentLine
				}
			}
		}
	}
	return "", 0
}
