package op

import (
	"context"
	"encoding/json"
	"net/netip"
	"strconv"
	"strings"

	"folkmoot/tiers"
)

// The doors, as the audit trail names them.
const (
	DoorRedis   = "redis"
	DoorHTTP    = "http"
	DoorCLI     = "cli" // HTTP, from a client that says it is the command line
	DoorGo      = "go"
	DoorMCP     = "mcp"
	DoorConsole = "console"
	DoorFiles   = "files"  // 9P, or a mount
	DoorRunner  = "runner" // a model's tool call
	DoorServer  = "server" // the server's own work, such as a timer
)

// Origin is where a request came from.
type Origin struct {
	Door string
	Addr netip.Addr
}

// Anonymous returns the principal of a caller with no token.
func (o Origin) Anonymous() Principal {
	return Principal{Door: o.Door, Loopback: o.Addr.Unmap().IsLoopback()}
}

// Principal says who is calling, and nothing of their rights: those are looked
// up for each call, so a change bites on connections that are already open.
type Principal struct {
	Name       string // empty with no token
	Generation uint64 // of the token
	SignIn     uint64 `cbor:",omitempty"` // the number of a single sign-on, or zero for the identity's own token
	Door       string
	Loopback   bool
	// Unguarded is set by the path, on a member that lacks a safeguard of the hipaa profile.
	Unguarded bool
	// Signature, if it is not zero, lets an Observer tell this caller's changes from others. See Effects.BySignature.
	Signature uint64 `cbor:",omitempty"`
}

// Server is the principal of the server's own work.
var Server = Principal{Door: DoorServer}

// ServerName stands for the server in the audit trail. No identity can have it.
const ServerName = "folkmoot"

// ServerCaller is Server with its rights.
var ServerCaller = Caller{Subject: tiers.Subject{Name: ServerName, Tier: tiers.Steward}, Door: DoorServer}

// Caller is a principal with the rights that it has now.
type Caller struct {
	tiers.Subject
	Number    uint64 // stands for Name where space is short; never reused
	SignIn    uint64 // as in Principal
	Roles     []string
	Door      string
	Anonymous bool
	Runner    bool // a human lets it run agents' turns
	Only      Only
}

// IsHumanSteward reports whether the caller is a person with the highest tier.
func (c Caller) IsHumanSteward() bool { return c.Human && c.Tier >= tiers.Steward }

// SameAuthor reports whether work by the named identity counts as the caller's own.
func (c Caller) SameAuthor(name string) bool { return Author(c.Name) == Author(name) }

// spawnedMark stands between the author and the number in a spawned identity's
// name, so that authorship needs no lookup and outlasts the identity.
const spawnedMark = ".agent-"

// SpawnedName returns the name of the nth identity to be spawned, by that parent.
func SpawnedName(parent string, n uint64) string {
	return Author(parent) + spawnedMark + strconv.FormatUint(n, 10)
}

// Author returns the identity that a spawned one descends from, or else the name itself.
func Author(name string) string {
	if at := strings.LastIndex(name, spawnedMark); at > 0 {
		if _, err := strconv.ParseUint(name[at+len(spawnedMark):], 10, 64); err == nil {
			return name[:at]
		}
	}
	return name
}

// Path is the one way in: it identifies, authorizes, runs and audits.
type Path interface {
	Member() *Member

	// SignIn checks the token of a connection, and records the attempt.
	// A wrong token is answered slowly.
	SignIn(ctx context.Context, token string, from Origin) (Principal, error)
	// Identify is SignIn for a token that comes with each request. It records only failures.
	Identify(ctx context.Context, token string, from Origin) (Principal, error)

	// Do runs as many of the calls as can travel together, at least one, in
	// order, and returns a result for each that it ran. Cancel ctx when the
	// client has gone, so that a call that waits takes nothing.
	Do(ctx context.Context, who Principal, calls []Call) []Result

	// Ready returns nil if the member can serve reads and writes now.
	Ready(ctx context.Context) error
}

// Invoke runs one native operation for the holder of a token, or with none if it is empty.
func Invoke(ctx context.Context, path Path, token string, from Origin, name string, input []byte) ([]byte, error) {
	call, err := path.Member().Catalog.NativeCall(name, input)
	if err != nil {
		return nil, err
	}
	who := from.Anonymous()
	if token != "" {
		if who, err = path.Identify(ctx, token, from); err != nil {
			return nil, err
		}
	}
	return DoOne(ctx, path, who, call)
}

// Client runs native operations as one principal.
type Client struct {
	Path Path
	Who  Principal
}

// Call encodes input as JSON, runs the operation, and decodes its result into output unless that is nil.
func (c Client) Call(ctx context.Context, name string, input, output any) error {
	call, err := c.Path.Member().Catalog.NativeCall(name, Encode(input))
	if err != nil {
		return err
	}
	result, err := DoOne(ctx, c.Path, c.Who, call)
	if err != nil || output == nil {
		return err
	}
	return json.Unmarshal(result, output)
}

// DoOne runs one call.
func DoOne(ctx context.Context, path Path, who Principal, call Call) ([]byte, error) {
	result := path.Do(ctx, who, []Call{call})[0]
	if result.Err != nil {
		return nil, result.Err
	}
	return result.Body, nil
}
