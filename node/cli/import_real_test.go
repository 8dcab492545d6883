//go:build real

package cli_test

import (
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
	result.want(t, 0, complete(2, 0), `function library "tools" is not copied`, `"session" of database 0 has fields that expire`)
	if strings.Contains(result.stderr, "plain") {
		t.Errorf("a hash whose fields do not expire is named: %s", result.stderr)
	}
	runImport(t, m, "redis://:hunter2@"+addr).want(t, 0, complete(0, 2))
}
