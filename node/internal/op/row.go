// Package op is the operation table, and all that a handler can touch.
//
// An operation is declared once, as a [Row]. Doors translate requests into a
// [Call] and hand it to the [Path]. A handler runs in a [Tx], and reaches
// its records through package table.
package op

import (
	"bytes"
	"context"
	"encoding/json"

	"folkmoot/node/internal/op/reply"
	"folkmoot/tiers"
)

// Spec is what every row declares.
type Spec struct {
	Name  string // lower case: "pattern.promote", "get", "client|setname"
	Help  string // one sentence
	Tier  tiers.Tier
	Human bool
	// OpenTo lists the narrow identities that may call it too, whatever their kind.
	OpenTo []Only

	// Resource names what a native operation touches, for the audit trail, as
	// "kind" or "kind:field". A handler that knows better calls Tx.About.
	Resource string

	// Adds is set on a write that only adds: it replaces and removes nothing that a caller stored.
	// To renew or end a lease, or to acknowledge something, counts as adding.
	Adds bool
	// OpenWorld is set on a write that sets a model to work, which may act outside the cluster.
	OpenWorld bool
	// WhenFull lets a write store a little in a full cluster, because it deletes, or winds work up.
	WhenFull bool
	// WaitsUnasked is set on a native operation that waits even if its input has no wait.
	WaitsUnasked bool

	// Relayed is set on a write that stores nothing, and only emits events for a Broker. It needs the log only to be audited.
	Relayed bool

	// Here keeps a read on the member that received it, because it uses that member's memory.
	Here bool
	// Unconfirmed is Here, and answers without a majority from state that may be stale.
	Unconfirmed bool
	// Internal rows are run only by the server itself. No door shows them.
	Internal bool
	// Unlisted rows are run by a door for its caller, as part of another command. No client can name them.
	Unlisted bool
}

// Row is one operation: either a native one, whose input is JSON, or a command, whose input is words.
type Row struct {
	Spec
	Writes bool
	// Waits is set if the handler may call Tx.Wait. It waits only as the first of the calls that travel together.
	Waits bool

	Native *Native
	Syntax Syntax // of a command
	// Parse, if a command has it, reads its arguments before the leader's loop. The handler gets the outcome from Call.Parsed.
	Parse func(args [][]byte) (any, error)

	planning   *Row // see Planned
	plansAhead bool

	// Run is the handler. If it returns an error, all that it changed is undone.
	Run func(*Tx) (reply.Reply, error)
	// Finish, if set, does the part of a native operation that no transaction can. See Then.
	Finish func(ctx context.Context, m *Member, output []byte) ([]byte, error)

	dryRun *Row // see WithDryRun
	trial  bool // see Call.Trial
}

// Syntax is what the engine needs to know of a command. The rest belongs to its protocol.
type Syntax interface {
	// Keys returns the keys among the arguments of the named command. It tolerates malformed ones.
	Keys(name string, args [][]byte) [][]byte
	// Grows reports whether the command may add to the store, so that a full cluster refuses it.
	Grows() bool
	// MayWait reports whether a command that can block might do so with these arguments.
	MayWait(args [][]byte) bool
}

// Need returns what the row demands of its caller.
func (r *Row) Need() tiers.Need { return tiers.Need{Tier: r.Tier, Human: r.Human} }

// Call is one use of a row. The path may keep Args, so a door must not reuse them. It keeps nothing else once it has answered.
type Call struct {
	Row *Row
	// Args are a command's words after its name, or a native operation's JSON input.
	Args   [][]byte
	Format reply.Format
	plan   *madePlan // see Planned
	DB     int
	// Place is the Wait.Place of a waiting read's last run, or zero if it must look at everything. For a write, see Wait.Join.
	Place uint64
	// Resumed is set when a call that has waited is run again.
	Resumed bool
	// Stale lets a read be answered from this member's state, unconfirmed.
	Stale bool
	// Room, on the first of some calls, is space that their results' bodies may use. The door keeps it for as long as it needs them.
	Room []byte

	parsed  *parsedInput // see Prepare
	fetched any          // see Tx.Fetch
}

// MayWait reports whether the call could ask to wait. It is cheap, and errs towards true.
func (c *Call) MayWait() bool {
	if !c.Row.Waits || c.Row.WaitsUnasked {
		return c.Row.Waits
	}
	if c.Row.Native == nil {
		return c.Row.Syntax == nil || c.Row.Syntax.MayWait(c.Args)
	}
	// A field's name may be spelled with escapes.
	return bytes.Contains(c.input(), []byte(`"wait"`)) || bytes.Contains(c.input(), []byte(`\u`))
}

// Keys returns the keys that a command names.
func (c *Call) Keys() [][]byte {
	if c.Row.Syntax == nil {
		return nil
	}
	return c.Row.Syntax.Keys(c.Row.Name, c.Args)
}

// Resources returns what the call names, as far as its arguments can be read.
func (c *Call) Resources() []string {
	if c.Row.Native != nil {
		var fields rawFields
		if len(c.input()) <= 2*MaxKeyBytes { // a refusal must stay cheap
			fields, _ = splitObject(c.input())
		}
		return c.Row.Native.resources(fields)
	}
	var resources []string
	for _, key := range c.Keys() {
		resources = append(resources, Resource("key", string(key)))
	}
	return resources
}

// Subjects returns the labels of those whom a native call's input says it is about, so that an erasure
// finds its audit record even if it failed. Unless the call ran, it reads no more than Resources does.
func (c *Call) Subjects(ran bool) []Label {
	if c.Row.Native == nil || !ran && len(c.input()) > 2*MaxKeyBytes {
		return nil
	}
	var about About
	fields, _ := splitObject(c.input())
	given := fields.get("subjects")
	if len(given) > 2*maxSubjects*MaxSubjectBytes || json.Unmarshal(given, &about.Subjects) != nil || len(about.Subjects) > maxSubjects {
		return nil
	}
	return about.With()
}

// Resource is how the audit trail names a thing.
func Resource(kind, name string) string { return kind + ":" + name }

// Result is the answer to a call: a body in the call's format, or an error.
type Result struct {
	Body []byte
	Err  *Error
	// Undeclared is Scope.Undeclared.
	Undeclared bool `cbor:",omitempty"`
}
