package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/replicate"
	"folkmoot/tiers"
)

// Config describes one member. Only DataDir is required. Each field is the
// flag of `folkmoot serve` with that name, and errors speak of the flags.
type Config struct {
	DataDir string
	// Name is unique in the cluster. The default is the host's name.
	Name string
	// KeyFile protects the member's keys. The default is a file in DataDir.
	KeyFile string
	// Join is an invite. Without one, a new directory founds a cluster.
	Join string

	// These are where clients connect. Empty turns a door off, and port 0 picks a free one.
	RedisAddr, HTTPAddr, NinePAddr string
	// RedisAdvertise is the address that Sentinel answers give for this member. The
	// default is RedisAddr, with the host that other members dial in place of a wildcard.
	RedisAdvertise string
	// RaftAddr is where other members connect, by default a free loopback port.
	// RaftAdvertise is the address that they dial, if that differs.
	RaftAddr, RaftAdvertise string

	// Anonymous, Audit, Profile and Quota give a new cluster its policy. Later, one that disagrees is a warning.
	Anonymous, Audit, Profile, Quota string
	// MinFree is the bytes of free disk below which writes that add are refused. The default is 256 MiB.
	MinFree int64

	// TLSCert and TLSKey are PEM files for the client doors. TLSNames asks instead
	// for a certificate from the cluster's own authority.
	TLSCert, TLSKey string
	TLSNames        []string
	// InsecurePlaintext allows a client door off loopback without TLS.
	InsecurePlaintext bool
	// HTTPHosts are names that the HTTP door answers to, besides its address and its certificate's.
	HTTPHosts []string

	// These are in bytes. The defaults are 64 MiB, 16 MiB and 64 MiB.
	CacheSize, MaxValueSize, LogSize int64
	// LogStore is bolt, the default, or wal. A data directory keeps the one that it was made with.
	LogStore string
	// MaxConnections is for each door. The default is 10,000.
	MaxConnections int
	// ClientMemory is the bytes that all clients together may make the member hold.
	// The default is 1 GiB, or 64 times MaxValueSize if that is more.
	ClientMemory int64

	// Backends run agents' turns inside the member: each is NAME=http://HOST/v1 or
	// NAME=exec:COMMAND, the default first. The other two are NAME=MODEL and NAME=FILE.
	Backends, BackendModels, BackendKeyFiles []string
	// BackendTimeout is how long an endpoint may stay silent. The default is five minutes.
	BackendTimeout time.Duration
	// Concurrency is how many turns work at once. The default is 16.
	Concurrency int
	// Workspaces are the folders in which agents have file and shell tools.
	// UnconfinedShell gives them the shell even where the system cannot confine it.
	Workspaces      []string
	UnconfinedShell bool

	// Embedder is the URL of an OpenAI-compatible server that embeds records and queries, with the model EmbedderModel.
	Embedder, EmbedderModel, EmbedderKeyFile string

	// OIDCIssuer is the URL of the OpenID Connect provider at which people sign in, where the cluster is the client OIDCClientID.
	// OIDCCAFile has the authority of its certificate, in place of the system's.
	OIDCIssuer, OIDCClientID, OIDCSecretFile, OIDCCAFile string

	// AuditForward is the URL of a syslog receiver for the audit trail. AuditForwardCAFile has the authority of its certificate,
	// in place of the system's. AuditForwardCert and AuditForwardKey are PEM files, for a receiver that wants the member's.
	AuditForward, AuditForwardCAFile, AuditForwardCert, AuditForwardKey string

	// BackupDir is a folder for scheduled backups: one each BackupEvery (a day), of which the newest
	// BackupKeep (7) stay. They are sealed under the content of BackupKeyFile, or else BackupPassphrase.
	BackupDir, BackupKeyFile, BackupPassphrase string
	BackupEvery                                time.Duration
	BackupKeep                                 int

	// Logger is silent by default.
	Logger *slog.Logger
	// Clock governs expiry. The default is the system's.
	Clock Clock
	// ElectionTimeout is how long members wait for a silent leader. The default is 500 ms; a test can set its own.
	ElectionTimeout time.Duration

	paused        bool // see engine.Config
	migrationStep int  // lets a test make a migration's steps smaller
}

