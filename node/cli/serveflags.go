package cli

import (
	"errors"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"folkmoot/node"
	"folkmoot/node/internal/codec/duration"
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/op"
)

const logStoreHelp = "for a new data directory: the `KIND` of Raft log, bolt (the default) or wal, which syncs half as often"

// declareServeFlags returns a function that, once the flags are parsed, gives the member's configuration.
func declareServeFlags(flags *pflag.FlagSet) func() (node.Config, error) {
	c := node.Config{CacheSize: 64 << 20, MaxValueSize: int64(op.DefaultLimits.ValueBytes), LogSize: 64 << 20, MinFree: quota.DefaultFloor}
	flags.StringVar(&c.DataDir, "data-dir", defaultDataDir(), "the `DIR` that holds this member's data")
	flags.StringVar(&c.Name, "name", "", "this member's `NAME` (default: the host's)")
	flags.StringVar(&c.RedisAddr, "redis-addr", "127.0.0.1:6379", "the `ADDR` for Redis clients, or off")
	flags.StringVar(&c.RedisAdvertise, "redis-advertise", "", "the `ADDR` that Sentinel answers give for this member, if not --redis-addr")
	flags.StringVar(&c.HTTPAddr, "http-addr", defaultHTTPAddr, "the `ADDR` for HTTP and this command line, or off")
	flags.StringVar(&c.NinePAddr, "9p-addr", "off", "the `ADDR` of the file tree, for 9P clients other than Folkmoot's own")
	flags.StringVar(&c.RaftAddr, "raft-addr", "127.0.0.1:7380", "the `ADDR` for other members, always under mutual TLS")
	flags.StringVar(&c.RaftAdvertise, "raft-advertise", "", "the `ADDR` that other members dial, if not --raft-addr")
	flags.StringVar(&c.Join, "join", "", "join the cluster that gave this `INVITE`")
	flags.StringVar(&c.KeyFile, "key-file", "", "the `FILE` whose key seals the data (default: key, in the data directory)")
	flags.StringVar(&c.Anonymous, "anonymous", "", "for a new cluster: the `TIER` of a loopback caller with no token, or none")
	flags.StringVar(&c.Audit, "audit", "", "for a new cluster: the audit `LEVEL`, governed (the default) or all")
	flags.StringVar(&c.Profile, "profile", "", "for a new cluster: the `PROFILE`, standard or hipaa, under which a member starts only with every safeguard on")
	flags.StringVar(&c.Quota, "quota", "", "for a new cluster: the `SIZE` that all records may take (default: none)")
	flags.Var((*byteSize)(&c.MinFree), "min-free", "the free disk space below which writes that add are refused")
	flags.StringVar(&c.TLSCert, "tls-cert", "", "a PEM `FILE` with the certificate to show to clients")
	flags.StringVar(&c.TLSKey, "tls-key", "", "a PEM `FILE` with the key of --tls-cert")
	flags.StringSliceVar(&c.TLSNames, "tls-name", nil, "serve TLS as this `HOST`, certified by the cluster's own authority; repeatable")
	flags.BoolVar(&c.InsecurePlaintext, "insecure-plaintext", false, "serve clients off loopback without TLS")
	flags.StringSliceVar(&c.HTTPHosts, "http-host", nil, "a further `HOST` name that the HTTP door answers to; repeatable")
	flags.Var((*byteSize)(&c.CacheSize), "cache-size", "the memory for hot values")
	flags.Var((*byteSize)(&c.MaxValueSize), "max-value-size", "the largest value that is accepted")
	flags.Var((*byteSize)(&c.LogSize), "log-size", "how far the Raft log grows before it is cut")
	flags.StringVar(&c.LogStore, "log-store", "", logStoreHelp)
	flags.IntVar(&c.MaxConnections, "max-connections", op.DefaultLimits.Connections, "at most `N` open connections at each door")
	flags.Var((*byteSize)(&c.ClientMemory), "client-memory", "the memory for all clients' requests and unread replies (default: 1GiB, or 64 times --max-value-size if more)")
	flags.StringVar(&c.Embedder, "embedder", "", "also search by meaning, with the OpenAI-compatible server at this `URL`, which is sent every record's text")
	flags.StringVar(&c.EmbedderModel, "embedder-model", "", "the `NAME` of the embedder's model; a change embeds every record again")
	flags.StringVar(&c.EmbedderKeyFile, "embedder-key-file", "", "the `FILE` with the embedder's API key")
	flags.StringVar(&c.OIDCIssuer, "oidc-issuer", "", "let people sign in at the OpenID Connect provider with this `URL`")
	flags.StringVar(&c.OIDCClientID, "oidc-client-id", "", "the `ID` that the cluster has at that provider")
	flags.StringVar(&c.OIDCSecretFile, "oidc-secret-file", "", "the `FILE` with its client secret, unless it is a public client")
	flags.StringVar(&c.OIDCCAFile, "oidc-ca-file", "", "a `FILE` with the authority of the provider's certificate (default: the system's)")
	flags.StringVar(&c.AuditForward, "audit-forward", "", "send the audit trail as syslog to this `URL`, tls://HOST:PORT")
	flags.StringVar(&c.AuditForwardCAFile, "audit-forward-ca-file", "", "a `FILE` with the authority of the receiver's certificate (default: the system's)")
	flags.StringVar(&c.AuditForwardCert, "audit-forward-cert", "", "a PEM `FILE` with the certificate to show to the receiver, if it wants one")
	flags.StringVar(&c.AuditForwardKey, "audit-forward-key", "", "a PEM `FILE` with the key of --audit-forward-cert")
	declareRunnerFlags(flags, &c)
	declareBackupFlags(flags, &c)
	levelName := flags.String("log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
	logFormat := flags.String("log-format", "text", "the `FORMAT` of the log: text or json")

	return func() (node.Config, error) {
		if err := setFromEnvironment(flags); err != nil {
			return c, err
		}
		var level slog.Level
		switch {
		case level.UnmarshalText([]byte(*levelName)) != nil:
			return c, usagef("--log-level must be debug, info, warn or error, not %.40q", *levelName)
		case !strings.EqualFold(*logFormat, "text") && !strings.EqualFold(*logFormat, "json"):
			return c, usagef("--log-format must be text or json, not %.40q", *logFormat)
		case c.MaxConnections < 1:
			return c, usagef("--max-connections must be at least 1")
		case flags.Changed("join") && strings.TrimSpace(c.Join) == "": // as when the command that was to print the invite failed
			return c, usagef("--join is empty; give it what `folkmoot cluster invite` printed, or leave it out to start a cluster of one")
		case c.DataDir == "":
			return c, usagef("there is no data directory to use; pass --data-dir")
		}
		for _, addr := range []*string{&c.RedisAddr, &c.HTTPAddr, &c.NinePAddr} {
			if strings.EqualFold(*addr, "off") {
				*addr = ""
			}
		}
		c.BackupPassphrase = os.Getenv(passphraseVariable)
		_ = os.Unsetenv(passphraseVariable) // no program that the member starts is to have it
		c.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
		if strings.EqualFold(*logFormat, "json") {
			c.Logger = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
		}
		return c, nil
	}
}

// setFromEnvironment gives each flag that was not passed the value of its variable, unless that is empty.
func setFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		variable := "FOLKMOOT_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" && !f.Changed {
			if refused := flags.Set(f.Name, value); refused != nil {
				err = usagef("%s: %v", variable, refused)
			}
		}
	})
	return err
}

