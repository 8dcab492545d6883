//go:build real

package cli_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"folkmoot/node/cli/internal/redisimport"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestRealRedisIsImported(t *testing.T) { checkImport(t, redistest.StartRedis(t).Addr) }

func TestRealRedisWithAPasswordAndWhatIsNotCopied(t *testing.T) {
	m, addr := nodetest.Start(t), redistest.StartRedis(t).Addr
	source := connect(t, addr, "", 0)
	source.script("HSET session token t name n\nHEXPIRE session 5000 FIELDS 1 token\nHSET plain f v")
	source.do("FUNCTION", "LOAD", "#!lua name=tools\nredis.register_function('one', function() return 1 end)")
	runImport(t, m, "redis://"+addr, "--redis-addr", addr, "FOLKMOOT_TOKEN=").want(t, 1, redisimport.Summary{}, "is not Folkmoot")
	runImport(t, m, "redis://:needless@"+addr+"/5").want(t, 0, complete(0, 0))
	source.script("ACL SETUSER reader on >secret ~* +@read +@transaction +@connection +info +function|list\nCONFIG SET requirepass hunter2")

	for _, url := range []string{"redis://" + addr, "redis://:hunter3@" + addr} {
		result := runImport(t, m, url)
		if result.want(t, 1, redisimport.Summary{}, "refused the sign-in", "FOLKMOOT_SOURCE_PASSWORD"); strings.Contains(result.stderr, "hunter") {
			t.Errorf("the password is in: %s", result.stderr)
		}
	}
	result := runImport(t, m, "redis://reader@"+addr, "FOLKMOOT_SOURCE_PASSWORD=secret")
	result.want(t, 0, complete(2, 0), `function library "tools" is not copied`)
	connect(t, m.RedisAddr(), m.Admin, 0).mustEqual(connect(t, addr, "hunter2", 0))
	runImport(t, m, "redis://:hunter2@"+addr).want(t, 0, complete(0, 2))
}

// makeReader adds the user that the manual describes, without what it says is for later versions.
func makeReader(t *testing.T, source server) {
	manual, err := os.ReadFile("../../docs/import.md")
	nodetest.Must(t, err)
	source.script(regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindString(string(manual)))
}

func TestRealValkeyIsImported(t *testing.T) {
	checkImport(t, redistest.StartServer(t, "valkey-server").Addr)
}

func TestRealRedis6IsImportedByTheUserOfTheManual(t *testing.T) {
	m, addr := nodetest.Start(t), redistest.StartServer(t, cmp.Or(os.Getenv("REDIS_6_SERVER"), "redis-server-6")).Addr
	source, third := connect(t, addr, "", 0), connect(t, addr, "", 3)
	source.script("SET text a\nHSET hash f 1\nZADD zset 1 a\nXADD stream 1 f v\nXGROUP CREATE stream g 0\nXREADGROUP GROUP g c STREAMS stream >")
	third.script("RPUSH list a b")
	makeReader(t, source)
	result := runImport(t, m, "redis://importer:PASSWORD@"+addr)
	if result.want(t, 0, complete(5, 0)); result.stderr != "" {
		t.Errorf("it warned: %s", result.stderr)
	}
	connect(t, m.RedisAddr(), m.Admin, 3).mustEqual(third)
}

func TestRealRedisWithCommandsDisabledIsImported(t *testing.T) {
	for _, disabled := range []string{"MEMORY", "INFO", "INFO DBSIZE"} {
		var flags []string
		for _, name := range strings.Fields(disabled) {
			flags = append(flags, "--rename-command", name, "")
		}
		m, addr := nodetest.Start(t), redistest.StartServer(t, "redis-server", flags...).Addr
		source, last := connect(t, addr, "", 0), connect(t, addr, "", 15)
		source.script("SET text a\nHSETEX hash EX 5000 FIELDS 1 f 1\nXADD stream 1 f v")
		source.do("SET", "long", strings.Repeat("x", 1<<20))
		last.script("RPUSH list" + strings.Repeat(" a", 1500))
		runImport(t, m, "redis://"+addr).want(t, 0, complete(5, 0))
		connect(t, m.RedisAddr(), m.Admin, 0).mustEqual(source)
		connect(t, m.RedisAddr(), m.Admin, 15).mustEqual(last)
	}
}

