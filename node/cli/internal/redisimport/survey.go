package redisimport

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"folkmoot/node/internal/redisproto"
)

// survey is what the source says of itself at the start.
type survey struct {
	databases []int
	keys      int64
	fieldTTLs bool // some hash has fields that expire
}

var (
	databaseLine  = regexp.MustCompile(`(?m)^db(\d+):keys=(\d+)`)
	someFieldTTLs = regexp.MustCompile(`,subexpiry=[1-9]`)
)

// prepare finds what there is to copy, and all that would stop it before anything is written.
func (d *database) prepare(ctx context.Context) error {
	info, err := d.source.one(ctx, "INFO")
	if err != nil {
		return err
	}
	if err := d.readInfo(text(info)); err != nil {
		return err
	}
	if err := d.checkTarget(ctx); err != nil {
		return err
	}
	return d.reportFunctions(ctx)
}

func (d *database) readInfo(info string) error {
	for _, line := range databaseLine.FindAllStringSubmatch(info, -1) {
		number, _ := strconv.Atoi(line[1])
		keys, _ := strconv.ParseInt(line[2], 10, 64)
		if d.Database != AllDatabases && d.Database != number {
			continue
		}
		if number >= redisproto.Databases {
			return fmt.Errorf("the source has keys in database %d, and Folkmoot's end at %d; move them there with SWAPDB, or name one database in the URL", number, redisproto.Databases-1)
		}
		d.databases, d.keys = append(d.databases, number), d.keys+keys
	}
	d.fieldTTLs = someFieldTTLs.MatchString(info)
	if strings.Contains(info, "\ncluster_enabled:1") {
		d.Warn("the source is one node of a Redis Cluster, and only its own keys are copied; import each master in turn")
	}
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

// reportFunctions takes a refusal to mean none: Redis has had functions only since 7.0.
func (d *database) reportFunctions(ctx context.Context) error {
	answers, err := d.source.send(ctx, []words{{"FUNCTION", "LIST"}})
	if err != nil {
		return err
	}
	for _, library := range list(answers[0]) {
		d.Warn(fmt.Sprintf("function library %.200q is not copied; load its code with FUNCTION LOAD", text(fields(library)["library_name"])))
	}
	return nil
}
