package main

import (
	"context"
	"fmt"
	"time"
)

// The targets are ratios to a peer. Those that write to the disk are measured again with slow syncs.
var (
	writeTargets = []scenario{
		{"set", "SET, 50 clients", comparison{sets, []pairing{
			{bolt, durableRedis, goal{0.7, 0.9}}, {wal, durableRedis, goal{0.85, 1.2}},
		}}.measure},
		{"set-pipeline", "SET, 50 clients, pipeline 16", comparison{load{"SET", manyClients, 16}, []pairing{
			{wal, durableRedis, goal{0.55, 0.9}},
		}}.measure},
		scenario{"script", "a job queue's script, 50 clients", versusRedis(goal{0.5, 0.8}, runningJobs)}.shortened(2),
		scenario{"publish", "PUBLISH, one publisher and one subscriber", versusRedis(goal{0.5, 0.8}, publishing)}.shortened(4),
		scenario{"xreadgroup", "XREADGROUP, 50 clients, pipeline 16", versusRedis(goal{0.5, 0.8}, readingGroup)}.shortened(4),
		scenario{"work", "claim and complete a task with request_id, 50 workers, against Lua", one(workOnTasks)}.shortened(2),
		scenario{"set-trio", "SET on the leader of three, 50 clients", replication}.shortened(2),
	}
	otherTargets = []scenario{
		scenario{"get", "GET, 50 clients", comparison{gets, []pairing{{bolt, memoryRedis, goal{0.8, 0.95}}}}.measure}.shortened(2),
		scenario{"get-pipeline", "GET, 50 clients, pipeline 16", comparison{load{"GET", manyClients, 16}, []pairing{
			{bolt, memoryRedis, goal{0.75, 1.1}},
		}}.measure}.shortened(4),
		scenario{"defaults", "redis-benchmark's default tests", defaultTests}.shortened(16),
		scenario{"restart", "a restart with many keys, against an earlier program's", restartAgainstEarlier}.shortened(4),
	}
)

// shortened divides the length of a scenario's rounds, so that all the targets can be measured in a few minutes.
func (sc scenario) shortened(by time.Duration) scenario {
	return scenario{sc.name, sc.about, func(ctx context.Context, s settings) ([]result, error) {
		s.roundTime /= by
		fmt.Fprintf(s.progress, "  rounds of about %s\n", s.roundTime)
		return sc.measure(ctx, s)
	}}
}

const syncDelay = 5 * time.Millisecond

// onSlowDisk repeats scenarios with syncDelay added to each sync of every server. They then have no targets.
func onSlowDisk(scenarios []scenario) (slow []scenario) {
	for _, sc := range scenarios {
		about := fmt.Sprintf("%s, syncs +%s", sc.about, syncDelay)
		slow = append(slow, scenario{"slow-" + sc.name, about, func(ctx context.Context, s settings) (results []result, err error) {
			err = withSlowSyncs(syncDelay, func() (err error) {
				results, err = measure(ctx, sc, s)
				return err
			})
			for i := range results {
				results[i].target, results[i].aim = "", ""
			}
			return results, err
		}})
	}
	return slow
}
