package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestALongStringIsAKeyLikeAnyOther(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, client := redistest.Dial(t, m.RedisAddr()), goClient(t, m)
	want := strings.Repeat("0123456789", 30_000)
	c.Send(redistest.Frame("SET", "k", want, "EX", "100"))
	c.Expect("OK")
	c.Check("APPEND k end", "300003")
	c.Check("SETRANGE k 32766 across", "300003")
	c.Check("SETRANGE k 400000 far", "400003")
	want = want[:32766] + "across" + want[32772:] + "end" + strings.Repeat("\x00", 99_997) + "far"

	c.Check("COPY k copied", "1")
	if err := client.Restore(t.Context(), "restored", 0, client.Dump(t.Context(), "k").Val()).Err(); err != nil {
		t.Fatal(err)
	}
	c.Check("RENAME k renamed", "OK")
	c.Check("SETBIT copied 0 1", "0")
	m.Restart()
	c, client = redistest.Dial(t, m.RedisAddr()), goClient(t, m)
	for key, want := range map[string]string{"renamed": want, "restored": want, "copied": "\xb0" + want[1:]} {
		if got := client.Get(t.Context(), key).Val(); got != want {
			t.Errorf("%s differs, and has %d bytes", key, len(got))
		}
		c.Check("TYPE "+key, "string")
		c.Check("GETRANGE "+key+" 32764 32773", `"45across23"`)
		c.Check("BITPOS "+key+" 1 300003", "3200001")
	}
	c.Check("LPUSH renamed x", "(error) WRONGTYPE…")
	c.Check("TTL renamed", "100")
	m.Clock.Advance(100 * time.Second)
	c.Check("APPEND renamed new", "3")
	c.Check("GET renamed", `"new"`)
}

func TestTheZerosOfASparseStringCountAsRead(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	c.Check("SETRANGE k 16000000 x", "16000001")
	c.Check("MGET"+strings.Repeat(" k", 17), "(error) ERR the command reads more than 256 MiB…")
}

func TestABitfieldMayReachEveryPartOfALongString(t *testing.T) {
	t.Parallel()
	const size, fields = 1 << 20, 10_000
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	words := []string{"BITFIELD", "k"}
	for i := range fields {
		words = append(words, "INCRBY", "u8", fmt.Sprint("#", i*100), "1")
	}
	c.Send(redistest.Frame("SET", "k", strings.Repeat("\x00", size)) + redistest.Frame(words...))
	c.Expect("OK", "[1"+strings.Repeat(", 1", fields-1)+"]")
	c.Check("BITCOUNT k", fmt.Sprint(fields))
}