func TestRealRedisThatHidesSomethingIsNotImportedInSilence(t *testing.T) {
	m, addr := nodetest.Start(t), redistest.StartServer(t, "redis-server", "--rename-command", "HPTTL", "", "--databases", "20").Addr
	source := connect(t, addr, "", 0)
	source.script(`
		HSETEX hash EX 5000 FIELDS 1 f 1
		XADD stream IDMP producer once * f v
		XADD released 1 f v
		XGROUP CREATE released g 0
		XREADGROUP GROUP g c STREAMS released >
		XNACK released g FAIL IDS 1 1`)
	makeReader(t, source)
	reader := "redis://importer:PASSWORD@" + addr
	runImport(t, m, reader).want(t, 1, redisimport.Summary{Copied: 2, Failed: 1, InSource: 3, InFolkmoot: 2},
		`"hash" of database 0 was not copied: the source refused HPTTL`, "no function library is copied, and the source would not list them",
		`"stream" of database 0 remembers its producers' ids`, `"released" of database 0 has entries that XNACK has released`)
	claimed := connect(t, m.RedisAddr(), m.Admin, 0).do("XCLAIM", "released", "g", "next", 3_600_000, 1, "JUSTID")
	if fmt.Sprint(claimed) != "[1-0]" {
		t.Errorf("the released entry cannot be claimed: %v", claimed)
	}

	connect(t, addr, "", 17).do("SET", "far", 1)
	source.script("ACL SETUSER importer -info")
	runImport(t, m, reader).want(t, 1, redisimport.Summary{}, "keys in database 17")
	source.script("ACL SETUSER importer -select")
	runImport(t, m, reader).want(t, 1, redisimport.Summary{}, "refused SELECT")
}

func TestRealClusterIsImportedFromAReplica(t *testing.T) {
	start := func() (addr, bus string, s server) {
		bus = redistest.FreePort(t)
		addr = redistest.StartServer(t, "redis-server", "--cluster-enabled", "yes", "--cluster-port", bus, "--repl-diskless-sync-delay", "0").Addr
		return addr, bus, connect(t, addr, "", 0)
	}
	masterAddr, bus, master := start()
	replicaAddr, _, replica := start()
	master.script("CLUSTER ADDSLOTSRANGE 0 16383")
	replica.script("CLUSTER MEET " + strings.Replace(masterAddr, ":", " ", 1) + " " + bus)
	nodetest.Eventually(t, "the replica follows its master", func() bool {
		return replica.ClusterReplicate(t.Context(), master.do("CLUSTER", "MYID").(string)).Err() == nil
	})
	nodetest.Eventually(t, "the cluster is up", func() bool {
		return strings.Count(fmt.Sprint(master.do("CLUSTER", "INFO"), replica.do("CLUSTER", "INFO")), "cluster_state:ok") == 2
	})
	keys := master.fill()
	master.do("SET", "last", 1)
	nodetest.Eventually(t, "the replica has every key", func() bool { return replica.DBSize(t.Context()).Val() == keys+1 })

	m := nodetest.Start(t)
	makeReader(t, replica)
	runImport(t, m, "redis://importer:PASSWORD@"+replicaAddr).want(t, 0, complete(keys+1, 0), "only its own shard")
	connect(t, m.RedisAddr(), m.Admin, 0).mustEqual(master)
}

func TestRealReplicaWithoutItsMasterIsWarnedOf(t *testing.T) {
	master := redistest.StartServer(t, "redis-server", "--requirepass", "unknown").Addr
	addr := redistest.StartServer(t, "redis-server", "--replicaof", strings.Replace(master, ":", " ", 1)).Addr
	runImport(t, nodetest.Start(t), "redis://"+addr).want(t, 0, complete(0, 0), "not in touch with its master")
}
