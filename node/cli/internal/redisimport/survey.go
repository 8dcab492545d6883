package redisimport

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"folkmoot/node/internal/redisproto"
)

// survey is what the source says of itself.
type survey struct {
	databases []int
	keys      int64 // about how many

	mayBeCluster   bool // so it may be a replica, which sends readers to its master unless they say READONLY
	hasFieldTTLs   bool // INFO counts hashes with fields that expire
	lacksFieldTTLs bool // the source has turned out to be too old for those
}

var (
	databaseLine  = regexp.MustCompile(`(?m)^db(\d+):keys=(\d+)`)
	someFieldTTLs = regexp.MustCompile(`,(subexpiry|keys_with_volatile_items)=[1-9]`)
)

// maxProbed bounds the databases that are tried in a source whose INFO lists none.
const maxProbed = 1024

// prepare finds what there is to copy, and all that would stop it before anything is written.
func (d *database) prepare(ctx context.Context) error {
	answers, err := d.source.send(ctx, []words{{"INFO"}})
	if err != nil {
		return err
	}
	info := text(answers[0]) // empty if it is refused
	d.readInfo(info)
	if err := d.findDatabases(ctx, info); err != nil {
		return err
	}
	return d.checkTarget(ctx)
}

func (d *database) readInfo(info string) {
	d.hasFieldTTLs = someFieldTTLs.MatchString(info)
	d.mayBeCluster = !strings.Contains(info, "\ncluster_enabled:0")
	if strings.Contains(info, "\ncluster_enabled:1") {
		d.Warn("the source is one node of a Redis Cluster, and only its own shard is copied; import a node of each shard in turn")
	}
	if strings.Contains(info, "\nmaster_link_status:down") {
		d.Warn("the source is a replica that is not in touch with its master, so it may lack keys or have old values")
	}
}

// findDatabases believes INFO only if it lists some, since many proxies leave that section out.
func (d *database) findDatabases(ctx context.Context, info string) error {
	lines := databaseLine.FindAllStringSubmatch(info, -1)
	if d.Database != AllDatabases {
		d.databases = []int{d.Database}
	} else if len(lines) == 0 {
		return d.probeDatabases(ctx)
	}
	for _, line := range lines {
		number, _ := strconv.Atoi(line[1])
		keys, _ := strconv.ParseInt(line[2], 10, 64)
		switch d.Database {
		case number:
			d.keys = keys
		case AllDatabases:
			if err := d.addDatabase(number, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// probeDatabases selects one database after another, until the source has no more.
func (d *database) probeDatabases(ctx context.Context) error {
	for n := range maxProbed {
		size, err := d.source.send(ctx, []words{{"DBSIZE"}, {"SELECT", n + 1}})
		if err != nil {
			return err
		}
		if number(size[0]) > 0 || refusal(size[0]) != nil && n < redisproto.Databases {
			if err := d.addDatabase(n, number(size[0])); err != nil {
				return err
			}
		}
		if err := refusal(size[1]); hasPrefix(err, "NOPERM") {
			return fmt.Errorf("the source's INFO lists no databases, and it refused SELECT (%w); allow that, or end the URL in /0", err)
		} else if err != nil {
			return nil
		}
	}
	d.Warn(fmt.Sprintf("the source's INFO lists no databases, and those from %d on were not looked at", maxProbed))
	return nil
}

func (d *database) addDatabase(number int, keys int64) error {
	if number >= redisproto.Databases {
		return fmt.Errorf("the source has keys in database %d, and Folkmoot's end at %d; "+
			"move them there with SWAPDB, or name one database in the URL", number, redisproto.Databases-1)
	}
	d.databases, d.keys = append(d.databases, number), d.keys+keys
	return nil
}

func (d *database) checkTarget(ctx context.Context) error {
	info, err := d.target.one(ctx, "INFO", "server")
	switch {
	case err != nil:
		return err
	case !strings.Contains(text(info), "\nfolkmoot_version:"):
		return fmt.Errorf("the server at %s is not Folkmoot; name a member's Redis door with --redis-addr", d.Target.Addr)
	case d.Owner == "":
		return nil
	}
	// The caller's right and the name are checked before the key, which is absent.
	if _, err := d.target.one(ctx, "KEYOWNER", d.suffix, d.Owner); !hasPrefix(err, "no such key") {
		return fmt.Errorf("--owner: %w", err)
	}
	return nil
}

// leftBehind is what a source holds besides keys.
var leftBehind = []struct {
	list       words
	what, cure string
	name       func(item any) any
}{
	{words{"FUNCTION", "LIST"}, "function library", "load its code with FUNCTION LOAD", func(item any) any { return fields(item)["library_name"] }},
	{words{"FT._LIST"}, "search index", createIndex, func(item any) any { return item }},
}

const createIndex = "create it with FT.CREATE, which takes in the keys that are there"

// reportLeftBehind names each such thing, or says that it could not ask. A source that lacks the command has none.
// Some servers keep indexes for each database, and others for all.
func (d *database) reportLeftBehind(ctx context.Context) error {
	for _, kind := range leftBehind {
		answers, err := d.source.send(ctx, []words{kind.list})
		if err != nil {
			return err
		}
		if err := refusal(answers[0]); err != nil && !isUnknownCommand(err) {
			d.warnOnce(fmt.Sprintf("no %s is copied, and the source would not list them (%v); if it has one, %s", kind.what, err, kind.cure))
		}
		for _, item := range list(answers[0]) {
			name, cure := text(kind.name(item)), kind.cure
			if cure == createIndex {
				cure = d.indexCure(ctx, name)
			}
			d.warnOnce(fmt.Sprintf("%s %.200q is not copied; %s", kind.what, name, cure))
		}
	}
	return nil
}
