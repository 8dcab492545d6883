package govern_test

import (
	"fmt"
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestGrantsAreListedOldestFirstUnderEachFilter(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	m.Agent("bob", "contributor")
	for _, grant := range [][2]string{{"ann", "MRN-12"}, {"bob", "MRN-*"}, {"*", "*-12"}, {"ann", "MRN-1"}, {"bob", "mrn-1?"}, {"ann", "MRN-*3"}} {
		m.Do(m.Admin, "access.grant", nodetest.Object("to", grant[0], "subject", grant[1]))
	}
	for _, c := range []struct{ token, filter, want string }{
		{m.Admin, `"subject":"MRN-12"`, "[grant_1 grant_2 grant_3 grant_5]"},
		{m.Admin, `"to":"bob"`, "[grant_2 grant_5]"},
		{ann, `"to":""`, "[grant_1 grant_3 grant_4 grant_6]"},
		{ann, `"subject":"MRN-12"`, "[grant_1 grant_3]"},
		{ann, `"to":"bob"`, "[]"},
	} {
		var ids []any
		for after, more := "", true; more; more = after != "" {
			page := m.Do(c.token, "access.list", fmt.Sprintf(`{%s,"limit":1,"after":%q}`, c.filter, after))
			for _, item := range page["items"].([]any) {
				ids = append(ids, item.(map[string]any)["id"])
			}
			after = page["next"].(string)
		}
		if fmt.Sprint(ids) != c.want {
			t.Errorf("%s gave %v, want %s", c.filter, ids, c.want)
		}
	}
}