// Clock tells the time. A test can supply its own, to expire things without sleeping.
type Clock interface {
	// Now is the wall clock, which may jump either way.
	Now() time.Time
	// Elapsed is the time since any fixed moment, and never goes back.
	Elapsed() time.Duration
}

type systemClock struct{ started time.Time }

func (systemClock) Now() time.Time { return time.Now() }

func (c systemClock) Elapsed() time.Duration { return time.Since(c.started) }

// maxValueSize keeps the largest entry within what members send each other.
const maxValueSize = 128 << 20

func (c Config) withDefaults() (Config, error) {
	switch {
	case c.DataDir == "":
		return c, errors.New("there is no data directory; name one with --data-dir")
	case min(c.CacheSize, c.MaxValueSize, c.LogSize, c.MinFree, int64(c.MaxConnections)) < 0:
		return c, errors.New("--cache-size, --max-value-size, --log-size, --min-free and --max-connections cannot be negative")
	case !slices.Contains([]replicate.LogStore{"", replicate.Bolt, replicate.WAL}, c.logStore()):
		return c, fmt.Errorf("--log-store must be bolt or wal, not %.40q", c.LogStore)
	case c.MaxValueSize > maxValueSize:
		return c, fmt.Errorf("--max-value-size is at most %d MiB; split larger values", maxValueSize>>20)
	case c.ClientMemory != 0 && c.ClientMemory < 4*int64(c.limits().ValueBytes):
		return c, errors.New("--client-memory must be at least 4 times --max-value-size; raise the one, or lower the other")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return c, errors.New("--tls-cert and --tls-key go together; give both")
	case c.TLSCert != "" && len(c.TLSNames) > 0:
		return c, errors.New("give either --tls-cert or --tls-name, not both")
	case c.RedisAdvertise != "" && c.RedisAddr == "":
		return c, errors.New("--redis-advertise names a door that is off; drop it, or give --redis-addr")
	case c.RedisAdvertise != "" && !isHostAndPort(c.RedisAdvertise):
		return c, fmt.Errorf("clients cannot dial --redis-advertise %.300q; write it as HOST:PORT, with no wildcard", c.RedisAdvertise)
	}
	if c.Name == "" {
		var err error
		if c.Name, err = os.Hostname(); err != nil {
			return c, fmt.Errorf("this machine has no name (%w); give one with --name", err)
		}
	}
	c.RaftAddr = cmp.Or(c.RaftAddr, "127.0.0.1:0")
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Clock == nil {
		c.Clock = systemClock{time.Now()}
	}
	if err := c.checkProfile(); err != nil {
		return c, err
	}
	_, err := c.applyPolicy(identity.NewPolicy)
	return c, err
}

func isHostAndPort(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0 && hostSyntax.MatchString(host) && !net.ParseIP(host).IsUnspecified()
}

var hostSyntax = regexp.MustCompile(`^[\w.:%-]{1,253}$`)

func (c Config) logStore() replicate.LogStore { return replicate.LogStore(strings.ToLower(c.LogStore)) }

func (c Config) limits() op.Limits {
	return op.Limits{
		ValueBytes:  cmp.Or(int(c.MaxValueSize), op.DefaultLimits.ValueBytes),
		Connections: cmp.Or(c.MaxConnections, op.DefaultLimits.Connections),
	}
}

// applyPolicy returns what a policy would be with the config's settings.
func (c Config) applyPolicy(p identity.Policy) (identity.Policy, error) {
	change, err := c.policyChange()
	if err != nil {
		return p, err
	}
	return p.With(change)
}

func (c Config) policyChange() (identity.PolicyChange, error) {
	change := identity.PolicyChange{Audit: strings.ToLower(c.Audit), Profile: strings.ToLower(c.Profile), Quota: identity.Size(c.Quota)}
	if c.Anonymous != "" {
		tier, err := tiers.Parse(c.Anonymous)
		if err != nil {
			return change, fmt.Errorf("--anonymous: %w, or none", err)
		}
		change.Anonymous = &tier
	}
	return change, nil
}
