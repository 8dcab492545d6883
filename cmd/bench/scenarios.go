package main

import (
	"context"
	"slices"
	"strings"
	"time"
)

const (
	valueBytes  = 256
	manyClients = 50
)

// scenario is some lines of the report, measured on the same servers.
type scenario struct {
	name    string // for --only
	about   string
	measure measurement
}

type measurement = func(context.Context, settings) ([]result, error)

// one suits a measurement that gives a single line.
func one(measure func(context.Context, settings) (result, error)) measurement {
	return func(ctx context.Context, s settings) ([]result, error) {
		r, err := measure(ctx, s)
		return []result{r}, err
	}
}

var (
	sets = load{"SET", manyClients, 1}
	gets = load{"GET", manyClients, 1}
)

var textValue = strings.Repeat("v", valueBytes)

// groups are the names in --only that stand for several scenarios.
var groups = map[string][]scenario{"targets": slices.Concat(writeTargets, otherTargets), "slow": onSlowDisk(writeTargets)}

func allScenarios() []scenario {
	return slices.Concat(groups["targets"], groups["slow"], scenarios, keyScenarios, bystanderScenarios)
}

// scenarios are those in no group.
var scenarios = []scenario{
	{"set-one", "SET, one client", comparison{load{"SET", 1, 1}, []pairing{{wal, durableRedis, goal{floor: 0.8}}}}.measure},
	{"set-hipaa", "SET, 50 clients", comparison{sets, []pairing{{hipaa, bolt, noTarget}}}.measure},
	{"get-setups", "GET, 50 clients", comparison{gets, []pairing{
		{boltTrio, memoryRedis, goal{floor: 0.55}}, {hipaa, bolt, noTarget}, {bolt, tinyCache, noTarget},
	}}.measure},
	{"get-cache", "GET, 50 clients, pipeline 16", comparison{load{"GET", manyClients, 16}, []pairing{{bolt, tinyCache, noTarget}}}.measure},
	{"signals", "receive one agent's signals, against KEYS and GET", one(receiveSignals)},
	{"idle", "resident memory of an idle member", one(idleMemory)},
	{"tenfold", "ten times the keys", tenfold},
	{"large-values", "values of 4 KiB with --cache-size 64MiB", one(largeValues)},
	{"cleaner", "the file and p99 while the cleaner works", cleanerAtWork},
	{"amplification", "bytes written to the device for values of 100 KiB", writeAmplification},
	{"sweep", "throughput against latency, from 1 to 200 clients", sweep},
	{"start", "from exec to ready, on a new data directory", one(timing{trials: timeStarts, target: time.Second}.measure)},
	{"failover", "writes resume after kill -9 of the leader of three", one(timing{trials: timeFailovers, target: 2 * time.Second}.measure)},
	{"growth", "every kind of call, in surroundings 100 times larger", everyCall},
	{"claim-hidden", "task.claim behind many tasks that the worker may not see, against few", one(claimPastHidden("MRN-0-icu").measure)},
	{"claim-hidden-glob", "the same, under a grant of *-icu", one(claimPastHidden("*-icu").measure)},
	{"grants", "a tagged read with 10,000 grants, against a human steward's", one(readUnderGrants{"worker", "MRN-%d-A"}.measure)},
	{"grants-glob", "the same, where each grant is a glob", one(readUnderGrants{"worker", "MRN-%d-*"}.measure)},
	{"grants-role", "the same globs, granted to a role", one(readUnderGrants{"role:nurse", "MRN-%d-*"}.measure)},
	{"grants-all", "the same globs, granted to everyone", one(readUnderGrants{"*", "MRN-%d-*"}.measure)},
	{"contract-set", "SET under a contract of 1,000 rules, against one rule and a key rule", one(governedSet.measure)},
	{"contract-doc", "doc.write under a contract of 1,000 rules, against one rule and none", one(governedDoc.measure)},
	{"del", "another client's SET and GET, from DEL of a large hash on", one(timing{trials: timeBesideDelete, target: 250 * time.Millisecond}.measure)},
	{"glob", "KEYS with 51 stars, and a key of 60,000 bytes", one(timing{trials: timeHostileGlob, target: 250 * time.Millisecond}.measure)},
	{"search", "pattern.search over HTTP, with embeddings of 384 numbers", one(librarySearch{}.measure)},
	{"locomo", "evidence among memory.recall's first 20 results, in LoCoMo (Maharana et al., ACL 2024)", one(recallEvidence)},
	{"recall", "memory.recall by words among many memories, against a tenth as many", recallAtScale},
	{"vectors", "the nearest ten of many vectors of 384 numbers, against VSIM TRUTH", nearestVectors},
	{"langgraph", "a LangGraph turn among many threads, against its Postgres saver", langGraphTurns},
	{"wake", "1,000 readers of statewait on three members, each on its own agent", one(blockedReaders{agents: 1000}.measure)},
	{"wake-all", "1,000 readers of statewait on three members, all on one agent", one(blockedReaders{agents: 1}.measure)},
	{"backup", "peak memory of a backup and a restore", one(backupMemory{}.measure)},
	{"console", "the console's pages, with a large library and audit trail", one(consolePages{}.measure)},
}
