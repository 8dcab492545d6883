package redis_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestALongJSONDocumentIsEditedAnnouncedAndKept(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialAs(t, m, m.Admin)
	events := listen(dialAs(t, m, m.Admin), "subscribe", "__keyspace@0__:d")
	c.Check("CONFIG SET notify-keyspace-events Kd", "OK")
	c.Check(`JSON.SET d $ '{"n":1,"l":[`+strings.Repeat("1234567,", 6000)+`0]}'`, "OK")

	// This edit changes only a piece of the document, and neither its length nor its list of pieces.
	watcher := dialAs(t, m, m.Admin)
	watcher.Check("WATCH d", "OK")
	c.Check("JSON.NUMINCRBY d n 1", `"2"`)
	watcher.Send("MULTI\r\nPING\r\nEXEC\r\n")
	watcher.Expect("OK", "QUEUED", "(nil array)")

	c.Check("JSON.DEL d $.missing", "0")
	c.Check("JSON.ARRAPPEND d l 7", "6002")
	for _, event := range []string{"json.set", "json.numincrby", "json.arrappend"} {
		events.Expect(fmt.Sprintf(`["message", "__keyspace@0__:d", %q]`, event))
	}
	c.Check("RENAME d e", "OK")
	m.Restart()
	dialAs(t, m, m.Admin).Check("JSON.GET e n l[-1]", `"{\"n\":2,\"l[-1]\":7}"`)
}

func TestJSONPastALimitChangesNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 20 })
	c := redistest.Dial(t, m.RedisAddr())
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	const tooDeep, tooLarge = "(error) ERR recursion limit exceeded…", "(error) ERR the JSON document would have more than 1048576 bytes…"
	c.Check("JSON.SET deep $ "+nested(128), "OK")
	c.Check("JSON.SET deep $ "+nested(129), tooDeep)

	c.Check(`JSON.SET d $ '{"a":[0,0,0]}'`, "OK")
	for _, command := range []string{"JSON.SET d $.a ", "JSON.SET d $.new ", "JSON.MERGE d $.a "} {
		c.Check(command+nested(128), tooDeep)
	}
	c.Check("JSON.ARRAPPEND d $.a "+nested(127), tooDeep)
	c.Check("JSON.ARRINSERT d $.a 0 "+nested(127), tooDeep)
	half := `"` + strings.Repeat("v", 600<<10) + `"`
	c.Send(redistest.Frame("JSON.SET", "d", "$.a[*]", half) + redistest.Frame("JSON.MSET", "d", "$.b", half, "d", "$.c", half))
	c.Expect(tooLarge, tooLarge)
	c.Check("JSON.GET d", `"{\"a\":[0,0,0]}"`)
	c.Check("JSON.ARRAPPEND d $.a "+nested(126), "[4]")

	c.Send(redistest.Frame("JSON.GET", "deep", "INDENT", half))
	c.Expect("(error) ERR with that white space the reply has more than 64 MiB…")
}
