package custody_test

import (
	"testing"

	"folkmoot/node/internal/custody/export"
)

func TestAnImportInvalidatesClientSideCaches(t *testing.T) {
	t.Parallel()
	from := startSite(t)
	from.redis("admin").Check("SET k 1", "OK")
	to := from.beside()
	caching := to.redis("admin")
	caching.Send("HELLO 3\r\nCLIENT TRACKING on\r\nGET k\r\n")
	caching.Expect("{…", "OK", "(nil)")
	to.load(from.export(`{}`), export.Options{})
	// If the import changes anyone's rights, that empties the whole cache.
	if got := caching.Reply(); got != `(push)["invalidate", ["k"]]` && got != `(push)["invalidate", (nil)]` {
		t.Errorf("the client was sent %s", got)
	}
}
