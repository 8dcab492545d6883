package workload

import (
	"slices"
	"strings"
)

// grants have a key and a memory about one subject, which the worker keeps trying to read while a steward
// gives it a grant and revokes that. Got is a grant's number, or for a read 1 if it showed the record.
var grants = &Workload{
	Name: "grant", weight: 10, stepsPerKey: 100, refusals: []Outcome{denied}, check: checkGrants,
	readFinal: func(c *client, o *Op) error { return chartReads[0](c, o) },
	step: func(c *client, key string) {
		if c.rand.IntN(12) != 0 {
			c.readChart(key)
			return
		}
		// With one grant at a time, each revocation leaves the worker with none.
		if _, busy := c.load.granting.LoadOrStore(key, true); !busy && c.writeChart(key) && c.grantAndRevoke(key) {
			c.load.granting.Delete(key)
		}
	},
}

const (
	chartPrefix = "chart:"
	chartIndex  = "charts"
)

// chartReads are the ways to read about a subject. Each has its own path to the grants.
var chartReads = []func(c *client, o *Op) error{
	func(c *client, o *Op) error {
		found, err := c.recall(o.Key)
		o.Got = min(int64(len(found)), 1)
		return err
	},
	func(c *client, o *Op) error {
		found, err := c.search(chartIndex, o.Key)
		o.Got = int64(len(found))
		return err
	},
	func(c *client, o *Op) error {
		fields, err := c.redis.HGetAll(background, chartPrefix+o.Key).Result()
		o.Got = min(int64(len(fields)), 1)
		return err
	},
}

func (c *client) readChart(key string) {
	c.record(key, "read", func(o *Op) error { return chartReads[c.rand.IntN(len(chartReads))](c, o) })
}

// writeChart reports whether the subject has its records. They are the author's, who needs no grant.
func (c *client) writeChart(key string) bool {
	return c.record(key, "write", func(o *Op) error {
		own := c.dial(c.load.tokens[author])
		defer own.Close()
		if err := own.HSet(background, chartPrefix+key, "batch", wordOf(key)).Err(); err != nil {
			return err
		}
		in := memoryOf(o)
		in["subjects"] = []string{key}
		return c.call(c.load.tokens[author], "memory.remember", in, nil)
	}).Outcome == OK
}

// grantAndRevoke reports whether the worker is known to be left with no grant.
func (c *client) grantAndRevoke(key string) bool {
	steward := c.load.tokens[admin]
	granted := c.record(key, "access.grant", func(o *Op) (err error) {
		var grant struct{ ID string }
		if err = c.callUntilKnown(steward, o, input{"to": worker, "subject": key}, &grant); err == nil {
			o.Resource = grant.ID
			o.Got, err = number(strings.TrimPrefix(grant.ID, "grant_"), nil)
		}
		return err
	})
	if granted.Outcome != OK {
		return !granted.mayHaveApplied()
	}
	c.readChart(key)
	revoked := c.record(key, "access.revoke", func(o *Op) error {
		o.Resource, o.Got = granted.Resource, granted.Got
		return c.callUntilKnown(steward, o, input{"id": granted.Resource}, nil)
	})
	c.readChart(key)
	return revoked.Outcome == OK
}

func checkGrants(ops []Op) *Anomaly {
	given := only(ops, func(o Op) bool { return o.Do == "access.grant" && o.mayHaveApplied() })
	revocations := map[int64]Op{}
	for _, o := range only(ops, func(o Op) bool { return o.Do == "access.revoke" && o.mayHaveApplied() }) {
		revocations[o.Got] = o
	}
	for _, read := range only(ops, func(o Op) bool { return o.is("read") || o.is(final) || o.Do == "read" && o.Outcome == denied }) {
		mayCover := func(grant Op) bool {
			revoke := revocations[grant.Got]
			return grant.Call < read.Return && (revoke.Outcome != OK || revoke.Return > read.Call)
		}
		mustCover := func(grant Op) bool {
			revoke, revoked := revocations[grant.Got]
			return grant.Outcome == OK && grant.Return < read.Call && (!revoked || revoke.Call > read.Return)
		}
		if i := slices.IndexFunc(given, mustCover); read.Got == 0 && i >= 0 {
			return anomaly(Stale, "a record was hidden after a grant for it was acknowledged", given[i], read)
		}
		if read.Got != 0 && !slices.ContainsFunc(given, mayCover) {
			ended := only(ops, func(o Op) bool { return o.is("access.revoke") && o.Return < read.Call })
			return anomaly(Forbidden, "a record was read with no grant, or after its revocation was acknowledged", append(ended, read)...)
		}
	}
	return nil
}