// byteSize is a pflag.Value for sizes such as 64MiB.
type byteSize int64

func (s *byteSize) Type() string { return "SIZE" }

func (s *byteSize) String() string {
	if *s == 0 {
		return "0" // which help does not show as a default
	}
	return strings.ReplaceAll(humanize.IBytes(uint64(*s)), " ", "")
}

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1 || n > 1<<50 {
		return errors.New("write a size above zero, such as 512KiB, 64MiB or 2GB")
	}
	*s = byteSize(n)
	return nil
}

func declareBackupFlags(flags *pflag.FlagSet, c *node.Config) {
	flags.StringVar(&c.BackupDir, "backup-dir", "", "take backups on a schedule, into this `DIR`")
	flags.Func("backup-every", "the `DURATION` between them (default 24h)", func(text string) (err error) {
		if c.BackupEvery, err = duration.Parse([]byte(text)); err == nil && c.BackupEvery < time.Second {
			err = errors.New("it is at least a second; for no schedule, leave out --backup-dir")
		}
		return err
	})
	flags.Func("backup-keep", "keep the newest `N` of them (default 7)", func(text string) (err error) {
		if c.BackupKeep, err = strconv.Atoi(text); err != nil || c.BackupKeep < 1 {
			return errors.New("write a number above zero")
		}
		return nil
	})
	flags.StringVar(&c.BackupKeyFile, "backup-key-file", "", backupKeyHelp)
}
