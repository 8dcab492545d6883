package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/pflag"

	"folkmoot/node/cli/internal/redisimport"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/redisproto"
)

const sourcePasswordVariable = "FOLKMOOT_SOURCE_PASSWORD"

func (p *program) importCommand() command {
	return command{
		name: "import", usage: "FILE | redis://[USER[:PASSWORD]@]HOST[:PORT][/DB]", summary: "Read an export back, or copy the keys of a live Redis.", calls: true,
		details: "A FILE needs a human steward. It is checked whole first, overwrites nothing, and goes on from where an interrupted run was.\n" +
			"For a Redis, use rediss:// for TLS. Without DB, every database is copied. The source's password can be in " + sourcePasswordVariable + ".\n" +
			"A key appears whole or not at all, so it is safe to run this again.",
		noField: "prints all its counts; use --json in place of --field",
		setUp: func(flags *pflag.FlagSet) func([]string) error {
			var options redisimport.Options
			flags.BoolVar(&options.Replace, "replace", false, "from a Redis: overwrite keys that Folkmoot already has")
			flags.StringVar(&options.Owner, "owner", "", "from a Redis: make the identity of this `NAME` the keys' creator; needs a human steward")
			redisAddr := flags.String("redis-addr", "", "the `ADDR` of Folkmoot's Redis door (default: that of the node)")
			sourceCAFile := flags.String("source-ca-file", "", "a `FILE` with the authority of the source's certificate")
			var file export.Options
			flags.BoolVar(&file.DryRun, "dry-run", false, "from a FILE: check it against the cluster, and only count")
			flags.BoolVar(&file.SkipExisting, "skip-existing", false, "from a FILE: leave out the records whose id or name is in use")
			flags.BoolVar(&file.WithErased, "with-erased", false, "from a FILE: bring back what this cluster has erased")
			flags.BoolVar(&file.Again, "again", false, "from a FILE: start from the top, although it has been imported before")
			var keys decryption
			keys.declare(flags)
			return func(args []string) (err error) {
				switch {
				case len(args) != 1:
					return usagef("import takes an export's file or the source's URL, as in: folkmoot import redis://127.0.0.1:6380")
				case flags.Changed("owner") && options.Owner == "":
					return usagef("--owner is empty; name an identity, or leave the flag out")
				case !strings.Contains(args[0], "://") && (options.Replace || options.Owner+*redisAddr+*sourceCAFile != ""):
					return usagef("--replace, --owner, --redis-addr and --source-ca-file are for a live Redis; a file overwrites nothing, and has --skip-existing")
				case !strings.Contains(args[0], "://"):
					return p.importFile(args[0], file, keys)
				case file != export.Options{} || keys != decryption{}:
					return usagef("--dry-run, --skip-existing, --with-erased, --again and the keys to decrypt with are for a file; leave them out for a live Redis")
				}
				if options.Source, options.Database, err = importSource(args[0], *sourceCAFile); err != nil {
					return err
				}
				node, err := p.globals.target()
				if err != nil {
					return err
				}
				if options.Target, err = node.redisDoor(*redisAddr); err != nil {
					return err
				}
				return p.runImport(options)
			}
		},
	}
}

// importSource never repeats the URL in an error, since it may hold a password.
func importSource(text, caFile string) (source redisimport.Server, database int, err error) {
	text = strings.TrimSpace(text)
	if scheme, _, _ := strings.Cut(strings.ToLower(text), "://"); scheme != "redis" && scheme != "rediss" {
		return source, 0, usagef("import takes a file, or a live Redis named by a redis:// or rediss:// URL")
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.ContainsAny(text, "?#") {
		return source, 0, usagef("write the source as redis://[USER[:PASSWORD]@]HOST[:PORT][/DB]; percent-encode the password, or put it in %s", sourcePasswordVariable)
	}
	database = redisimport.AllDatabases
	if path := strings.Trim(u.Path, "/"); path != "" {
		if database, err = strconv.Atoi(path); err != nil || database < 0 || database >= redisproto.Databases {
			return source, 0, usagef("the source's URL can end only in a database from 0 to %d", redisproto.Databases-1)
		}
	}
	password, _ := u.User.Password()
	source = redisimport.Server{
		Addr:     net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379")),
		Username: u.User.Username(), Password: cmp.Or(password, strings.TrimRight(os.Getenv(sourcePasswordVariable), "\r\n")),
		SignInHelp: "give its password in " + sourcePasswordVariable + " or the URL",
	}
	if u.Scheme == "rediss" {
		source.TLS, err = (&target{url: "https://" + source.Addr, caFile: caFile}).tlsConfig()
	} else if caFile != "" {
		err = usagef("--source-ca-file is for TLS; start the source's URL with rediss://")
	}
	return source, database, err
}

// tlsConfig returns nil for a target without TLS.
func (t *target) tlsConfig() (*tls.Config, error) {
	u, err := url.Parse(t.url)
	if err != nil || u.Scheme != "https" {
		return nil, err
	}
	roots, err := t.authorities()
	return &tls.Config{ServerName: u.Hostname(), RootCAs: roots, MinVersion: tls.VersionTLS12}, err
}

// redisDoor is the node's Redis door, or the one at addr. A member's two doors have TLS or lack it together.
func (t *target) redisDoor(addr string) (door redisimport.Server, err error) {
	if addr == "" {
		if addr, err = t.askRedisAddr(); err != nil {
			return door, err
		}
	}
	scheme, _, _ := strings.Cut(t.answering(), "://")
	there := *t
	there.url = scheme + "://" + addr
	if u, err := url.Parse(there.url); err != nil || u.Host != addr || u.Hostname() == "" || u.Port() == "" {
		return door, usagef("write --redis-addr as HOST:PORT")
	}
	if t.token != "" && !isPrivate(there.url) && !t.insecurePlaintext {
		return door, usagef("%s would get your token in plaintext; use an https --url, or accept that with --insecure-plaintext", addr)
	}
	door = redisimport.Server{Addr: addr, Password: t.token, SignInHelp: "pass a token with --token-file or FOLKMOOT_TOKEN"}
	door.TLS, err = there.tlsConfig()
	return door, err
}

// askRedisAddr takes only the port from the node, so that the token goes to no host but the one that the user named.
func (t *target) askRedisAddr() (string, error) {
	var status struct {
		Self    string
		Members []struct{ Name, Redis string }
	}
	if err := t.Call(context.Background(), "cluster.status", nil, &status); err != nil {
		return "", err
	}
	u, _ := url.Parse(t.answering()) // it is canonical
	for _, m := range status.Members {
		if _, port, err := net.SplitHostPort(m.Redis); err == nil && m.Name == status.Self {
			return net.JoinHostPort(u.Hostname(), port), nil
		}
	}
	return "", fmt.Errorf("the node at %s has no Redis door; name another member with --url, or its door with --redis-addr", t.answering())
}

func (p *program) runImport(options redisimport.Options) error {
	bar := newBar("keys", 1, progressbar.OptionShowCount())
	options.Progress = func(done, total int64) {
		if total = max(total, done); total != bar.GetMax64() { // the source may be growing
			bar.ChangeMax64(total)
		}
		_ = bar.Set64(done)
	}
	options.Warn = func(text string) {
		_ = bar.Clear()
		warn("%s", text)
	}

	ctx, stop := untilSignal()
	defer stop()
	summary, err := redisimport.Run(ctx, options)
	_ = bar.Clear()
	if err != nil {
		return err
	}
	return cmp.Or(p.printOwn(summary), summary.Mismatch())
}
